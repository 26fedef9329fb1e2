// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/probe.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

#include "capture/perf/group.h"
#include "util/proc.h"
#include "util/units.h"

#define PARANOID_PATH		"/proc/sys/kernel/perf_event_paranoid"
#define PARANOID_USER_ONLY	2

/* No core comes near these in a nanosecond. Some events add up to 255 in a cycle. */
#define MOST_CYCLES_PER_NS	100	/* or instructions */
#define MOST_EVENTS_PER_NS	2000
/* The kernel starts a counter 2^31 or more short of zero, so one that reads as zero leaps by that. */
#define LEAST_LEAP		BIT(30)

static const struct site self = { .tid = 0, .cpu = -1 };

static bool opens(struct perf_event_attr attr, struct site site)
{
	int fd;

	attr.type = PERF_TYPE_SOFTWARE;
	attr.config = PERF_COUNT_SW_DUMMY;
	attr.disabled = true;
	fd = perf_open(&attr, site.tid, site.cpu, -1);
	return fd >= 0 && !close(fd);
}

bool fail_paranoid(GError **error, const char *what, int needed)
{
	g_autofree char *level = read_setting(PARANOID_PATH);

	if (level && g_ascii_strtoll(level, NULL, 10) > needed)
		return fail(error, ERROR_UNAVAILABLE,
			    "no permission to %s, as kernel.perf_event_paranoid is %s: %s, or 'sudo sysctl kernel.perf_event_paranoid=%d'",
			    what, level, privilege_advice(), needed);
	return fail(error, ERROR_UNAVAILABLE,
		    "no permission to %s: a container's or a security module's policy forbids it; grant CAP_PERFMON",
		    what);
}

bool probe_abilities(struct abilities *can, GError **error)
{
	const struct perf_event_attr user = { .exclude_kernel = true };

	if (!opens(user, self)) {
		if (errno == EACCES || errno == EPERM)
			return fail_paranoid(error, "use perf events", PARANOID_USER_ONLY);
		return fail(error, ERROR_UNAVAILABLE,
			    "perf events do not work here (%s): it takes a kernel with CONFIG_PERF_EVENTS",
			    g_strerror(errno));
	}
	can->kernel = opens((struct perf_event_attr){}, self);
	can->whole_cpus = opens(user, (struct site){ .tid = -1, .cpu = sched_getcpu() });
	can->inherit_reads = opens((struct perf_event_attr){
		.exclude_kernel = true,
		.inherit = true,
		.sample_type = PERF_SAMPLE_READ | PERF_SAMPLE_TID,
	}, self);
	can->counts_losses = opens((struct perf_event_attr){
		.exclude_kernel = true,
		.read_format = PERF_FORMAT_LOST,
	}, self);
	return true;
}

/* If it is bound to a hierarchy of v1, or turned off, perf gives other ids with no error. */
static bool controller_is_of_v2(void)
{
	g_autofree char *table = read_setting("/proc/cgroups");

	/* A line has the hierarchy, its number of cgroups, and whether the controller is enabled. */
	return !table || !g_regex_match_simple("^perf_event\t(?!0\t[0-9]+\t1$)", table, G_REGEX_MULTILINE, 0);
}

/* Until the machine's root has handed down some controller, perf takes every task to be in that root. */
static bool controllers_are_handed_down(const struct cgroup *root)
{
	bool is_the_machines = faccessat(root->fd, "cgroup.type", F_OK, 0);
	g_autofree char *path = g_build_filename(root->directory,
						 is_the_machines ? "cgroup.subtree_control" : "cgroup.controllers", NULL);
	g_autofree char *names = read_setting(path);

	return names && *names;
}

/* An event on a cgroup or a thread would make every context switch dearer for a second after it is closed. */
bool probe_cgroups(const struct cgroup *root)
{
	return controller_is_of_v2() && controllers_are_handed_down(root) &&
	       opens((struct perf_event_attr){ .exclude_kernel = true, .sample_type = PERF_SAMPLE_CGROUP },
		     (struct site){ .tid = -1, .cpu = sched_getcpu() });
}

/*
 * An event on a thread makes every context switch about 100 instructions dearer, until a
 * second after it is closed. One on a CPU does not, but takes privilege.
 */
static int open_on_core_type(struct perf_event_attr *attr, unsigned int layout)
{
	const GArray *cpus = layout < nr_core_types() ? core_type(layout)->cpus : NULL;
	int fd = perf_open(attr, -1, cpus && cpus->len ? g_array_index(cpus, int, 0) : sched_getcpu(), -1);

	if (fd < 0 && (errno == EACCES || errno == EPERM || errno == ENODEV || (cpus && !cpus->len)))
		return perf_open(attr, self.tid, self.cpu, -1);
	return fd;
}

static bool kernel_lacks(const struct encoding *encoding, unsigned int layout)
{
	struct perf_event_attr attr = {
		.type = encoding->type,
		.config = encoding->config,
		.config1 = encoding->config1,
		.config2 = encoding->config2,
		.disabled = true,
		.exclude_kernel = true,
	};
	int fd = open_on_core_type(&attr, layout);

	/* Other errors, such as a PMU in use, say nothing about the event. */
	if (fd < 0)
		return errno == ENOENT || errno == EINVAL || errno == EOPNOTSUPP;
	close(fd);
	return false;
}

