/* SPDX-License-Identifier: GPL-2.0 */
/* What diff shows of two aligned runs, or of two profiles. */
#ifndef PMUSAMP_VIEWS_DIFF_COMPARISON_H
#define PMUSAMP_VIEWS_DIFF_COMPARISON_H

#include "analysis/alignment.h"
#include "analysis/changes.h"
#include "views/plot/chart.h"

/* The totals and the stretches, for people. */
GString *comparison_text(const struct alignment *alignment, const struct run *a,
			 const struct run *b);

/* A line for each step. */
GString *comparison_csv(const struct alignment *alignment);

/* The chart has no title yet. */
struct chart *comparison_chart(const struct alignment *alignment, const struct run *a,
			       const struct run *b);

/* The totals and the @most greatest changes, for people. @names are those of the traces. */
GString *comparison_changes_text(const struct changes *changes, char *const names[2], u64 most);

/* A line for each change, with every shared event. */
GString *comparison_changes_csv(const struct changes *changes);

#endif
