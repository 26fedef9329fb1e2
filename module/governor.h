/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps sampling to a share of its CPU, by taking only every so many grid
 * points. All times are TSC ticks, and all of this can run in NMI context.
 */
#ifndef PMUSAMP_GOVERNOR_H
#define PMUSAMP_GOVERNOR_H

#include <linux/types.h>

struct pmusamp_governor {
	u32 stride;		/* grid points for each sample; over 1 is throttled */
	u32 percent;
	bool by_timer;
	u32 starved;		/* reviews in a row that found it so */

	/* The window since the last review. */
	u32 batch;		/* review again after this many interrupts */
	u64 interrupts;
	u64 since;

	/* A sample's cost is the greatest of these. */
	u64 calibrated;
	u64 observed[2];	/* the lesser of them, as one may be an accident */
	u64 learnt;
};

void pmusamp_governor_init(struct pmusamp_governor *governor, u32 percent, u64 cost,
			   u64 timer_interval, u64 now);
void pmusamp_governor_observe(struct pmusamp_governor *governor, u64 cost);
void pmusamp_governor_review(struct pmusamp_governor *governor, u64 now, bool starved);
void pmusamp_governor_forget(struct pmusamp_governor *governor);

/* How many more interrupts may come before the next review. */
static inline u64 pmusamp_governor_credit(const struct pmusamp_governor *governor)
{
	return governor->interrupts < governor->batch ? governor->batch - governor->interrupts : 0;
}

#endif
