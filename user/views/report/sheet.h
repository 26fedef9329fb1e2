/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as text for people: arrays of lines, safe to print as they are. */
#ifndef PMUSAMP_VIEWS_REPORT_SHEET_H
#define PMUSAMP_VIEWS_REPORT_SHEET_H

#include "analysis/lines.h"

struct sheet_style {
	bool exact;		/* whole counts, not rounded ones */
	bool samples;		/* a column for their number */
	bool narrow;		/* only the event that ranks the lines */
};

/* A heading, then each event's total and its parts, and the IPC. */
GPtrArray *sheet_totals(const struct profile *profile);

/* One line: the same for one event. The caller frees it. */
char *sheet_headline(const struct profile *profile, unsigned int event);

/* A heading, then one for each of @lines. */
GPtrArray *sheet_table(const struct profile *profile, const struct query *query,
		       const GPtrArray *lines, const struct sheet_style *style);

#endif
