// SPDX-License-Identifier: GPL-2.0
/* Messages, limits, events and cgroups. */
#include <errno.h>
#include <fcntl.h>
#include <netlink/genl/genl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab.h"
#include "misuse.h"

/* Event, unit mask, rings, edge, interrupt, enable, invert and counter mask. */
#define INTEL_SELECT_BITS	0xffd7ffffULL
#define AMD_SELECT_BITS		(INTEL_SELECT_BITS | 0xfULL << 32)

/* A sound configuration, and one attribute more. Of two that are alike, the last counts. */
static int configure_with(int fd, int type, const void *data, size_t length)
{
	struct nl_msg *message = client_configuration(fd, &usual);

	check(!nla_put(message, type, length, data));
	return client_send(message);
}

static int with_u32(int fd, int type, __u32 value)
{
	return configure_with(fd, type, &value, sizeof(value));
}

static int with_u64(int fd, int type, __u64 value)
{
	return configure_with(fd, type, &value, sizeof(value));
}

static int with_event(int fd, unsigned int index, struct event event)
{
	struct setup setup = usual;

	setup.events[index] = event;
	return client_configure(fd, &setup);
}

void malformed_messages(void)
{
	struct setup setup = usual;
	int fd = client_open();
	struct nl_msg *message;

	/* Generic netlink itself answers this one. */
	check(client_call(PMUSAMP_CMD_RESUME + 1, fd) == EOPNOTSUPP);
	expect(ENOTCONN, client_call(PMUSAMP_CMD_PAUSE, fd));
	expect(ENOTCONN, client_call(PMUSAMP_CMD_RESUME, fd));
	expect(EINVAL, client_call(PMUSAMP_CMD_START, -1));
	expect(EBADF, client_call(PMUSAMP_CMD_STOP, STDERR_FILENO));
	expect(EBADF, client_call(PMUSAMP_CMD_STOP, 999));
	expect(EINVAL, client_call(PMUSAMP_CMD_CONFIGURE, fd));
	expect(EINVAL, client_call(PMUSAMP_CMD_SPIN, fd));

	expect(EINVAL, with_u32(fd, PMUSAMP_A_MAX + 1, 0));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_UNSPEC, 0));
	expect(EINVAL, with_u64(fd, PMUSAMP_A_EPOCH, 0));
	expect(EINVAL, with_u64(fd, PMUSAMP_A_FLAGS, 0));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_FLAGS, ~PMUSAMP_F_ALL));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_CPUS, client_cpus()));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_CPUS, ~0U));
	expect(ERANGE, configure_with(fd, PMUSAMP_A_CPUS, "", 0));
	expect(EINVAL, configure_with(fd, PMUSAMP_A_CPUS, "\0\0\0\0", 5));
	expect(EINVAL, configure_with(fd, PMUSAMP_A_PIDS, "\1\0\0\0", 5));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_LAYOUT, 0));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_LAYOUT | NLA_F_NESTED, ~0U));
	expect(EINVAL, configure_with(fd, PMUSAMP_A_LAYOUT | NLA_F_NESTED, "", 0));
	expect(EINVAL, with_u32(fd, PMUSAMP_A_RING_KB, 12));
	expect(EINVAL, with_u64(fd, PMUSAMP_A_INTERVAL_NS, 1000000));
	expect(ESRCH, with_u32(fd, PMUSAMP_A_PIDS, 0));
	expect(ESRCH, with_u32(fd, PMUSAMP_A_TIDS, ~0U));

	expect(ERANGE, with_event(fd, 1, (struct event){ .rings = PMUSAMP_RING_BOTH + 1 }));
	/* A software event may follow the hardware's, but cannot be a trigger. */
	expect(EOPNOTSUPP, with_event(fd, 1, (struct event){ .type = PERF_TYPE_SOFTWARE, .period = 10000 }));
	expect(EOPNOTSUPP, with_event(fd, 1, (struct event){ .type = ~0U }));
	expect(EOPNOTSUPP, with_event(fd, 1, (struct event){ .config = PERF_COUNT_HW_MAX }));

	/* Layouts that disagree, and then a trigger that does not come first. */
	setup.events[0].period = 0;
	message = client_configuration(fd, &usual);
	client_put_layout(message, &setup);
	expect(EINVAL, client_send(message));
	setup.events[1].period = 10000;
	expect(EINVAL, client_configure(fd, &setup));
	setup.nr_events = 0;
	expect(EINVAL, client_configure(fd, &setup));

	check(!client_pmu_is_held());
	finish_capture(start_capture(&usual), &usual);
}