void probe_events(GArray *events)
{
	for_each_event(event, events) {
		/* Every PMU has cycles and instructions, and a tracepoint has been looked up. */
		if (event->quantity != QUANTITY_OTHER || event->kind == EVENT_TRACEPOINT)
			continue;
		for (unsigned int type = 0; type < MAX_CORE_TYPES; type++) {
			struct encoding *encoding = &event->encodings[type];

			/* A software event is the same on every core type. */
			if (type && event->kind == EVENT_SOFTWARE)
				encoding->present = encoding->present && event->encodings[0].present;
			else
				encoding->present = encoding->present && !kernel_lacks(encoding, type);
		}
	}
}

/* Opening shows what an empty PMU could hold. Only running shows what is free. */
static bool runs(const struct group_spec *spec)
{
	OWNED(group) *group = group_open(spec, self, NULL);

	if (!group)
		return false;
	group_enable(group, true);
	return group_read(group, &(struct reading){}, NULL);
}

/*
 * So that an event which the kernel refuses is not taken for one too many. Nor is one
 * that opens and never runs, as beside an exclusive event, if we are @on_its_core.
 */
static bool runs_alone(const struct plan *plan, u32 layout, unsigned int index, bool on_its_core,
		       GError **error)
{
	g_autofree struct group_spec *spec = group_spec_new(layout, &(struct group_options){});
	OWNED(group) *group = NULL;

	group_spec_add_counter(spec, plan, index);
	group = group_open(spec, self, error);
	return group && (!on_its_core || runs(spec) || fail_pmu_busy(error));
}

static bool place_each(const struct plan *plan, u32 layout, struct demand demand, bool on_its_core,
		       u64 *unplaced, GError **error)
{
	g_autofree struct group_spec *spec = group_spec_new(layout, &(struct group_options){});

	for (unsigned int i = 0; i < plan->counters->len; i++) {
		const struct event *event = &g_array_index(plan->counters, struct event, i);
		unsigned int copies = event->period ? demand.trigger : demand.other;
		unsigned int before = spec->nr_members;

		if (event->kind != EVENT_HARDWARE || !event->encodings[layout].present)
			continue;
		for (; copies && spec->nr_members < MAX_MEMBERS; copies--)
			group_spec_add_counter(spec, plan, i);
		if (!copies && runs(spec))
			continue;
		if (!runs_alone(plan, layout, i, on_its_core, error))
			return false;
		spec->nr_members = before;
		*unplaced |= BIT(i);
	}
	return true;
}

bool probe_room(const struct plan *plan, u32 layout, struct demand demand, u64 *unplaced,
		GError **error)
{
	struct cpu_mask before;
	/* On a hybrid CPU, an event runs only while we are on its kind of core. */
	bool moved = nr_core_types() > 1 && proc_move_to(core_type(layout)->cpus, &before);
	bool done = place_each(plan, layout, demand, nr_core_types() <= 1 || moved, unplaced, error);

	if (moved)
		proc_move_back(&before);
	return done;
}

bool check_count(const struct event *event, u64 count, u64 ns, GError **error)
{
	u64 rate = event->quantity == QUANTITY_OTHER ? MOST_EVENTS_PER_NS : MOST_CYCLES_PER_NS;

	if (event->kind != EVENT_HARDWARE || count < LEAST_LEAP || count / rate <= ns)
		return true;
	return fail(error, ERROR_UNAVAILABLE,
		    "the PMU does not work: it counted more '%s' in %s than a CPU can, as when its counters read as zero; in a virtual machine, have the hypervisor pass the PMU through, or count only software events, such as -e task-clock",
		    event->spelling, format_duration(ns).text);
}

/* One that does not open or does not run here shows nothing, and the capture will tell why. */
static bool counts_sanely(const struct plan *plan, u32 layout, unsigned int index, GError **error)
{
	g_autofree struct group_spec *spec = group_spec_new(layout, &(struct group_options){});
	OWNED(group) *group = NULL;
	struct reading reading = {};

	group_spec_add_counter(spec, plan, index);
	group = group_open(spec, self, NULL);
	if (!group)
		return true;
	group_enable(group, true);
	return !group_read(group, &reading, NULL) ||
	       check_count(&g_array_index(plan->counters, struct event, index), reading.counts[index],
			   reading.running_ns, error);
}

bool probe_counting(const struct plan *plan, const struct capture_info *info, GError **error)
{
	for (u32 layout = 0; layout < info->nr_core_types; layout++) {
		for (unsigned int i = 0; i < plan->counters->len; i++) {
			if (g_array_index(plan->counters, struct event, i).kind != EVENT_HARDWARE ||
			    info->core_types[layout].absent & BIT(i))
				continue;
			if (!counts_sanely(plan, layout, i, error))
				return false;
			break;
		}
	}
	return true;
}
