/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where records become rows. Every view reads them from here. */
#ifndef PMUSAMP_ROWS_ROWS_H
#define PMUSAMP_ROWS_ROWS_H

#include "trace/feed.h"

enum row_flag {
	ROW_RAW		= 1 << 0,
	ROW_THROTTLED	= 1 << 1,
	ROW_GUEST	= 1 << 2,
	ROW_LOST	= 1 << 3,	/* a sum of rows, one of which has that reason */
	ROW_MIXED	= 1 << 4,
};

/* No record has this reason: it does not fit in PMUSAMP_INFO_REASON. */
#define REASON_BIN ((enum pmusamp_reason)(PMUSAMP_INFO_REASON + 1))

struct row {
	u64 time_ns;
	u64 dur_ns;
	u32 cpu;		/* or NO_CPU */
	u32 pid;		/* or PMUSAMP_NO_ID */
	u32 tid;
	char comm[17];		/* other people's bytes */
	bool user;		/* @ip is in user mode */
	enum pmusamp_reason reason;
	unsigned int flags;
	u32 triggers;		/* a bit for each counter whose period ended the row */
	u64 interval;		/* 0 with no grid */
	u64 ip;			/* 0 if there is none */
	const u64 *callers;	/* innermost first */
	unsigned int nr_callers;
	u64 dropped;		/* rows that were summed into this one */
	bool has_sampler_cycles;	/* if not, the cell is empty and the value 0 */
	bool has_sampler_instructions;
	u64 sampler_cycles;
	u64 sampler_instructions;
	u64 counted;		/* a bit for each of @values that is not empty */
	u64 values[MAX_EVENTS];	/* by column */
};

/* Adds @row's counts, flags and dropped rows to @sum, and leaves the rest as it is. */
void row_add(struct row *sum, const struct row *row);

/* The word in the reason column. */
const char *reason_name(enum pmusamp_reason reason);

/* What all rows of a capture sum to, from its outcome alone. */
void rows_total(const struct capture_info *info, const struct outcome *outcome, bool raw,
		struct row *sum);

enum rows_step {
	ROWS_ERROR = -1,
	ROWS_END,
	ROWS_ROW,
	ROWS_PAUSE,		/* every row before rows_watermark() has been given */
};

struct rows;

/* Gets each MAP, FORK, EXEC and EXIT record, checked, before any row that ends later. */
typedef void sideband_fn(const struct pmusamp_header *record, void *data);

/* With @raw, the sampler's work is left in the rows. @feed stays the caller's. */
struct rows *rows_new(struct feed *feed, bool raw);
void rows_free(struct rows *rows);
DEFINE_OWNED(rows)

void rows_on_sideband(struct rows *rows, sideband_fn *fn, void *data);

/* Rows come in order of time, then CPU. @row is valid until the next call. */
enum rows_step rows_next(struct rows *rows, const struct row **row, GError **error);
u64 rows_watermark(const struct rows *rows);

#endif