/* Sound messages with a few bits turned. Those that are still sound are run. */
void random_messages(void)
{
	unsigned int refused = 0;

	for (int round = 0; round < 150; round++) {
		int fd = client_open();
		struct nl_msg *message = client_configuration(fd, &usual);
		struct genlmsghdr *header = nlmsg_data(nlmsg_hdr(message));
		unsigned char *bytes = (void *)genlmsg_attrdata(header, 0);

		for (long flips = 1 + random() % 4; flips; flips--)
			bytes[random() % genlmsg_attrlen(header, 0)] ^= 1 << random() % 8;
		if (client_send(message)) {
			check(*client_ack);
			refused++;
		} else {
			expect(0, client_call(PMUSAMP_CMD_START, fd));
			work(20000);
		}
		close(fd);
	}
	check(refused && !client_pmu_is_held());
	finish_capture(start_capture(&usual), &usual);
}

void steps_out_of_order(void)
{
	int fd = client_open(), other = client_open();

	expect(ENOTCONN, client_call(PMUSAMP_CMD_START, fd));
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	expect(0, client_configure(fd, &usual));
	expect(EALREADY, client_configure(fd, &usual));
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	expect(ENOTCONN, client_call(PMUSAMP_CMD_START, fd));
	expect(EEXIST, with_u32(fd, PMUSAMP_A_RING_KB, 2 * usual.ring_kb));
	expect(0, client_configure(fd, &usual));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	expect(EALREADY, client_call(PMUSAMP_CMD_START, fd));

	/* Another file has no say over this one's capture. */
	expect(EBUSY, client_configure(other, &usual));
	expect(ENOTCONN, client_call(PMUSAMP_CMD_START, other));
	expect(0, client_call(PMUSAMP_CMD_STOP, other));
	close(other);
	check(client_pmu_is_held());
	finish_capture(fd, &usual);
}

static int with_events(int fd, unsigned int count, __u64 period)
{
	struct setup setup = usual;

	for (setup.nr_events = 0; setup.nr_events < count; setup.nr_events++) {
		setup.events[setup.nr_events] = user_instructions;
		setup.events[setup.nr_events].period = period;
	}
	return client_configure(fd, &setup);
}

static void limits_of_events(int fd)
{
	struct nl_msg *message = client_configuration(fd, &usual);

	for (int i = 0; i < PMUSAMP_MAX_LAYOUTS; i++)
		client_put_layout(message, &usual);
	expect(EINVAL, client_send(message));
	expect(EINVAL, with_events(fd, PMUSAMP_MAX_COUNTERS + 1, 0));
	expect(EINVAL, with_events(fd, PMUSAMP_MAX_TRIGGERS + 1, 10000));
	expect(ENOSPC, with_events(fd, PMUSAMP_MAX_COUNTERS, 0));
	expect(ERANGE, with_events(fd, 1, PMUSAMP_MAX_PERIOD + 1));
	expect(EINVAL, with_event(fd, 0, (struct event){ .period = PMUSAMP_MIN_CYCLES - 1 }));
}

void limits(void)
{
	static __u32 ids[PMUSAMP_MAX_TARGETS + 1];
	struct setup setup = usual;
	int fd = client_open();
	struct sysinfo memory;

	expect(ERANGE, with_u32(fd, PMUSAMP_A_RING_KB, PMUSAMP_MIN_RING_KB / 2));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_RING_KB, PMUSAMP_MAX_RING_KB * 2));
	check(!sysinfo(&memory) && memory.totalram / 4 < PMUSAMP_MAX_RING_KB * 1024UL);
	expect(E2BIG, with_u32(fd, PMUSAMP_A_RING_KB, PMUSAMP_MAX_RING_KB));
	expect(ERANGE, with_u64(fd, PMUSAMP_A_INTERVAL_NS, PMUSAMP_MIN_INTERVAL_NS - 1));
	expect(ERANGE, with_u64(fd, PMUSAMP_A_INTERVAL_NS, PMUSAMP_MAX_INTERVAL_NS + 1));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_MAX_OVERHEAD, 0));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_MAX_OVERHEAD, PMUSAMP_MAX_OVERHEAD + 1));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_MAX_THREADS, 0));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_MAX_THREADS, PMUSAMP_MAX_THREADS + 1));
	expect(ERANGE, configure_with(fd, PMUSAMP_A_PIDS, ids, sizeof(ids)));
	expect(ERANGE, with_u32(fd, PMUSAMP_A_MAX_CALLERS, PMUSAMP_MAX_CALLERS + 1));
	check(usual.ring_kb < PMUSAMP_MIN_CALLERS_RING_KB);
	expect(EINVAL, with_u32(fd, PMUSAMP_A_MAX_CALLERS, 1));
	limits_of_events(fd);

	/* At the limits themselves it works. */
	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		ids[i] = getpid();
	expect(0, configure_with(fd, PMUSAMP_A_TIDS, ids, PMUSAMP_MAX_TARGETS * sizeof(*ids)));
	close(fd);
	setup.events[0].period = PMUSAMP_MAX_PERIOD;
	setup.pid = getpid();
	setup.max_threads = 1;
	finish_capture(start_capture(&setup), &setup);
}

