/* SPDX-License-Identifier: GPL-2.0 */
/* Sums each region's rows and calls. */
#ifndef PMUSAMP_VIEWS_STAT_REGIONS_H
#define PMUSAMP_VIEWS_STAT_REGIONS_H

#include "rows/rows.h"
#include "views/stat/result.h"

struct region_sum {
	const char *region;
	u32 tid;		/* PMUSAMP_NO_ID for all threads */
	u64 calls;
	struct row all;		/* with the regions inside it; its length is that of the calls */
	struct row self;
	GArray *spreads;	/* of struct stat_spread */
};

struct region_sums;

/* It hears of calls from @rows, and of the rows themselves from the caller. */
struct region_sums *region_sums_new(struct rows *rows, bool by_thread);
void region_sums_free(struct region_sums *sums);
DEFINE_OWNED(region_sums)

void region_sums_add(struct region_sums *sums, const struct row *row);

/* Of struct region_sum, by name and then by thread. The caller frees the array. */
GPtrArray *region_sums_list(const struct region_sums *sums);

#endif
