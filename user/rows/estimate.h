/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a sample costs on one CPU, as the rows themselves show it.
 *
 * A row is "user-only" if its kernel instructions are just those of the handler.
 * All that it counted in the kernel is then the sampler's, however far the cost
 * has moved since calibration. Such rows give a running mean for the others.
 */
#ifndef PMUSAMP_ROWS_ESTIMATE_H
#define PMUSAMP_ROWS_ESTIMATE_H

#include "rows/parts.h"
#include "trace/feed.h"

/* How well the cost of a sample was known when it was taken off. */
enum evidence {
	EVIDENCE_OWN,		/* its row was user-only */
	EVIDENCE_RECENT,	/* one shortly before it was */
	EVIDENCE_OLD,
	EVIDENCE_NONE,		/* only calibration speaks for it */
	NR_EVIDENCE,
};

/* For a measured part. */
struct part_estimate {
	double mean;		/* of the latest user-only rows */
	/* Sums over all user-only rows: their counts, and their distances from two others. */
	double counts;
	double from_mean;
	double from_calibration;
	u64 share[PMUSAMP_NR_WORK];		/* what to take off the last row, unless it was user-only */
	double estimated[PMUSAMP_NR_WORK];	/* what was taken off the other rows */
};

/* Running means over user-only rows, of their cycles and of how those vary. */
struct jitter {
	u64 nr_seen;
	double user;
	double scatter;		/* of the kernel's, about their own mean */
	double variance;	/* likewise */
	double covariance;
};

struct cost_estimate {
	const struct corrector *corrector;
	unsigned int type;
	u64 nr_seen;		/* user-only rows, with those of a look ahead */
	u64 age;		/* samples since the last of them */
	u64 work[NR_EVIDENCE][PMUSAMP_NR_WORK];
	u64 ns;			/* the rows' time, which the caller adds up */
	u64 markers;		/* likewise, as in struct row */
	u64 lone_markers;
	double weight_squares;	/* tells how much chance there is in the choice of rows */
	struct jitter jitter;
	struct part_estimate parts[];
};

/* g_free() releases it. */
struct cost_estimate *estimate_new(const struct corrector *corrector);

/* Takes in a row that stands for @weight like it. Returns whether it is user-only. */
bool estimate_update(struct cost_estimate *estimate, unsigned int type, const struct totals *raw,
		     u64 weight);

/* Takes in about this many rows from all over a @block, each for the rows around it. */
void estimate_look(struct cost_estimate *estimate, const struct block *block, size_t looks);

/* Call with each block before its rows. A program starts in the kernel, so the first mean comes from later rows. */
void estimate_look_ahead(struct cost_estimate *estimate, const struct block *block);

/* Adds the samples and switches of all the rows that it has taken in. */
void estimate_add_work(const struct cost_estimate *estimate, u64 work[PMUSAMP_NR_WORK]);

/* Sets @costs to the calibration of the CPU's core type, brought up to date. */
void estimate_present_costs(const struct cost_estimate *estimate, struct core_type_info *costs);

/* Likewise, to the means over all rows of those @estimates, which may be NULL, that are of @type. */
void estimate_mean_costs(const struct corrector *corrector, const GPtrArray *estimates,
			 unsigned int type, struct core_type_info *costs);

#endif
