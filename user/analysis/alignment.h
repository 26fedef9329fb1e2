/* SPDX-License-Identifier: GPL-2.0 */
/* Two runs on one scale of user instructions, and the stretches in which they differ. */
#ifndef PMUSAMP_ANALYSIS_ALIGNMENT_H
#define PMUSAMP_ANALYSIS_ALIGNMENT_H

#include "analysis/run.h"

#define STRETCH_SYMBOLS 3

/* One bucket of both runs. Index 0 is run A, and 1 is run B. */
struct step {
	u64 from;		/* user instructions */
	u64 to;
	u64 reached[2];		/* how many of them the run got through */
	u64 cycles[2];		/* over all steps, these sum to the run's total */
	const char *symbols[2];	/* the one with most cycles, or NULL */
	unsigned int flags;
	bool unaligned;		/* its change may be only code that has moved */
	s64 behind;		/* B's cycles less A's, from the start to @to */
};

/* Neighbouring steps in which B gains or loses cycles at a steady rate. */
struct stretch {
	unsigned int first;	/* step */
	unsigned int end;	/* one past the last */
	u64 from;
	u64 to;
	u64 cycles[2];
	s64 change;
	s64 least;		/* what is left of it if the runs are shifted against each other */
	unsigned int flags;
	/* Those that account for most of the change; NULL after the last. */
	const char *symbols[STRETCH_SYMBOLS + 1];
};

struct alignment {
	unsigned int nr_steps;
	struct step *steps;
	GArray *stretches;	/* the greatest change first */
	u64 slip;		/* how far apart the same code may lie in the two runs */
	unsigned int nr_unaligned;	/* stretches that were left out because of that */
};

/* Brings both runs to the same buckets, and finds @max_stretches at most. */
struct alignment *alignment_new(struct run *a, struct run *b, unsigned int max_stretches);
void alignment_free(struct alignment *alignment);
DEFINE_OWNED(alignment)

/* Whether the user instructions are too far apart for the runs to be lined up. */
bool runs_differ(const struct run *a, const struct run *b);

#endif
