// SPDX-License-Identifier: GPL-2.0
#include "capture/drainer.h"

#include <sched.h>
#include <sys/resource.h>

#include "util/proc.h"

/* Three times the share of a busy neighbour, which is enough to keep up beside it. */
#define NICE_BOOST 5

/* As they were. */
struct drainer {
	struct cpu_mask affinity;
	int nice;
	struct rlimit descriptors;
};

struct drainer *drainer_new(void)
{
	struct drainer *drainer = g_new0(struct drainer, 1);

	sched_getaffinity(0, sizeof(drainer->affinity), drainer->affinity.set);
	drainer->nice = getpriority(PRIO_PROCESS, 0);
	getrlimit(RLIMIT_NOFILE, &drainer->descriptors);
	return drainer;
}

void drainer_free(struct drainer *drainer)
{
	setrlimit(RLIMIT_NOFILE, &drainer->descriptors);
	setpriority(PRIO_PROCESS, 0, drainer->nice);
	sched_setaffinity(0, sizeof(drainer->affinity), drainer->affinity.set);
	g_free(drainer);
}

/* Where the target's threads may run; everywhere if it is whole CPUs. */
static void find_reach(const struct target *target, struct cpu_mask *reach)
{
	g_autoptr(GArray) tids = g_array_copy(target->tids);
	struct cpu_mask allowed;

	proc_add_threads(target->pids, tids);
	memset(reach, tids->len ? 0 : 0xff, sizeof(*reach));
	for_each_id(tid, tids)
		if (!sched_getaffinity(tid, sizeof(allowed), allowed.set))
			CPU_OR_S(sizeof(allowed), reach->set, reach->set, allowed.set);
}

void drainer_step_aside(const struct drainer *drainer, const struct target *target)
{
	struct cpu_mask reach, others = drainer->affinity;

	find_reach(target, &reach);
	for_each_id(cpu, target->cpus) {
		if (CPU_ISSET_S(cpu, sizeof(reach), reach.set))
			CPU_CLR_S(cpu, sizeof(others), others.set);
	}
	/* The kernel refuses an empty set, and a higher priority to most: all the same to us. */
	sched_setaffinity(0, sizeof(others), others.set);
	setpriority(PRIO_PROCESS, 0, drainer->nice - NICE_BOOST);
}
