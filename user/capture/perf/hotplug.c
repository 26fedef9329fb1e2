// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/hotplug.h"

#include <errno.h>
#include <linux/netlink.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "events/events.h"
#include "util/proc.h"
#include "util/units.h"

/* A suspend sends no uevents, and a container may get none, so we also look now and then. */
#define CHECK_INTERVAL_NS	(250 * NSEC_PER_MSEC)
#define KERNEL_UEVENTS		1	/* the multicast group */
#define ONLINE_UEVENT		"online@/devices/system/cpu/cpu"
#define OFFLINE_UEVENT		"offline@/devices/system/cpu/cpu"

struct cpu_state {
	u32 cpu;
	ino_t generation;	/* at the last check; 0 if it was offline */
	u64 checked_ns;		/* when nothing on it was last known to be missed */
	bool announced;		/* a uevent has said since then that it came online */
	bool open;
	bool refused;		/* in this generation, so it is not tried again */
	bool late;
	bool failed;
};

struct hotplug {
	const struct hotplug_ops *ops;
	void *data;
	int uevents;		/* or -1 */
	GArray *states;		/* of struct cpu_state */
	u64 next_check_ns;
	u64 longest_gap_ns;
	GError *failure;	/* the first */
};

#define for_each_state(each, hotplug) for_each_element(struct cpu_state, each, (hotplug)->states)

/* Differs each time that a CPU comes online, as the kernel makes this directory anew. */
static ino_t generation_of(u32 cpu, const GArray *online)
{
	g_autofree char *path = g_strdup_printf("/sys/devices/system/cpu/cpu%u/topology", cpu);
	struct stat status;

	return (online && !ids_contain(online, cpu)) || stat(path, &status) ? 0 : status.st_ino;
}

static struct cpu_state *state_of(const struct hotplug *hotplug, u32 cpu)
{
	for_each_state(state, hotplug)
		if (state->cpu == cpu)
			return state;
	return NULL;
}

static int open_uevents(int epoll)
{
	struct sockaddr_nl address = { .nl_family = AF_NETLINK, .nl_groups = KERNEL_UEVENTS };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_KOBJECT_UEVENT);

	if (fd >= 0 && (bind(fd, (struct sockaddr *)&address, sizeof(address)) ||
			epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN }))) {
		close(fd);
		return -1;
	}
	return fd;
}

/* True if one of them was about a CPU, or may have been. */
static bool read_uevents(struct hotplug *hotplug)
{
	bool changed = false;

	while (hotplug->uevents >= 0) {
		char text[64] = "";
		struct cpu_state *state;

		if (recv(hotplug->uevents, text, sizeof(text) - 1, 0) < 0) {
			if (errno != ENOBUFS)
				break;
			changed = true;
		}
		changed |= g_str_has_prefix(text, OFFLINE_UEVENT);
		if (!g_str_has_prefix(text, ONLINE_UEVENT))
			continue;
		changed = true;
		state = state_of(hotplug, g_ascii_strtoull(text + strlen(ONLINE_UEVENT), NULL, 10));
		if (state)
			state->announced = true;
	}
	return changed;
}

struct hotplug *hotplug_new(const GArray *cpus, int epoll, const struct hotplug_ops *ops, void *data)
{
	struct hotplug *hotplug = g_new(struct hotplug, 1);
	g_autoptr(GArray) online = NULL;

	*hotplug = (struct hotplug){
		.ops = ops,
		.data = data,
		.uevents = open_uevents(epoll),
		.states = g_array_new(FALSE, FALSE, sizeof(struct cpu_state)),
	};
	online = proc_cpus("online", NULL);
	for_each_id(cpu, cpus)
		g_array_append_vals(hotplug->states,
				    &(struct cpu_state){ cpu, generation_of(cpu, online) }, 1);
	return hotplug;
}

void hotplug_free(struct hotplug *hotplug)
{
	if (hotplug->uevents >= 0)
		close(hotplug->uevents);
	g_array_unref(hotplug->states);
	g_clear_error(&hotplug->failure);
	g_free(hotplug);
}

void hotplug_set_open(struct hotplug *hotplug, u32 cpu)
{
	state_of(hotplug, cpu)->open = true;
}

