/* SPDX-License-Identifier: GPL-2.0 */
/* From a feed to a file of rows: filtered, binned and in a format. */
#ifndef PMUSAMP_VIEWS_EXPORT_EXPORT_H
#define PMUSAMP_VIEWS_EXPORT_EXPORT_H

#include "rows/bins.h"

struct format {
	const char *name;
	const char *const *endings;
	writer_new_fn *writer_new;
	bool has_fields;
};

const struct format *format_parse(const char *name, GError **error);

/* Unless *@format is set, sets it to the one that a file's name asks for, if any. */
bool format_of_path(const char *path, const struct format **format, GError **error);

/* A time that a filter starts or ends at. */
struct moment {
	u64 ns;
	bool absolute;		/* on CLOCK_MONOTONIC, rather than since the epoch */
	bool set;
};

/* "1.5s" since the capture's start, or "@" and a value of time_ns. */
bool moment_parse(struct moment *moment, const char *text, GError **error);

/* A row passes if it meets everything that is set. The arrays may be NULL. */
struct filter {
	struct moment from;	/* it ends after this */
	struct moment to;	/* and by this */
	GArray *cpus;		/* of u32, sorted */
	GArray *pids;
	GArray *tids;
	GPtrArray *comms;
	u32 own_pid;		/* is left out, unless it is 0 */
};

struct export_spec {
	const struct format *format;	/* NULL for a table on a terminal and CSV elsewhere */
	const char *fields;		/* the argument of --fields, or NULL */
	bool raw;
	bool live;
	bool summed;			/* the tally gets its sum */
	struct bin_spec bin;
	struct filter filter;
};

/* What an export did. */
struct export_tally {
	u64 seen;
	u64 passed;
	struct row sum;		/* of those that passed */
};

/* Finds what export_rows() would refuse for lack of a column, before there is a feed. */
bool export_check(const struct capture_info *info, const struct export_spec *spec, GError **error);

/* Whether the rows will name symbols, so that a capture needs mappings. */
bool export_needs_symbols(const struct capture_info *info, const struct export_spec *spec);

/* Writes all of @feed, and leaves @output open. */
bool export_rows(struct feed *feed, const struct export_spec *spec, struct output *output,
		 struct export_tally *tally, GError **error);

/* Writes the JSON that says how a file of rows was made. */
bool export_provenance(const struct feed *feed, const struct export_spec *spec,
		       struct output *output, GError **error);

#endif
