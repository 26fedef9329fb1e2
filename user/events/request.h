/* SPDX-License-Identifier: GPL-2.0 */
/* What the user asked to have measured, and the counters that it takes. */
#ifndef PMUSAMP_EVENTS_REQUEST_H
#define PMUSAMP_EVENTS_REQUEST_H

#include "events/metrics.h"
#include "util/notices.h"

enum source_choice {
	SOURCE_AUTO,
	SOURCE_MODULE,
	SOURCE_PERF,
	SOURCE_PEBS,
};

/* Signals belong to the owner of the process, who passes them on through this. */
struct interrupt {
	int fd;			/* readable when the capture is to end */
	/* Takes the next such signal, or gives 0. @from_terminal: the command has had it too. */
	int (*take)(const struct interrupt *interrupt, bool *from_terminal);
	/* Runs in the command's process before its exec, to undo what was done to catch them. */
	void (*reset_in_child)(const struct interrupt *interrupt);
	/* Ends the process by @signal, from any thread, with its output unfinished. */
	void (*give_up)(int signal);
};

/* Default hardware events that take fewer counters than the ones before. */
struct fewer_defaults {
	const char *events;
	const char *loss;	/* for the notice */
	bool last_resort;	/* not to be taken for the sake of named events */
};

#define DELAY_UNTIL_ENABLED UINT64_MAX

struct request {
	struct notices *notices;		/* not owned; may be NULL */
	const struct interrupt *interrupt;	/* likewise */
	char **invocation;	/* pmusamp's own arguments; not owned */

	/* With @whole_cpus, @pids or @tids, @command only sets how long the capture lasts. */
	char **command;		/* not owned; may be NULL */
	bool whole_cpus;
	GArray *cpus;		/* of u32, sorted; empty for all */
	const char *cgroup;	/* with @whole_cpus: only what runs in it; as typed, or NULL; not owned */
	GArray *pids;		/* of u32 */
	GArray *tids;		/* of u32 */
	bool no_inherit;
	u64 delay_ns;		/* or DELAY_UNTIL_ENABLED */
	u64 timeout_ns;		/* 0 for none */
	struct ctlfd *ctlfd;	/* that starts and stops counting, or NULL; not owned */

	GArray *events;		/* the columns in order, triggers among them */
	const struct fewer_defaults *fewer_defaults;	/* the next to try, or NULL */
	struct metric_list metrics;	/* their events are among @events, with a group for each metric */
	const char *metrics_typed;	/* the argument of -M, or NULL; not owned */
	const char *metric_notice;	/* to be given when the capture starts, or NULL; interned */
	u64 period_cycles;	/* of a cycles trigger that no event stands for, or 0 */
	bool period_is_default;	/* the command chose that, so a source may lengthen it */
	u64 interval_ns;
	bool count_only;	/* with no trigger and no timer, take no samples */
	bool multiplex;		/* with @count_only: more events than counters may take turns */
	bool passes;		/* the command runs as often as the events need */
	bool skip_unsupported;	/* a named event that the machine lacks is left uncounted */
	bool by_thread;		/* with @count_only: the threads are wanted apart */
	bool by_cpu;		/* likewise the CPUs */

	enum source_choice source;
	bool callchains;
	bool regions;		/* the program's markers are to end rows */
	bool only_regions;
	bool addresses;		/* sample loads and stores, or page faults; takes the perf source */
	bool no_switch_rows;	/* a context switch is not to end a row; takes the perf source */
	bool mappings;		/* record them, for symbols */
	bool force;
	bool judges_counts;	/* the caller tests the PMU, so it wants even impossible counts */
	bool live;		/* someone is waiting for the rows */
	bool quiet;		/* say nothing but errors */
	u64 keep_ns;		/* the reader holds so much of the capture in memory; or 0 */
	u64 keep_bytes;		/* the most that this may take */
	u32 ring_kb;		/* 0 for the source's default */
	u32 max_overhead;	/* in percent; likewise */
};

/* The list for notices that a quiet request does without. */
static inline struct notices *unless_quiet(const struct request *request)
{
	return request->quiet ? NULL : request->notices;
}

/* An empty request: no events and no target. */
struct request *request_new(void);
void request_free(struct request *request);
DEFINE_OWNED(request)

#define DEFAULT_EVENTS	"cycles:u,cycles:k,instructions:u,instructions:k"
#define SOFTWARE_EVENTS	"task-clock,context-switches,cpu-migrations,page-faults"

/* Adds events that are not @named: their columns stay empty if they cannot be counted. */
bool request_add_defaults(struct request *request, const char *list, GError **error);

/* Adds stat's default events, with smaller sets to fall back on. */
void request_add_stat_defaults(struct request *request);

/* For "stat -d", given @level times: perf's events in place of the default ones, and those of the caches. */
bool request_add_details(struct request *request, unsigned int level, GError **error);

/*
 * Takes the argument of -M, once the other events are there, and adds the events that its
 * metrics need. Default events will then give way to those. @probe is as in struct plan_rules.
 */
bool request_add_metrics(struct request *request, const char *text, void (*probe)(GArray *events),
			 GError **error);

/* Puts back what the metrics need, after other events were dropped. */
bool request_add_metric_events(struct request *request, GError **error);

/* Whether a CPU of that core type is among those that are counted. */
bool request_counts_type(const struct request *request, const struct core_type *type);

/* Whether there is such a set left, and the change to it. */
bool request_can_shrink(const struct request *request);
bool request_shrink(struct request *request, GError **error);

/* What a source counts: triggers, then hardware events, then the rest. The strings belong to the plan. */
struct plan {
	GArray *counters;	/* of struct event */
	u64 interval_ns;
	bool default_trigger;	/* the period or the interval is from the rules */
	bool split_modes;	/* that rule has added counters */
};

#define NO_PMU_INTERVAL_NS NSEC_PER_MSEC

/* What a source can count, and how it samples when the request does not say. */
struct plan_rules {
	u64 period_cycles;
	u64 interval_ns;	/* if not 0, it wins */
	u64 safe_period_cycles;	/* if not 0, it replaces a default period of the request's */
	bool hardware;		/* there is a PMU */
	bool kernel;		/* kernel mode may be counted */
	bool hardware_only;	/* the source is a module that lacks software events */
	bool multiplex;		/* the counters will take turns */
	bool split_modes;	/* count an event's modes apart, where rows can then show the sampler's share */
	void (*probe)(GArray *events);	/* marks those that the CPU lacks; may be NULL */
};

/*
 * Picks the fewest counters that give the request's columns, and fills in the
 * counters, columns, core types and interval of @info, replacing any there.
 * With no PMU there is still one core type, "none".
 */
struct plan *plan_new(const struct request *request, const struct plan_rules *rules,
		      struct capture_info *info, GError **error);
void plan_free(struct plan *plan);
DEFINE_OWNED(plan)

/* Fails with ERROR_NO_ROOM. @unplaced has a bit for each counter that did not fit. */
bool plan_fail_no_room(const struct plan *plan, u64 unplaced, GError **error);

#endif
