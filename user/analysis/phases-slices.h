/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reduces any number of rows to some thousands of slices of time, each with its
 * counts and its code. A slice holds whole rows: those that end in it.
 */
#ifndef PMUSAMP_ANALYSIS_PHASES_SLICES_H
#define PMUSAMP_ANALYSIS_PHASES_SLICES_H

#include "analysis/charge.h"

/* A function, all of a file's code that has no name, or a range of addresses in such code. */
struct site {
	struct symbol symbol;	/* its strings are NULL for a range */
	u64 hash;		/* the same in every run of the tool */
};

struct hit {
	u32 site;
	u32 samples;
	float count;		/* what was charged to it, of the first event */
};

struct slice {
	u64 start_ns;		/* nothing ran between the slice before and this */
	u64 end_ns;
	u64 active_ns;		/* for how long anything ran */
	u64 busy_ns;		/* the sum of its rows' lengths */
	unsigned int flags;	/* of any row */
	struct counts *counts;
	unsigned int nr_hits;
	struct hit *hits;
	float slack;		/* the coldest functions are left out, so a count may be short by this */
};

struct slices {
	struct profile_events events;
	GArray *list;		/* of struct slice */
	GArray *sites;		/* of struct site */
	u64 active_ns;
	u64 samples;

	struct symbols *symbols;
	struct charger *charger;
	GHashTable *site_ids;	/* by struct symbol */
	GArray *sums;		/* of struct hit, by site: the hits of the slice being made */
	GArray *touched;	/* of u32: the sites in @sums that are not empty */
	struct slice *open;	/* the last in @list */
	u64 size_ns;		/* of active time, at which a slice is full */
	unsigned int limit;	/* on the length of @list, at which neighbours merge */
	u64 gap_end_ns;		/* no slice has a gap before it that ends later */
};

struct slices *slices_new(const struct capture_info *info, struct symbols *symbols);
void slices_free(struct slices *slices);

void slices_add(struct slices *slices, const struct row *row);

/* Call it once, after the last row. */
void slices_finish(struct slices *slices);

static inline struct slice *slices_at(const struct slices *slices, unsigned int index)
{
	return &g_array_index(slices->list, struct slice, index);
}

/* Whether nothing ran before this slice for long enough to make a phase. */
bool slices_idle_before(const struct slices *slices, unsigned int index);

/* One slice in place of those from @first to before @end, with all their hits. */
struct slice slices_sum(struct slices *slices, unsigned int first, unsigned int end);
void slice_uninit(struct slice *slice);

/* Puts the hits in order, the highest count first. */
void slice_rank(struct slice *slice);

#endif
