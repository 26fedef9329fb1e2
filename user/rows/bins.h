/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Sums rows by time, or by an event's count. A bin is a row whose reason is
 * REASON_BIN and whose interval is its number, from 1. It has no ip, and of
 * the keys only those that it is summed by. A thread's bin has its pid and name too.
 *
 * A bin that a lost row spans has ROW_LOST. If it has no rows, its counts are empty.
 */
#ifndef PMUSAMP_ROWS_BINS_H
#define PMUSAMP_ROWS_BINS_H

#include "rows/keys.h"
#include "rows/sink.h"

struct bin_spec {
	u64 size;		/* 0 for no bins */
	char event[128];	/* empty for nanoseconds */
	unsigned int by;	/* a set of keys; for SAMPLE_KEYS, the rows must be charges */
	u64 from_ns;		/* no time bin starts earlier */
	bool raw;		/* as the rows are, so that empty bins match them */
	bool live;		/* at a pause, promptness comes before order */
};

/* The argument of --bin: "1ms", "instructions:u=100M". */
bool bin_parse_size(struct bin_spec *spec, const char *text, GError **error);

/* Finds the columns that sum to the event of @spec; for time, none. */
bool bin_columns(const struct capture_info *info, const struct bin_spec *spec, u64 *columns,
		 GError **error);

/* When @row counts as ending: for a timer's row in time bins, at its grid point. */
u64 bin_time(const struct capture_info *info, const struct bin_spec *spec, const struct row *row);

/* A sink that gives bins to @next, pauses it and finishes it. @next stays the caller's. */
struct sink *bins_new(const struct capture_info *info, const struct bin_spec *spec,
		      struct sink *next, GError **error);

#endif
