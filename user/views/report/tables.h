/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as text for people. Each function appends whole lines to @out. */
#ifndef PMUSAMP_VIEWS_REPORT_TABLES_H
#define PMUSAMP_VIEWS_REPORT_TABLES_H

#include "analysis/lines.h"

struct report_style {
	bool exact;		/* whole counts, not rounded ones */
	bool samples;		/* a column for their number */
	bool narrow;		/* only the event that ranks the lines */
	bool no_tree;
	bool from_callees;	/* the tree has a root for each function, and under it what calls that */
	bool has_tree_limit;	/* in place of the query's */
	double tree_limit;
};

/* All of a report: the totals, the table, and the call tree if there are stacks. */
void report_print(const struct profile *profile, const struct query *query,
		  const struct report_style *style, GString *out);

/* A heading, then one line for each of @lines. */
void report_table(const struct profile *profile, const struct query *query, const GPtrArray *lines,
		  const struct report_style *style, GString *out);

/* The totals of the event that ranks the lines, with no newline. The caller frees it. */
char *report_headline(const struct profile *profile, const struct query *query);

#endif
