/* SPDX-License-Identifier: GPL-2.0 */
/* Finds where a run's behaviour changes, and which of the pieces are alike. */
#ifndef PMUSAMP_ANALYSIS_PHASES_CUT_H
#define PMUSAMP_ANALYSIS_PHASES_CUT_H

#include "analysis/phases-slices.h"

struct piece {
	unsigned int first;	/* slice */
	unsigned int end;	/* one past the last */
	unsigned int kind;	/* any number, below that of the slices */
};

/*
 * An array of struct piece that covers all of @slices, of which there must be one.
 * A piece has at least the share @least of the run, unless idle phases bound it.
 */
GArray *slices_cut(struct slices *slices, double least);

#endif
