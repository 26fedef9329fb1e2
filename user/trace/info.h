/* SPDX-License-Identifier: GPL-2.0 */
/* How a capture was made and how it ended: all that a trace holds beside records. */
#ifndef PMUSAMP_TRACE_INFO_H
#define PMUSAMP_TRACE_INFO_H

#include "util/base.h"

/* The sampler's cycles and instructions have columns of their own. */
enum quantity {
	QUANTITY_OTHER,
	QUANTITY_CYCLES,
	QUANTITY_INSTRUCTIONS,
};

/* One of the counts in a record. */
struct counter_info {
	char *event;		/* its spelling, such as "cycles:u" */
	enum quantity quantity;
	unsigned int modes;	/* PMUSAMP_RING_* */
	u64 period;		/* 0 unless it is a trigger */
	bool software;		/* the kernel counts it, not the PMU */
};

/* One of the event columns of a row: counter @a, plus @sign times counter @b. */
struct column_info {
	char *event;		/* as it was typed, less any period */
	char *name;		/* the heading, such as "cycles_u" */
	char *base;		/* the event without its modes, such as "cycles" */
	enum quantity quantity;
	unsigned int modes;
	unsigned int group;	/* from 1, of the events that take their turns together; or 0 */
	unsigned int pass;	/* from 1, of the run that counted it; or 0 */
	int a;			/* -1 if the column is not counted */
	int b;
	int sign;		/* 0, 1 or -1 */
};

/* What one piece of the sampler's work adds to one counter. */
struct cost {
	u64 counted;		/* is in the records' counts */
	u64 missed;		/* passed while a trigger was being reloaded, so is not */
	u64 spread;		/* how far single measurements lie from the estimate */
};

/* A system call costs more in a process that has several threads. */
enum marker_kind {
	MARKER_PRIVATE,
	MARKER_SHARED,
	NR_MARKER_KINDS,
};

struct core_type_info {
	char *name;		/* the kernel's name for its PMU, such as "cpu_atom" */
	u64 absent;		/* a bit for each counter that means nothing here */
	struct cost costs[PMUSAMP_NR_WORK][MAX_EVENTS];
	u64 cost_ns[PMUSAMP_NR_WORK];
	struct cost marker_costs[NR_MARKER_KINDS][MAX_EVENTS];
	u64 marker_ns[NR_MARKER_KINDS];
	u64 clock_khz;		/* as calibration found it, where the trigger is cycles; else 0 */
	bool sparse;		/* calibration had to make do with few measurements */
};

struct capture_info {
	char *release;
	char *host;
	char *kernel;
	char *arch;
	char *cpu_model;
	char *core_family;	/* which of the metrics' formulas hold, or NULL */
	char **metrics;		/* those that -M asked for, or NULL */
	char **invocation;	/* pmusamp's own arguments */
	char **command;		/* what it launched, or NULL */
	char *cgroup;		/* with @whole_cpus: the path of all that was counted there; or NULL */
	char *source;		/* "module", "perf" or "pebs" */
	bool calibrated;	/* without costs, rows are raw */
	bool corrected;		/* the records are joined from corrected rows, so there are no raw ones */
	bool whole_cpus;	/* rather than chosen threads */
	bool callchains;
	bool regions;		/* markers end rows */
	bool only_regions;	/* readers leave out the rows that are in no region */
	bool entries;		/* samples of the kernel say why the CPU was there */
	bool cgroups;		/* rows say which cgroup they are in */
	bool addresses;		/* samples have a data address, and mappings include data */
	bool mixed_rows;	/* a row may hold the work of threads other than its own */
	bool period_rows;	/* a sample's row has only the trigger's period; last rows have the rest */
	bool user_samples;	/* for lack of privilege, a sample that fell due in the kernel was not taken */
	u64 interval_ns;	/* 0 unless the timer is the trigger */
	u64 epoch_ns;		/* the start and the timer's origin, on CLOCK_MONOTONIC */
	u64 realtime_ns;	/* the same moment on CLOCK_REALTIME */
	u64 start_ns;		/* the rows that ended until then are left out; 0 if none are */
	u64 keep_ns;		/* how much --keep-last asked for, or 0 */
	u64 firmware_counters;	/* that the module left alone, as in PMUSAMP_A_FIRMWARE */
	unsigned int max_overhead;	/* the governor's limit in percent, or 0 */
	unsigned int passes;	/* how many runs were joined, or 0 */
	unsigned int nr_cpus;
	unsigned int nr_counters;
	unsigned int nr_columns;
	unsigned int nr_core_types;
	struct counter_info counters[MAX_EVENTS];
	struct column_info columns[MAX_EVENTS];
	struct core_type_info core_types[MAX_CORE_TYPES];
};

