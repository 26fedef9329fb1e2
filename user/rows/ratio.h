/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where counts are divided. A ratio is always one of sums, never a mean of ratios. */
#ifndef PMUSAMP_ROWS_RATIO_H
#define PMUSAMP_ROWS_RATIO_H

#include "events/metrics.h"
#include "rows/term.h"
#include "util/notices.h"
#include "util/units.h"

/* These and ratio_value() give NaN where there is nothing to divide by. */
double percent_of(double part, double whole);

/* For a metric of two events whose counts are not in a row, such as those that were scaled up. */
double metric_value(const struct metric *metric, double numerator, double denominator);

double per_second(double count, double ns);

/* A metric, or any two events, as the columns of one capture give them. */
struct ratio {
	char label[160];
	char name[MAX_METRIC_NAME + sizeof("_u")];	/* of a metric's column in CSV */
	const struct metric *metric;	/* or NULL */
	unsigned int modes;		/* of the metric */
	const struct formula *formula;
	struct term terms[MAX_OPERANDS];	/* for its operands */
};

#define for_each_ratio(each, ratios) for_each_element(const struct ratio, each, ratios)

static inline GArray *ratios_new(void)
{
	return g_array_new(false, false, sizeof(struct ratio));
}

/* False if the capture lacks an event of @metric in exactly those @modes. */
bool ratio_find(const struct capture_info *info, const struct metric *metric, unsigned int modes,
		struct ratio *ratio);

/* The same for both modes, or failing that for user mode. */
bool ratio_find_widest(const struct capture_info *info, const struct metric *metric,
		       struct ratio *ratio);

/* Its value over the rows that were added to @sum. NaN too if they have an empty cell for it. */
double ratio_value(const struct ratio *ratio, const struct row *sum);

/* The same from bare sums, with a bit in @counted for each of @columns that is not empty. */
double ratio_of_columns(const struct ratio *ratio, const u64 *columns, u64 counted, double ns);

/* Gives the count of each operand, for formula_value(). False if @row has an empty cell for one. */
bool ratio_read(const struct ratio *ratio, const struct row *row, double *counts);

#define RATIO_TEXT_SIZE 24

/* A value for a script to read: six digits, and all of a large one. Returns the end of the text. */
char *ratio_format(char out[RATIO_TEXT_SIZE], double value);

/* A value for people: two decimals, or two digits of a tiny one. Empty for NaN. */
struct formatted ratio_round(double value, bool percent);

/* The metric with that column, or NULL. */
struct ratio *ratios_find(const GArray *ratios, const char *name);

/* What a view can show. */
enum ratio_limit {
	RATIOS_ANY,
	RATIOS_TIMELESS,	/* its sums have no duration */
	RATIOS_OF_ANY_SPAN,	/* it compares sums over different spans, so it takes no plain counts */
};

/*
 * Appends the metrics in @list, the argument of -M, that are not there yet. NULL stands for those
 * that the capture was made with; if one of those cannot be given, it only goes to @notices.
 */
bool ratios_add_metrics(const struct capture_info *info, const char *list, enum ratio_limit limit,
			GArray *ratios, struct notices *notices, GError **error);

/* Appends IPC and the kernel's share to an array of struct ratio, if the capture has them. */
void ratios_add_usual(const struct capture_info *info, GArray *ratios);

/*
 * Appends a list's ratios, after the usual ones if it starts with "+". No list
 * stands for the usual ones or, if there are none, for each column's rate. An item
 * is a metric's name (also with ":u" or ":k"), TERM/TERM, or TERM for its rate.
 */
bool ratios_parse(const struct capture_info *info, const char *list, GArray *ratios,
		  GError **error);

#endif
