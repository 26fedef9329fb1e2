/* SPDX-License-Identifier: GPL-2.0 */
/* One side of a diff: a trace's cycles and symbols, along its user instructions. */
#ifndef PMUSAMP_ANALYSIS_RUN_H
#define PMUSAMP_ANALYSIS_RUN_H

#include "analysis/buckets.h"
#include "rows/filter.h"
#include "rows/term.h"

#define RUN_BUCKETS	2048
#define RUN_SYMBOLS	16	/* in a bucket */

struct symbol_cycles {
	const char *symbol;	/* interned */
	double cycles;		/* the symbol had at least these */
	double rank;		/* and at most these */
};

struct run_bucket {
	double cycles;
	unsigned int flags;	/* of any of its rows */
	struct symbol_cycles symbols[RUN_SYMBOLS];
};

struct run {
	const struct capture_info *info;
	const char *name;	/* of its trace */
	struct term instructions;
	struct term cycles;
	unsigned int modes;	/* of @cycles */
	struct buckets buckets;
	u64 total_instructions;
	u64 last_start;		/* what that was before the last row */
	u64 total_cycles;
	struct row sum;
	u64 start_ns;
	u64 end_ns;
	GArray *warnings;	/* of its rows, once run_read() is done */
};

/* The modes whose cycles both traces have: both, or else user mode. */
unsigned int run_modes(const struct capture_info *a, const struct capture_info *b);

/* Fails if the trace lacks a column. @info and @name must outlive the run. */
struct run *run_new(const struct capture_info *info, const char *name, unsigned int modes,
		    GError **error);
void run_free(struct run *run);
DEFINE_OWNED(run)

void run_add(struct run *run, const struct row *row);

/* Gives @cycles to a function, at the place of the last row. */
void run_charge(struct run *run, const char *symbol, u64 cycles);

/* Adds the rows of @feed that pass @filter. */
bool run_read(struct run *run, struct feed *feed, const struct filter *filter, bool raw, GError **error);

#endif
