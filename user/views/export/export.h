/* SPDX-License-Identifier: GPL-2.0 */
/* From a feed to a file of rows: filtered, binned and in a format. */
#ifndef PMUSAMP_VIEWS_EXPORT_EXPORT_H
#define PMUSAMP_VIEWS_EXPORT_EXPORT_H

#include "rows/filter.h"
#include "views/export/writer.h"

struct format {
	const char *name;
	const char *const *endings;
	writer_new_fn *writer_new;	/* NULL for a trace, which export_trace() writes */
	bool has_fields;	/* it is text, too */
	bool has_bins;
	bool has_phases;
	bool has_code;		/* it needs mappings and names */
	bool is_capture;	/* it holds mappings, and may replace a file that cannot be made again */
};

extern const struct format *const format_perf, *const format_trace;

const struct format *format_parse(const char *name, GError **error);

/* Unless *@format is set, sets it to the one that a file's name asks for, if any. */
bool format_of_path(const char *path, const struct format **format, GError **error);

struct export_spec {
	const struct format *format;	/* NULL for a table on a terminal and CSV elsewhere */
	const char *fields;		/* the argument of --fields, or NULL */
	const char *metrics;		/* that of -M, or NULL for those of the capture */
	bool raw;
	bool by_symbol;			/* @bin is by one of the SAMPLE_KEYS, so rows become charges */
	bool live;
	struct bin_spec bin;
	struct filter filter;
};

/* Finds what export_rows() would refuse for lack of a column, before there is a feed. */
bool export_check(const struct capture_info *info, const struct export_spec *spec, GError **error);

enum export_need {
	EXPORT_SYMBOLS = 1 << 0,
	EXPORT_CGROUPS = 1 << 1,
};

/* What the rows will name, as a set of those. A capture needs mappings for either. */
unsigned int export_needs(const struct capture_info *info, const struct export_spec *spec);

/*
 * Writes all of @rows, which are raw if @spec is, and leaves @output open.
 * Unless @sum is NULL, they are added to it.
 */
bool export_rows(struct rows *rows, const struct export_spec *spec, struct output *output,
		 struct row *sum, GError **error);

/* Writes the rows of @feed that pass the filter as a trace, and leaves @output open. */
bool export_trace(struct feed *feed, const struct export_spec *spec, bool compressed, struct output *output,
		  GError **error);

/* Writes the JSON that says how a file of rows was made. */
bool export_provenance(const struct rows *exported, const struct export_spec *spec,
		       struct output *output, GError **error);

#endif
