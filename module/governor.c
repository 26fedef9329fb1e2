// SPDX-License-Identifier: GPL-2.0
/*
 * The watchdog is off during a capture, so this is all that stands between a
 * short period and a hung machine. A handler can time only a seventh of what
 * its interrupt costs, so each sample is charged the cost that the tool has
 * calibrated. In case that is wrong, the governor also charges what it sees.
 */
#include <linux/math64.h>
#include <linux/minmax.h>

#include "governor.h"

#define FIRST_BATCH	16
#define LAST_BATCH	256
#define MAX_STRIDE	1048576U

void pmusamp_governor_init(struct pmusamp_governor *governor, u32 percent, u64 cost,
			   u64 timer_interval, u64 now)
{
	*governor = (struct pmusamp_governor){
		.stride = 1,
		.percent = percent,
		.by_timer = timer_interval,
		.batch = FIRST_BATCH,
		.since = now,
		.calibrated = cost,
	};
	/* A timer's share is known before it has ticked. */
	while (timer_interval && governor->stride < MAX_STRIDE &&
	       cost * 100 > timer_interval * governor->stride * percent)
		governor->stride *= 2;
}

/* Notes a lower bound on what one sample cost. */
void pmusamp_governor_observe(struct pmusamp_governor *governor, u64 cost)
{
	governor->observed[1] = governor->observed[0];
	governor->observed[0] = cost;
}

/* Called at a steady rate, so that what a storm taught wears off. */
void pmusamp_governor_forget(struct pmusamp_governor *governor)
{
	governor->learnt -= DIV_ROUND_UP(governor->learnt, 8);
}

/* @starved says that this CPU's ordinary interrupts are long overdue. */
void pmusamp_governor_review(struct pmusamp_governor *governor, u64 now, bool starved)
{
	u64 elapsed = now - governor->since;
	u32 stride = governor->stride;
	u64 cost, spent;

	/*
	 * If nothing else ran in a whole window, its length is what its samples
	 * cost. That figure does not grow with the stride, unless the cause is
	 * just other code that keeps interrupts off; so later ones can only lower it.
	 */
	governor->starved = starved ? governor->starved + 1 : 0;
	if (governor->starved >= 2 && governor->interrupts) {
		cost = div64_u64(elapsed, governor->interrupts);
		governor->learnt = governor->starved == 2 ? cost : min(cost, governor->learnt);
	}

	cost = min(governor->observed[0], governor->observed[1]);
	cost = max3(cost, governor->calibrated, governor->learnt);
	spent = cost * governor->interrupts;
	if (spent * 100 > elapsed * governor->percent) {
		stride = min(stride * 2, MAX_STRIDE);
	} else {
		/* Halve the stride while that would stay a tenth under the limit. */
		while (stride > 1) {
			if (!governor->by_timer)
				elapsed += spent;
			spent *= 2;
			if (spent * 110 > elapsed * governor->percent)
				break;
			stride /= 2;
		}
	}

	if (stride != governor->stride || starved)
		governor->batch = FIRST_BATCH;
	else
		governor->batch = min_t(u32, governor->batch * 4, LAST_BATCH);
	governor->stride = stride;
	governor->interrupts = 0;
	governor->since = now;
}
