/* SPDX-License-Identifier: GPL-2.0 */
/* Picks rows by their time and their keys, and sends them to a sink. */
#ifndef PMUSAMP_ROWS_FILTER_H
#define PMUSAMP_ROWS_FILTER_H

#include "rows/bins.h"
#include "rows/rows.h"

/* A time that a filter starts or ends at. */
struct moment {
	u64 ns;
	bool absolute;		/* on CLOCK_MONOTONIC, rather than since the epoch */
	bool set;
};

/* "1.5s" since the capture's start, or "@" and a value of time_ns. */
bool moment_parse(struct moment *moment, const char *text, GError **error);

/* On CLOCK_MONOTONIC; @otherwise if it is not set. */
u64 moment_ns(const struct capture_info *info, const struct moment *moment, u64 otherwise);

/* A row passes if it meets everything that is set. */
struct filter {
	struct moment from;	/* it ends after this */
	struct moment to;	/* and by this */
	GArray *values[NR_KEYS];	/* that a key may have, from key_parse_values(); NULL for any */
	u32 own_pid;		/* is left out, unless it is 0 */
	unsigned int phase;	/* from 1, or 0. Whoever opens the trace turns it into @from and @to */
	unsigned int detail;	/* with which phases are found; 0 for the usual */
};

bool filter_has_conditions(const struct filter *filter);

/* Refuses a span of time that no row could end in, and a key that the capture lacks. */
bool filter_check(const struct capture_info *info, const struct filter *filter, GError **error);

/*
 * Sends the rows that pass to @sink, and finishes it, even if they end in an error.
 * If they go into bins, @bin says when a row counts as ending. They are also added
 * to @sum. Both may be NULL.
 *
 * Bins hear of each loss ahead of time, and other sinks of the lost rows that they do
 * not get. What a filter could not place is added to rows_warnings().
 */
bool filter_rows(struct rows *rows, const struct filter *filter, const struct bin_spec *bin,
		 struct sink *sink, struct row *sum, GError **error);

/* The same with no bins and no sum, a piece at a time. g_free() releases it. */
struct filtering *filtering_new(struct rows *rows, const struct filter *filter, struct sink *sink);

/* Reads up to @count rows, and gives ROWS_PAUSE if there may be more. */
enum rows_step filtering_run(struct filtering *filtering, u64 count, GError **error);

#endif