/* Sends @count costs, all alike. */
static int set_cost(int fd, __u32 cpu, __u32 ns, __u32 cost, unsigned int count)
{
	struct nl_msg *message = client_message(PMUSAMP_CMD_SET_COST, fd);
	__u32 costs[PMUSAMP_MAX_TRIGGERS * PMUSAMP_NR_WORK + 1];

	for (unsigned int i = 0; i < count; i++)
		costs[i] = cost;
	nla_put_u32(message, PMUSAMP_A_CPU, cpu);
	nla_put_u32(message, PMUSAMP_A_COST_NS, ns);
	if (count)
		nla_put(message, PMUSAMP_A_COSTS, count * sizeof(*costs), costs);
	return client_send(message);
}

/* What CPU 0 samples of a loop, once the governor has settled. A slow latency probe can delay that. */
static struct sums sample_loop(struct pmusamp_ring *ring, const struct setup *setup)
{
	struct sums sums = {};

	for (int try = 0; try < 4 && (sums.throttled || !sums.rows[PMUSAMP_REASON_PERIOD]); try++) {
		usleep(250000);
		work(3000000);
		ring_drain(ring, setup, &sums);
		sums = (struct sums){};
		work(1000000);
		ring_drain(ring, setup, &sums);
	}
	return sums;
}

static bool has_period(struct sums sums, __u64 period)
{
	__u64 samples = sums.rows[PMUSAMP_REASON_PERIOD];
	__u64 mean = samples ? sums.counts[0] / samples : 0;

	return !sums.throttled && mean > period * 0.95 && mean < period * 1.05;
}

/* Run it with the last CPU offline, too. */
void new_costs(void)
{
	__u32 period = usual.events[0].period, last = client_cpus() - 1;
	struct setup setup = usual;
	struct pmusamp_ring *ring;
	int fd = client_open();
	cpu_set_t first;

	CPU_ZERO(&first);
	CPU_SET(0, &first);
	check(!sched_setaffinity(0, sizeof(first), &first));
	setup.ring_kb = 64;
	expect(ENOTCONN, set_cost(fd, 0, 1000, 0, PMUSAMP_NR_WORK));
	expect(0, client_configure(fd, &setup));
	expect(EINVAL, client_call(PMUSAMP_CMD_SET_COST, fd));
	expect(EINVAL, set_cost(fd, last + 1, 1000, 0, PMUSAMP_NR_WORK));
	expect(EINVAL, set_cost(fd, ~0U, 1000, 0, PMUSAMP_NR_WORK));
	expect(EINVAL, set_cost(fd, 0, 1000, 0, 0));
	expect(EINVAL, set_cost(fd, 0, 1000, 0, PMUSAMP_NR_WORK + 1));
	expect(EINVAL, set_cost(fd, 0, 1000, 0, 2 * PMUSAMP_NR_WORK));
	expect(ERANGE, set_cost(fd, 0, 1000, 0, PMUSAMP_MAX_TRIGGERS * PMUSAMP_NR_WORK + 1));
	expect(EINVAL, set_cost(fd, 0, 1000, PMUSAMP_MAX_COST + 1, PMUSAMP_NR_WORK));
	expect(ERANGE, set_cost(fd, 0, PMUSAMP_MAX_COST + 1, 0, PMUSAMP_NR_WORK));

	expect(0, set_cost(fd, 0, 1000, period, PMUSAMP_NR_WORK));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	ring = ring_map(fd, &setup, 0);
	check(has_period(sample_loop(ring, &setup), 2 * period));
	expect(0, set_cost(fd, 0, 10 * period, 0, PMUSAMP_NR_WORK));
	work(5000000);
	expect(0, set_cost(fd, 0, 1000, 0, PMUSAMP_NR_WORK));
	if (last)
		expect(0, set_cost(fd, last, 10 * period, period, PMUSAMP_NR_WORK));
	check(has_period(sample_loop(ring, &setup), period));
	expect(0, client_call(PMUSAMP_CMD_STOP, fd));
	check(ring->totals.throttled);
	expect(ENOTCONN, set_cost(fd, 0, 1000, 0, PMUSAMP_NR_WORK));
}

static int with_cgroup(int fd, const struct setup *setup, int cgroup)
{
	struct nl_msg *message = client_configuration(fd, setup);

	check(!nla_put_u32(message, PMUSAMP_A_CGROUP_FD, cgroup));
	return client_send(message);
}

static int make_cgroup(const char *name)
{
	int cgroup = mkdir(name, 0755) ? -1 : open(name, O_RDONLY);

	check(cgroup >= 0);
	return cgroup;
}

