/* SPDX-License-Identifier: GPL-2.0 */
/* How the perf source is to serve a request. */
#ifndef PMUSAMP_CAPTURE_PERF_SETUP_H
#define PMUSAMP_CAPTURE_PERF_SETUP_H

#include "capture/perf/probe.h"
#include "capture/perf/rate.h"
#include "capture/source.h"

/* Where the groups of events are. */
enum method {
	METHOD_CPUS,		/* on the CPUs, and all their work is wanted, or all of the target's cgroup */
	METHOD_FILTERED,	/* on the CPUs, and only followed threads' rows are kept */
	METHOD_THREADS,		/* on the threads; their children inherit them, if wanted */
	METHOD_FIRST_THREADS,	/* on the threads, with a second group for children's totals */
	METHOD_PERIODS,		/* on the threads and inherited, with no counts in the samples */
};

struct setup {
	const struct request *request;
	const struct target *target;
	struct capture_info *info;
	struct abilities can;
	struct rate_limit limit;	/* at the start */
	struct plan *plan;
	enum method method;
	bool extra_counters;		/* a second counter stands in for each trigger of the PMU */
	bool multiplex;
	bool pebs;			/* the CPU takes the samples: see pebs.h */
	u64 drain_instructions;		/* with @pebs: what the counters see of an interrupt, or 0 */
};

/* Decides, and completes @info. On success, the plan is the caller's to free. */
bool setup_init(struct setup *setup, const struct request *request, const struct target *target,
		struct capture_info *info, GError **error);

/* Whether the events are on threads, rather than on whole CPUs. */
static inline bool setup_on_threads(const struct setup *setup)
{
	return setup->method != METHOD_CPUS && setup->method != METHOD_FILTERED;
}

/* Whether the events stand still while other threads run. */
static inline bool setup_is_intermittent(const struct setup *setup)
{
	return setup_on_threads(setup) || setup->target->cgroup;
}

/*
 * Whether a sample says for how long its events have run. A whole CPU's row starts where the last
 * one ended. A PEBS sample would have the time at which it was drained.
 */
static inline bool setup_samples_running_time(const struct setup *setup)
{
	return setup_is_intermittent(setup) && !setup->pebs;
}

/*
 * Whether a trigger's samples leave out the counts. With them, the newest CPUs would put the
 * counts into PEBS records, which the kernel confuses with those that it reads at a switch.
 */
static inline bool setup_samples_periods(const struct setup *setup)
{
	return setup->method == METHOD_PERIODS || (info_samples_accesses(setup->info) && !setup->pebs);
}

/* If not, it is enough to read the counters now and then. */
bool setup_takes_samples(const struct setup *setup);

/* The trigger for when none is named, before perf's limit on the rate is applied. */
struct plan_rules setup_usual_rules(const struct setup *setup);

/* Whether the plan's counter @index is counted on a core type. */
bool setup_counts(const struct setup *setup, u32 layout, unsigned int index);

/* Whether each context switch ends a row. */
bool setup_samples_switches(const struct setup *setup);

/* The target's living threads, each once, as struct owner. A command has its name already. */
GArray *setup_threads(const struct setup *setup);

/* The error for when there is no place to open an event. */
bool setup_fail_all_gone(const struct setup *setup, GError **error);

/* Fails if a hardware counter's total is more than the CPUs could have counted. */
bool setup_check_totals(const struct setup *setup, const struct outcome *outcome, GError **error);

#endif
