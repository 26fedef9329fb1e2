// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/ctrl.h>
#include <netlink/genl/genl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client.h"
#include "lab.h"

#define MESSAGE_SIZE 65536

const struct event user_instructions = {
	PERF_TYPE_HARDWARE, PMUSAMP_RING_USER, PERF_COUNT_HW_INSTRUCTIONS,
};

__thread char client_ack[256];
static __thread struct nl_sock *sock;
static __thread int family;
static __thread struct pmusamp_cause last_cause;
static __thread bool last_held;

int client_cpus(void)
{
	int cpus = lab_cpus();

	if (!cpus)
		errx(2, "this program is for a lab guest: see tests/lab/run");
	return cpus;
}

int client_open(void)
{
	int fd = open("/dev/" PMUSAMP_NAME, O_RDWR | O_CLOEXEC);

	if (fd < 0)
		err(1, "/dev/" PMUSAMP_NAME);
	return fd;
}

void client_connect(void)
{
	int on = 1;

	nl_socket_free(sock);
	sock = nl_socket_alloc();
	check(sock && !genl_connect(sock));
	check(!nl_socket_set_buffer_size(sock, MESSAGE_SIZE, MESSAGE_SIZE));
	family = genl_ctrl_resolve(sock, PMUSAMP_NAME);
	check(family > 0);
	check(!setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_EXT_ACK, &on, sizeof(on)));
	check(!setsockopt(nl_socket_get_fd(sock), SOL_NETLINK, NETLINK_CAP_ACK, &on, sizeof(on)));
}

struct nl_msg *client_message(int command, int fd)
{
	struct nl_msg *message = nlmsg_alloc_size(MESSAGE_SIZE);

	if (!sock)
		client_connect();
	check(genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command,
			  PMUSAMP_ABI_VERSION));
	if (fd >= 0)
		nla_put_u32(message, PMUSAMP_A_FD, fd);
	return message;
}

static int take_ack(struct nlmsghdr *header)
{
	const struct nlmsgerr *ack = nlmsg_data(header);
	const struct nlattr *text = nlmsg_find_attr(header, sizeof(*ack), NLMSGERR_ATTR_MSG);

	if (text)
		nla_strlcpy(client_ack, text, sizeof(client_ack));
	return -ack->error;
}

static void take_reply(struct nlmsghdr *header)
{
	const struct nlattr *cause = nlmsg_find_attr(header, GENL_HDRLEN, PMUSAMP_A_CAUSE);

	if (cause)
		nla_memcpy(&last_cause, cause, sizeof(last_cause));
	last_held = nlmsg_find_attr(header, GENL_HDRLEN, PMUSAMP_A_HOLDER);
}

/* The answers are there when the send returns, unless the kernel had no memory for them. */
int client_send(struct nl_msg *message)
{
	union {
		struct nlmsghdr header;
		char bytes[PAGE];
	} answer;
	int result = ENOBUFS, sent = nl_send_auto(sock, message);

	nlmsg_free(message);
	client_ack[0] = '\0';
	if (sent < 0)
		return errno;
	for (;;) {
		if (recv(nl_socket_get_fd(sock), &answer, sizeof(answer), MSG_DONTWAIT) < 0) {
			if (errno != ENOBUFS)
				return result;
		} else if (answer.header.nlmsg_type == NLMSG_ERROR) {
			result = take_ack(&answer.header);
		} else {
			take_reply(&answer.header);
		}
	}
}

int client_call(int command, int fd)
{
	return client_send(client_message(command, fd));
}

void client_put_cpus(struct nl_msg *message)
{
	int count = client_cpus();
	__u32 cpus[MAX_CPUS];

	for (int cpu = 0; cpu < count; cpu++)
		cpus[cpu] = cpu;
	nla_put(message, PMUSAMP_A_CPUS, count * sizeof(*cpus), cpus);
}

static void put_if_set(struct nl_msg *message, int type, __u32 value)
{
	if (value)
		nla_put_u32(message, type, value);
}

static void put_layout_of(struct nl_msg *message, const struct setup *setup, int cpu)
{
	struct nlattr *layout = nla_nest_start(message, PMUSAMP_A_LAYOUT | NLA_F_NESTED);

	nla_put_u32(message, PMUSAMP_LAYOUT_A_CPU, cpu);
	put_if_set(message, PMUSAMP_LAYOUT_A_COST_NS, setup->cost_ns);
	for (unsigned int i = 0; i < setup->nr_events; i++) {
		struct nlattr *nest = nla_nest_start(message, PMUSAMP_LAYOUT_A_EVENT | NLA_F_NESTED);
		const struct event *event = &setup->events[i];

		nla_put_u32(message, PMUSAMP_EVENT_A_TYPE, event->type);
		nla_put_u64(message, PMUSAMP_EVENT_A_CONFIG, event->config);
		put_if_set(message, PMUSAMP_EVENT_A_RINGS, event->rings);
		if (event->period)
			nla_put_u64(message, PMUSAMP_EVENT_A_PERIOD, event->period);
		nla_nest_end(message, nest);
	}
	nla_nest_end(message, layout);
}