static void move_to(int cgroup, pid_t pid)
{
	int list = openat(cgroup, "cgroup.procs", O_WRONLY);

	check(dprintf(list, "%d", pid) > 0 && !close(list));
}

/* Run this and the next in the directory of a cgroup (v2). */
void odd_cgroups(void)
{
	int fd = client_open(), home = open(".", O_RDONLY), cgroup = make_cgroup("odd");
	struct setup setup = usual;

	expect(EBADF, with_cgroup(fd, &usual, -1));
	expect(EBADF, with_cgroup(fd, &usual, 999));
	expect(EBADF, with_cgroup(fd, &usual, fd));
	expect(EBADF, with_cgroup(fd, &usual, open("/proc", O_RDONLY)));
	expect(EBADF, with_cgroup(fd, &usual, open("cgroup.procs", O_RDONLY)));
	expect(EINVAL, with_u64(fd, PMUSAMP_A_CGROUP_FD, cgroup));
	setup.flags = PMUSAMP_F_NO_SWITCHES;
	expect(EINVAL, with_cgroup(fd, &setup, cgroup));
	setup.flags |= PMUSAMP_F_CGROUPS;
	expect(EINVAL, client_configure(fd, &setup));
	setup.flags = 0;
	setup.pid = getpid();
	expect(EINVAL, with_cgroup(fd, &setup, cgroup));
	setup.flags = PMUSAMP_F_CGROUPS;
	expect(EINVAL, client_configure(fd, &setup));
	setup.pid = 0;
	/* This one fails after it has taken hold of the cgroup. */
	setup.events[1].config = PERF_COUNT_HW_MAX;
	expect(EOPNOTSUPP, with_cgroup(fd, &setup, cgroup));
	setup.events[1] = usual.events[1];
	check(!client_pmu_is_held());

	/* The capture outlives the cgroup, and our work overfills its ring. */
	expect(0, with_cgroup(fd, &setup, cgroup));
	expect(0, client_call(PMUSAMP_CMD_START, fd));
	move_to(cgroup, 0);
	for (int i = 0; i < 300; i++) {
		work(10000);
		usleep(1);
	}
	move_to(home, 0);
	check(!rmdir("odd"));
	finish_capture(fd, &setup);
	expect(ENOENT, with_cgroup(client_open(), &usual, cgroup));
}

/* A process on another CPU moves itself and us without pause, while captures start and end. */
void racing_moves(void)
{
	int home = open(".", O_RDONLY), cgroup = make_cgroup("racing");
	struct setup setup = usual;
	pid_t mover;

	move_to(home, 0);
	mover = fork();
	check(mover >= 0);
	if (!mover)
		for (unsigned int turn = 0;; turn++)
			move_to(turn & 2 ? home : cgroup, turn & 1 ? getppid() : 0);
	setup.flags = PMUSAMP_F_CGROUPS;
	for (int round = 0; round < 4; round++) {
		int fd = client_open();

		expect(0, round % 2 ? client_configure(fd, &setup) : with_cgroup(fd, &setup, home));
		expect(0, client_call(PMUSAMP_CMD_START, fd));
		work(500000);
		finish_capture(fd, &setup);
	}
	check(!kill(mover, SIGKILL) && waitpid(mover, NULL, 0) == mover);
	move_to(home, 0);
	check(!rmdir("racing"));
}

static void check_selects(void)
{
	lab_u64 value;
	bool amd = lab_call(LAB_OP_PEEK, 0x186, 0, &value);
	unsigned int enabled = 0;

	for (__u32 msr = amd ? 0xc0010200 : 0x186; !lab_call(LAB_OP_PEEK, msr, 0, &value); msr += 1 + amd) {
		if (value & ~(amd ? AMD_SELECT_BITS : INTEL_SELECT_BITS))
			errx(1, "an event select holds %#llx", value);
		enabled += !!value;
	}
	check(enabled);
}

/* A raw event with each bit in turn is refused, or else runs without any unknown bit. */
void select_bits(void)
{
	struct setup setup = { .nr_events = 1, .ring_kb = usual.ring_kb };
	unsigned int taken = 0;
	int fd = client_open();

	for (int bit = 16; bit < 64; bit++) {
		int result;

		setup.events[0] = (struct event){ .type = PERF_TYPE_RAW, .config = 0xc4 | 1ULL << bit };
		result = client_configure(fd, &setup);
		if (result) {
			expect(EOPNOTSUPP, result);
			continue;
		}
		expect(0, client_call(PMUSAMP_CMD_START, fd));
		check_selects();
		expect(0, client_call(PMUSAMP_CMD_STOP, fd));
		taken++;
	}
	check(taken && !lab_get(LAB_FAULTS, LAB_ALL_CPUS));
}