/* Raw sums over all rows of one core type. */
struct totals {
	u64 work[PMUSAMP_NR_WORK];
	u64 markers[NR_MARKER_KINDS];
	u64 counts[MAX_EVENTS];
};

static inline u64 totals_markers(const struct totals *totals)
{
	return totals->markers[MARKER_PRIVATE] + totals->markers[MARKER_SHARED];
}

/* Runs whose user instructions differ by more than this did different work. */
#define PASSES_ALIKE_PERCENT 1

/* How well the passes of a joined trace agree. Distances are in user instructions. */
struct join_outcome {
	u64 least_instructions;	/* of a whole pass */
	u64 most_instructions;
	u64 least_threads;
	u64 most_threads;
	u64 drift;		/* the most by which a joined thread's totals differ */
	u64 offset;		/* the most by which the ends of a joined row do */
	u64 merged;		/* samples of the first pass that some other pass lacks */
	u64 unjoined;		/* threads that differ too much, and have only their totals */
	u64 unjoined_least;	/* the totals of the one that differs most */
	u64 unjoined_most;
	u64 sampler_ns;		/* in the first pass */
};

struct outcome {
	u64 end_ns;
	u64 disabled_ns;	/* by --control, between the epoch and @end_ns */
	u64 samples;		/* taken by a trigger or the timer, dropped ones too */
	u64 throttled;
	u64 dropped;
	u64 missed;		/* samples that fell due while an interrupt was late */
	u64 late;		/* those of @samples whose interrupt had not come */
	u64 counted_ns;		/* the time of the counted threads or CPUs; 0 if not known */
	u64 callers_ns;		/* the part of it that the module took to find callers */
	u64 delayed_markers;	/* had to wait for room in a ring */
	u64 lost_markers;
	u64 lost_mappings;	/* records of the sideband */
	u64 earlier_markers;	/* in the rows that are left out at the start */
	bool earlier_counts;	/* the last rows hold counts of the time that is left out, too */
	bool went_on;		/* the capture did not end at @end_ns */
	int exit_status;	/* the command's, as a shell gives it; 0 with none */
	char *failure;		/* why the capture ended early, or NULL */
	char **warnings;	/* of what the counts leave out, or NULL */
	struct totals totals[MAX_CORE_TYPES];
	/* What the sampler's work cost on average, by a look at some rows. The names are NULL. */
	bool has_costs;
	struct core_type_info costs[MAX_CORE_TYPES];
	u64 uncertainty[MAX_EVENTS];	/* with @has_costs or passes: of each column's corrected total */
	struct join_outcome join;
};

/* Frees its strings. */
void outcome_uninit(struct outcome *outcome);

/* Gives the outcome of a @part of a capture what only the source knows: how the @whole ended, and what its sideband lost. */
void outcome_inherit(struct outcome *part, const struct outcome *whole);

/* A zeroed description, with the release, the machine and @invocation filled in. */
struct capture_info *capture_info_new(char **invocation);
/* Frees every string too, so all are from GLib's allocator. */
void capture_info_free(struct capture_info *info);
DEFINE_OWNED(capture_info)

/* Drops the counters, columns and core types. */
void info_clear_events(struct capture_info *info);

/* Appends a copy of @column. */
struct column_info *info_add_column(struct capture_info *info, const struct column_info *column);

/* Whether the sampler's work is taken off rows, unless raw ones are asked for. */
static inline bool info_is_corrected(const struct capture_info *info)
{
	return info->calibrated || info->corrected;
}

/* The start of the time that the rows cover. */
static inline u64 info_start_ns(const struct capture_info *info)
{
	return MAX(info->epoch_ns, info->start_ns);
}

/* Whether two spellings are the same but for letter case and punctuation. */
bool names_match(const char *a, const char *b);

/* The column with this heading or event, in any letter case and punctuation, or -1. */
int info_find_column(const struct capture_info *info, const char *name);

/* A bit for each column that sums to the event: its own, or its :u and :k. 0 if none do. */
u64 info_event_columns(const struct capture_info *info, const char *name);

/* Whether samples' rows have this column. If not, it has a total at most. */
static inline bool info_samples_column(const struct capture_info *info, unsigned int index)
{
	const struct column_info *column = &info->columns[index];

	return column->a >= 0 && (!info->period_rows || (info->counters[column->a].period && !column->sign));
}

/* Whether samples are of loads and stores, which have a level and a latency. */
static inline bool info_samples_accesses(const struct capture_info *info)
{
	for (unsigned int i = 0; info->addresses && i < info->nr_counters; i++)
		if (info->counters[i].period && !info->counters[i].software)
			return true;
	return false;
}

/* The headings with commas between, for messages. */
char *info_column_names(const struct capture_info *info);

unsigned int info_nr_triggers(const struct capture_info *info);

#endif
