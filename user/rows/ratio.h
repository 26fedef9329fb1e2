/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where counts are divided. A ratio is always one of sums, never a mean of ratios. */
#ifndef PMUSAMP_ROWS_RATIO_H
#define PMUSAMP_ROWS_RATIO_H

#include "events/metrics.h"
#include "rows/term.h"

/* These and ratio_value() give NaN where there is nothing to divide by. */
double percent_of(double part, double whole);

/* For counts that are not in a row, such as those that were scaled up or averaged. */
double metric_value(const struct metric *metric, double numerator, double denominator);

/* A metric, or any two events, as the columns of one capture give them. */
struct ratio {
	char label[160];
	const struct metric *metric;	/* or NULL */
	unsigned int modes;		/* of the metric */
	struct term numerator;
	struct term denominator;
	double scale;
};

/* False if the capture lacks an event of @metric in exactly those @modes. */
bool ratio_find(const struct capture_info *info, const struct metric *metric, unsigned int modes,
		struct ratio *ratio);

/* The same for both modes, or failing that for user mode. */
bool ratio_find_widest(const struct capture_info *info, const struct metric *metric,
		       struct ratio *ratio);

/* Its value over the rows that were added to @sum. NaN too if they have an empty cell for it. */
double ratio_value(const struct ratio *ratio, const struct row *sum);

/* The same, from the sums of its two terms. */
double ratio_divide(const struct ratio *ratio, double numerator, double denominator);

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