void client_put_layout(struct nl_msg *message, const struct setup *setup)
{
	put_layout_of(message, setup, 0);
}

/* Asked once, as some tests make system calls fail. */
static bool is_hybrid(void)
{
	static __thread int hybrid = -1;

	if (hybrid < 0)
		hybrid = !access("/sys/devices/cpu_atom", F_OK);
	return hybrid;
}

struct nl_msg *client_configuration(int fd, const struct setup *setup)
{
	struct nl_msg *message = client_message(PMUSAMP_CMD_CONFIGURE, fd);

	client_put_cpus(message);
	client_put_layout(message, setup);
	/* The last CPU of the lab's hybrids is an E-core. */
	if (is_hybrid())
		put_layout_of(message, setup, client_cpus() - 1);
	put_if_set(message, PMUSAMP_A_FLAGS, setup->flags);
	put_if_set(message, PMUSAMP_A_RING_KB, setup->ring_kb);
	put_if_set(message, PMUSAMP_A_MAX_OVERHEAD, setup->max_overhead);
	put_if_set(message, PMUSAMP_A_MAX_THREADS, setup->max_threads);
	put_if_set(message, PMUSAMP_A_MAX_CALLERS, setup->max_callers);
	put_if_set(message, PMUSAMP_A_PIDS, setup->pid);
	if (setup->interval_ns)
		nla_put_u64(message, PMUSAMP_A_INTERVAL_NS, setup->interval_ns);
	return message;
}

int client_configure(int fd, const struct setup *setup)
{
	return client_send(client_configuration(fd, setup));
}

struct pmusamp_cause client_cause(int fd)
{
	check(!client_call(PMUSAMP_CMD_STATUS, fd));
	return last_cause;
}

bool client_pmu_is_held(void)
{
	check(!client_call(PMUSAMP_CMD_STATUS, -1));
	return last_held;
}

size_t ring_length(const struct setup *setup)
{
	return PAGE + setup->ring_kb * 1024UL;
}

struct pmusamp_ring *ring_map(int fd, const struct setup *setup, int cpu)
{
	size_t length = ring_length(setup);
	void *ring = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, fd, cpu * length);

	if (ring == MAP_FAILED)
		err(1, "mapping CPU %d's ring", cpu);
	return ring;
}

static void add_row(struct sums *sums, const struct pmusamp_header *header, unsigned int nr_events)
{
	const struct pmusamp_sample *narrow = (const void *)header;
	const struct pmusamp_row *wide = (const void *)header;
	bool is_wide = header->type == PMUSAMP_RECORD_ROW;
	unsigned int reason = header->info & PMUSAMP_INFO_REASON;
	__s64 ip = is_wide ? wide->ip : narrow->ip;

	for (unsigned int i = 0; i < nr_events; i++)
		sums->counts[i] += is_wide ? wide->counts[i] : narrow->counts[i];
	sums->rows[reason]++;
	check(!sums->depth || reason <= PMUSAMP_REASON_TIMER);
	sums->depths[sums->depth] += ip > 0;
	sums->depth = 0;
	sums->user_ips += ip > 0;
	sums->kernel_ips += ip < 0;
	if (reason <= PMUSAMP_REASON_TIMER) {
		sums->last_throttled = header->info & PMUSAMP_INFO_THROTTLED;
		sums->throttled += sums->last_throttled;
	}
}

static void add_callers(struct sums *sums, const struct pmusamp_callchain *chain, unsigned int most)
{
	check(!sums->depth);
	sums->depth = (chain->header.size - sizeof(*chain)) / sizeof(*chain->ips);
	check(sums->depth && sums->depth <= most);
	for (unsigned int i = 0; i < sums->depth; i++) {
		sums->kernel_callers += (__s64)chain->ips[i] < 0;
		sums->user_callers += (__s64)chain->ips[i] > 0;
	}
}

void ring_drain(struct pmusamp_ring *ring, const struct setup *setup, struct sums *sums)
{
	__u64 head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE), tail = ring->tail;
	size_t size = ring_length(setup) - PAGE;

	check(head - tail <= size);
	while (tail != head) {
		const struct pmusamp_header *header = (void *)ring + PAGE + tail % size;

		check(header->size && header->size % 8 == 0 && header->size <= head - tail);
		check(tail % size + header->size <= size);
		check(header->type <= PMUSAMP_RECORD_MARKER || header->type == PMUSAMP_RECORD_CALLCHAIN ||
		      (header->type == PMUSAMP_RECORD_CGROUP && setup->flags & PMUSAMP_F_CGROUPS));
		if (header->type == PMUSAMP_RECORD_CALLCHAIN)
			add_callers(sums, (const void *)header, setup->max_callers);
		else if (header->type == PMUSAMP_RECORD_SAMPLE || header->type == PMUSAMP_RECORD_ROW)
			add_row(sums, header, setup->nr_events);
		tail += header->size;
	}
	__atomic_store_n(&ring->tail, tail, __ATOMIC_RELEASE);
}
