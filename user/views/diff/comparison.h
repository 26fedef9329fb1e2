/* SPDX-License-Identifier: GPL-2.0 */
/* A diff in words and in CSV. */
#ifndef PMUSAMP_VIEWS_DIFF_COMPARISON_H
#define PMUSAMP_VIEWS_DIFF_COMPARISON_H

#include "analysis/alignment.h"

/* The totals and the stretches, for people. @names are the traces'. */
GString *comparison_text(const struct alignment *alignment, const struct run *a,
			 const struct run *b, char * const names[2]);

/* A line for each step. */
GString *comparison_csv(const struct alignment *alignment);

#endif
