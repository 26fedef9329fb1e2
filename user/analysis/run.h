/* SPDX-License-Identifier: GPL-2.0 */
/* One side of a diff: a trace's cycles and symbols, along its user instructions. */
#ifndef PMUSAMP_ANALYSIS_RUN_H
#define PMUSAMP_ANALYSIS_RUN_H

#include "analysis/buckets.h"
#include "rows/ratio.h"

#define RUN_BUCKETS	2048
#define RUN_SYMBOLS	16	/* in a bucket */

struct tally {
	const char *symbol;	/* interned */
	double cycles;		/* the symbol had at least these */
	double rank;		/* and at most these */
};

struct run_bucket {
	double cycles;
	u8 marks;
	struct tally tallies[RUN_SYMBOLS];
};

struct run {
	const struct capture_info *info;
	struct term instructions;
	struct term cycles;
	unsigned int modes;	/* of @cycles */
	struct buckets buckets;
	u64 total_instructions;
	u64 total_cycles;
	u64 totals[MAX_EVENTS];	/* by column */
	u64 counted;		/* a bit for each of those that is not empty */
	u64 start_ns;
	u64 end_ns;
	bool raw;
};

/* The modes whose cycles both traces have: both, or else user mode. */
unsigned int run_modes(const struct capture_info *a, const struct capture_info *b);

/* Fails if the trace lacks a column. @name is for that message; @info must outlive the run. */
struct run *run_new(const struct capture_info *info, const char *name, unsigned int modes,
		    GError **error);
void run_free(struct run *run);
DEFINE_OWNED(run)

/* @symbol is where the row ended, or NULL. */
void run_add(struct run *run, const struct row *row, const char *symbol);

#endif
