/* SPDX-License-Identifier: GPL-2.0 */
/* What this kernel lets this user do with perf, found by trying. */
#ifndef PMUSAMP_CAPTURE_PERF_PROBE_H
#define PMUSAMP_CAPTURE_PERF_PROBE_H

#include "capture/cgroup.h"
#include "events/request.h"

struct abilities {
	bool kernel;		/* count in kernel mode */
	bool whole_cpus;
	bool inherit_reads;	/* inherited events put counts in their samples: Linux 6.12 */
	bool counts_losses;	/* Linux 6.0 */
};

/* Fails, with the cause and the cure, if there is no perf for this user at all. */
bool probe_abilities(struct abilities *can, GError **error);

/* Whether perf knows @root and the cgroups below it, and can name them in samples and records: Linux 5.7. */
bool probe_cgroups(const struct cgroup *root);

/* Fails because perf_event_paranoid is above @needed. @what is as "count whole CPUs". */
bool fail_paranoid(GError **error, const char *what, int needed);

/* Asks the kernel which of @events each core type has, and marks the others absent. */
void probe_events(GArray *events);

/* How many of the PMU's counters each of a plan's events is to take. */
struct demand {
	unsigned int trigger;
	unsigned int other;
};

/*
 * Adds to @unplaced a bit for each event that does not fit on a core type beside
 * those before it, and beside what is there already, such as the NMI watchdog.
 */
bool probe_room(const struct plan *plan, u32 layout, struct demand demand, u64 *unplaced,
		GError **error);

/* Fails if @count of a hardware @event is more than a CPU could count in @ns. */
bool check_count(const struct event *event, u64 count, u64 ns, GError **error);

/* Counts a hardware event of @plan for a moment, and fails as check_count() does. */
bool probe_counting(const struct plan *plan, const struct capture_info *info, GError **error);

#endif
