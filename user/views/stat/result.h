/* SPDX-License-Identifier: GPL-2.0 */
/* What stat prints for a run or an interval: totals, and what follows from them. */
#ifndef PMUSAMP_VIEWS_STAT_RESULT_H
#define PMUSAMP_VIEWS_STAT_RESULT_H

#include <math.h>

#include "analysis/spread.h"
#include "capture/topology.h"
#include "rows/term.h"

enum stat_unit {
	UNIT_COUNT,
	UNIT_NS,
	UNIT_MEAN,		/* one count over another */
	UNIT_METRIC,		/* one that -M asked for; NaN if it divides by 0 */
};

/* One event in some modes. Its strings are interned. */
struct stat_count {
	const char *event;
	const char *base;	/* counts that differ only in their modes share it */
	const char *generic;	/* its name in the metrics' formulas */
	unsigned int modes;
	unsigned int group;	/* as in struct column_info */
	enum stat_unit unit;
	bool implied;		/* not asked for: it only completes a table */
	bool overhead;		/* it is ours, not the program's */
	bool percent;
	bool time;		/* one of the tool's own events, in whole nanoseconds */
	bool supported;
	bool counted;
	long double value;	/* scaled up by @share; the mean, over several runs */
	long double squares;	/* of the runs' distances from that mean */
	double uncertainty;	/* of what was taken off @value for the sampler */
	double share;		/* of the time that it had a counter */
	double running_ns;
};

static inline bool stat_has_value(const struct stat_count *count)
{
	return count->counted && !isnan(count->value);
}

#define STAT_ELAPSED "elapsed"

/* What the calls of a region counted, of one event in some modes or of STAT_ELAPSED. */
struct stat_spread {
	const char *base;
	unsigned int modes;
	struct term term;
	struct spread *values;
};

/* The counts of everything, of one CPU, one group of CPUs or one thread; or their share in one region. */
struct stat_part {
	u32 id;			/* the CPU, the group or the thread, or PMUSAMP_NO_ID */
	char comm[17];
	struct cpu_group group;
	GArray *counts;
	/* A region has two parts in a row: with the regions inside it, and without. The rest is the first's. */
	const char *region;
	bool self;
	struct stat_count calls;
	struct stat_count elapsed;
	GArray *spreads;
};

#define for_each_count(each, part) for_each_element(struct stat_count, each, (part)->counts)
#define for_each_part(each, result) for_each_element(struct stat_part, each, (result)->parts)

enum stat_by {
	STAT_BY_ALL,
	STAT_BY_CPU,
	STAT_BY_THREAD,
	STAT_BY_GROUP,		/* of CPUs */
};

struct stat_result {
	enum stat_by by;
	const char *level;	/* of the groups, as in struct topology */
	bool no_big_num;	/* a table is to have no commas in its counts */
	bool has_regions;	/* they were asked for */
	GArray *parts;
	const char *source;
	unsigned int runs;	/* with passes, of each */
	unsigned int passes;	/* or 0 */
	u64 passes_difference;	/* between their user instructions; the greatest, over several runs */
	u64 passes_instructions;	/* of the pass with the most */
	u64 time_ns;		/* the end of an interval, from the start; 0 for a whole run */
	struct stat_count disabled;	/* counted only with --control; it is no part of @elapsed */
	struct stat_count elapsed;
	struct stat_count user;	/* counted only for a command that was measured */
	struct stat_count system;
};

struct stat_result *stat_result_new(enum stat_by by, const char *source);
void stat_result_free(struct stat_result *result);
DEFINE_OWNED(stat_result)

/* The part is valid until the next is added. */
struct stat_part *stat_add_part(struct stat_result *result, u32 id, const char *comm);

/* The time that @part's rates are over. */
static inline const struct stat_count *stat_elapsed(const struct stat_result *result, const struct stat_part *part)
{
	return part->region ? &part->elapsed : &result->elapsed;
}

/* @count's value at that percentile of a region's calls, or one that is not counted. */
struct stat_count stat_percentile(const struct stat_part *part, const struct stat_count *count,
				  unsigned int percent);

/* Averages one more run of the same events into @result. Each gains the other's regions. */
void stat_add_run(struct stat_result *result, struct stat_result *run);

/* A value that was counted all the time, in both modes. */
struct stat_count stat_count_of(const char *event, enum stat_unit unit, long double value);

/* The standard error of the mean of @runs runs, in percent of the mean. */
double stat_error_percent(const struct stat_count *count, unsigned int runs);

/* The count of that event in exactly those modes, from @group if that has one; or NULL. */
struct stat_count *stat_find(const struct stat_part *part, const char *name, unsigned int modes,
			     unsigned int group);

/* Adds each total and each kernel count that follows from two other counts. */
void stat_complete(struct stat_part *part, bool totals_asked);

/* Gives duration_time, user_time and system_time their values. The CPU times are known only @of_whole_run. */
void stat_fill_times(struct stat_result *result, bool of_whole_run);

struct stat_metric {
	double value;
	const char *unit;	/* as perf words it; NULL if there is no metric */
	bool per_mode;
	bool percent;
};

/* What perf prints next to @count: CPUs utilized, GHz, IPC, a miss rate, or a rate. */
struct stat_metric stat_metric(const struct stat_count *count, const struct stat_part *part,
			       const struct stat_result *result);

#endif
