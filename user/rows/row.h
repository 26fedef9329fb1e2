/* SPDX-License-Identifier: GPL-2.0 */
/* A row: what one thread counted on one CPU since the row before, or a sum of such rows. */
#ifndef PMUSAMP_ROWS_ROW_H
#define PMUSAMP_ROWS_ROW_H

#include "trace/feed.h"
#include "trace/record.h"

enum row_flag {
	ROW_RAW		= 1 << 0,
	ROW_THROTTLED	= 1 << 1,
	ROW_GUEST	= 1 << 2,
	ROW_LOST	= 1 << 3,	/* a sum of rows, one of which has that reason */
	ROW_MIXED	= 1 << 4,
	ROW_LATE	= 1 << 5,	/* its period ended, and no interrupt came to say where */
};

/* No record has this reason: it does not fit in PMUSAMP_INFO_REASON. */
#define REASON_BIN ((enum pmusamp_reason)(PMUSAMP_INFO_REASON + 1))

struct row {
	const char *region;	/* the innermost, or NULL; other people's bytes, and interned */
	const char *cgroup;	/* its path, or [unknown]; likewise. NULL if the capture has none */
	const char *entry;	/* why a sample found the CPU in the kernel, as in entry.h; or NULL */
	u64 addr;		/* of the data that a sample touched; 0 if there is none */
	const char *level;	/* that served it, as in level.h; or NULL */
	u32 latency;		/* of a load, in cycles; 0 if it is not known */
	unsigned int nr_callers;
	const u64 *callers;	/* innermost first */
	const struct place *charged;	/* in a row that is a charge, or a sum of them; else NULL */
	const struct pmusamp_time *times;	/* by counter; NULL if all counted for @dur_ns */
	u64 dropped;		/* rows that were summed into this one */
	u64 work[PMUSAMP_NR_WORK];	/* the sampler's samples and switches */
	u64 markers;
	u64 lone_markers;	/* those that were all the kernel work of their rows */

	/* The usual columns of an export come last, so that they can be copied without the rest. */
	u64 time_ns;
	u64 dur_ns;
	u32 cpu;		/* or NO_CPU */
	u32 pid;		/* or PMUSAMP_NO_ID */
	u32 tid;
	char comm[17];		/* other people's bytes */
	bool user;		/* @ip is in user mode */
	bool has_sampler_cycles;	/* if not, the cell is empty and the value 0 */
	bool has_sampler_instructions;
	enum pmusamp_reason reason;
	unsigned int flags;
	u32 triggers;		/* a bit for each counter whose period ended the row */
	u64 interval;		/* 0 with no grid */
	u64 ip;			/* 0 if there is none */
	u64 sampler_cycles;
	u64 sampler_instructions;
	u64 counted;		/* a bit for each of @values that is not empty */
	u64 values[MAX_EVENTS];	/* by column */
};

/* Adds @row's counts, flags and dropped rows to @sum, and leaves the rest as it is. */
void row_add(struct row *sum, const struct row *row);

/* The word in the reason column. */
const char *reason_name(enum pmusamp_reason reason);

static inline u64 row_start_ns(const struct row *row)
{
	return row->time_ns - MIN(row->dur_ns, row->time_ns);
}

/* A trigger or the timer ended @row, so its place was drawn fairly. */
static inline bool row_is_sample(const struct row *row)
{
	return reason_is_sample(row->reason);
}

/* The flags that @row gives to a sum that it is in. */
static inline unsigned int row_sum_flags(const struct row *row)
{
	return row->flags | (row->reason == PMUSAMP_REASON_LOST ? ROW_LOST : 0);
}

#endif