static void note_gap(struct hotplug *hotplug, struct cpu_state *state)
{
	u64 gap_ns = monotonic_ns() - state->checked_ns;

	state->late = true;
	hotplug->longest_gap_ns = MAX(hotplug->longest_gap_ns, gap_ns);
}

static void open_cpu(struct hotplug *hotplug, struct cpu_state *state)
{
	g_autoptr(GError) error = NULL;

	state->open = hotplug->ops->open(state->cpu, hotplug->data, &error);
	if (!error) {
		note_gap(hotplug, state);
		return;
	}
	state->refused = true;
	state->failed = true;
	if (!hotplug->failure)
		hotplug->failure = g_steal_pointer(&error);
}

static bool check_cpu(struct hotplug *hotplug, struct cpu_state *state, const GArray *online, u64 now)
{
	ino_t generation = generation_of(state->cpu, online);
	bool wanted;

	if (generation != state->generation) {
		if (state->open)
			hotplug->ops->close(state->cpu, hotplug->data);
		state->generation = generation;
		state->open = false;
		state->refused = false;
	}
	wanted = generation && !state->open && !state->refused;
	if (wanted)
		open_cpu(hotplug, state);
	else if (!generation && state->announced)
		note_gap(hotplug, state);	/* it came and went between two checks */
	state->announced = false;
	if (!wanted || state->open)
		state->checked_ns = now;
	return wanted && state->open;
}

bool hotplug_check(struct hotplug *hotplug)
{
	g_autoptr(GArray) online = NULL;
	u64 now = monotonic_ns();
	bool opened = false;

	if (!read_uevents(hotplug) && now < hotplug->next_check_ns)
		return false;
	hotplug->next_check_ns = now + CHECK_INTERVAL_NS;
	for_each_state(state, hotplug) {
		if (state->open && !hotplug->ops->close)
			continue;
		online = online ?: proc_cpus("online", NULL);
		opened |= check_cpu(hotplug, state, online, now);
	}
	return opened;
}

void hotplug_start(struct hotplug *hotplug)
{
	hotplug->next_check_ns = 0;
	hotplug_check(hotplug);
	hotplug->longest_gap_ns = 0;
	for_each_state(state, hotplug)
		state->late = false;
}

void hotplug_stop(struct hotplug *hotplug)
{
	hotplug->next_check_ns = 0;
	hotplug_check(hotplug);
}

/* The CPUs that failed, or else those that were late, as "0-3,8". NULL if there are none. */
static char *list_cpus(const struct hotplug *hotplug, bool failed)
{
	g_autoptr(GArray) cpus = ids_new();

	for_each_state(state, hotplug)
		if (failed ? state->failed : state->late)
			g_array_append_val(cpus, state->cpu);
	return cpus->len ? format_cpus(cpus) : NULL;
}

char *hotplug_late_text(const struct hotplug *hotplug)
{
	g_autofree char *cpus = list_cpus(hotplug, false);

	if (!cpus)
		return NULL;
	return g_strdup_printf("CPU %s came online during the capture; what ran or started there in the first moments, %s at most, is not counted",
			       cpus, format_duration(hotplug->longest_gap_ns).text);
}

char *hotplug_failed_text(const struct hotplug *hotplug)
{
	g_autofree char *cpus = list_cpus(hotplug, true);

	if (!cpus)
		return NULL;
	return g_strdup_printf("CPU %s came online during the capture, and what ran there is not counted: %s",
			       cpus, hotplug->failure->message);
}

int hotplug_core_type(u32 cpu)
{
	for (unsigned int i = 0; i < nr_core_types(); i++)
		if (ids_contain(core_type(i)->cpus, cpu))
			return i;
	/* Those lists date from the start. A PMU that has no list in sysfs is every CPU's. */
	for (unsigned int i = 0; i < nr_core_types(); i++) {
		g_autofree char *path = g_strdup_printf("/sys/bus/event_source/devices/%s/cpus",
							core_type(i)->name);
		g_autoptr(GArray) cpus = ids_new();
		g_autofree char *list = read_setting(path);

		if (!list || (parse_cpus(list, cpus, NULL) && ids_contain(cpus, cpu)))
			return i;
	}
	return pmu_present() ? -1 : 0;
}

bool hotplug_fail_core_type(GError **error)
{
	return fail(error, ERROR_UNAVAILABLE,
		    "no CPU of its core type was online at the start; bring one online first");
}
