/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps sampling to a share of its CPU, by taking only every so many grid
 * points. All times are TSC ticks, and all of this can run in NMI context.
 */
#ifndef PMUSAMP_GOVERNOR_H
#define PMUSAMP_GOVERNOR_H

#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>
#include <asm/tsc.h>

struct pmusamp_governor {
	u32 stride;		/* grid points for each sample; over 1 is throttled */
	u32 percent;
	bool by_timer;
	u32 starved;		/* reviews in a row that found it so */

	/* The window since the last review. */
	u32 batch;		/* review again after this many interrupts */
	u64 interrupts;
	u64 observations;	/* those of them that were timed */
	u64 overruns;		/* those that overflowed twice more, since other code last ran */
	u64 unwound;		/* the time that it took to find callers */
	u64 since;

	/* What a sample costs. Of a pair, the lesser counts, as one may be an accident. */
	u64 calibrated;
	u64 handler[2];
	u64 delay[2];		/* from the cause to the handler */
	u64 latency;		/* an interrupt's entry and return alone */
	u64 learnt;

	/* Latency probes in a row that were far from @latency, and the shortest of them. */
	u32 nr_outliers;
	u64 outlier;
};

void pmusamp_governor_init(struct pmusamp_governor *governor, u32 percent, u64 cost,
			   u64 timer_interval, u64 now);
void pmusamp_governor_observe(struct pmusamp_governor *governor, u64 handler, u64 delay);
bool pmusamp_governor_note_latency(struct pmusamp_governor *governor, u64 delay);
void pmusamp_governor_review(struct pmusamp_governor *governor, u64 now, bool starved, u32 least);
void pmusamp_governor_forget(struct pmusamp_governor *governor);

/* The governor tells no times apart that are over a second. */
static inline u64 pmusamp_governor_ticks(u64 ns)
{
	return div_u64(min_t(u64, ns, NSEC_PER_SEC) * tsc_khz, NSEC_PER_MSEC);
}

static inline void pmusamp_governor_set_cost(struct pmusamp_governor *governor, u64 cost)
{
	governor->calibrated = cost;
}

/* This comes on top of a sample's cost, and is to be left out of what is observed. */
static inline void pmusamp_governor_note_unwind(struct pmusamp_governor *governor, u64 ticks)
{
	governor->unwound += ticks;
}

/* A sample set off the next, so nothing else has run between them. */
static inline void pmusamp_governor_note_overrun(struct pmusamp_governor *governor)
{
	governor->overruns++;
}

/* Other code has run, so the overruns until now are no storm that goes on. */
static inline void pmusamp_governor_note_calm(struct pmusamp_governor *governor)
{
	governor->overruns = 0;
}

/* How many more interrupts may come before the next review. */
static inline u64 pmusamp_governor_credit(const struct pmusamp_governor *governor)
{
	return governor->batch - min_t(u64, governor->interrupts, governor->batch);
}

#endif
