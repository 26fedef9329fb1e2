// SPDX-License-Identifier: GPL-2.0
/*
 * The watchdog is off during a capture, so this is all that stands between a
 * short period and a hung machine. A handler can time only a seventh of what
 * its interrupt costs, so each sample is charged the cost that the tool has
 * calibrated. In case that is or becomes wrong, the governor also charges what
 * handlers and the latency probe (latency.c) see.
 */
#include "governor.h"

#define FIRST_BATCH	16
#define LAST_BATCH	256
#define MAX_STRIDE	1048576U
#define MAX_LEAP	64
#define MAX_OUTLIERS	3
#define PATIENCE	8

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
		.latency = cost,
	};
	/* A timer's share is known before it has ticked. */
	while (timer_interval && governor->stride < MAX_STRIDE &&
	       cost * 100 > timer_interval * governor->stride * percent)
		governor->stride *= 2;
}

/* Notes how long a handler took on the full path, and how long after its cause it began. */
void pmusamp_governor_observe(struct pmusamp_governor *governor, u64 handler, u64 delay)
{
	governor->handler[1] = governor->handler[0];
	governor->handler[0] = handler;
	governor->delay[1] = governor->delay[0];
	governor->delay[0] = delay;
	governor->observations++;
}

/*
 * Notes a latency probe's delay. Cold caches, an SMI or a host's scheduler can spoil one,
 * so a change is believed only when it repeats. Returns false to ask for another.
 */
bool pmusamp_governor_note_latency(struct pmusamp_governor *governor, u64 delay)
{
	if (delay <= governor->latency + governor->latency / 8 && delay >= governor->latency / 2) {
		governor->latency = (governor->latency + delay) / 2;
	} else {
		governor->outlier = governor->nr_outliers ? min(delay, governor->outlier) : delay;
		if (++governor->nr_outliers < MAX_OUTLIERS)
			return false;
		governor->latency = governor->outlier;
	}
	governor->nr_outliers = 0;
	return true;
}

/* Called at a steady rate, so that what a storm taught wears off. */
void pmusamp_governor_forget(struct pmusamp_governor *governor)
{
	governor->learnt -= DIV_ROUND_UP(governor->learnt, 8);
	pmusamp_governor_note_calm(governor);
}

/*
 * What the window's interrupts cost, by the dearer account. Being late is what
 * sends a sample to the full path, so that says nothing about the quick ones.
 */
static u64 time_spent(const struct pmusamp_governor *governor)
{
	u64 handler = min(governor->handler[0], governor->handler[1]);
	u64 delay = min(governor->delay[0], governor->delay[1]);

	return max(max3(handler, governor->calibrated, governor->learnt) * governor->interrupts,
		   governor->latency * governor->interrupts +
		   (handler + delay) * governor->observations) + governor->unwound;
}

/*
 * The stride at which the window would have kept to the limit by the calibrated
 * cost, or twice the present one. What was seen may be an accident, so it only doubles.
 */
static u32 longer_stride(const struct pmusamp_governor *governor, u64 elapsed)
{
	u64 spent = min(governor->calibrated * governor->interrupts + governor->unwound, elapsed);
	u32 stride = governor->stride;

	do {
		stride = min(stride * 2, MAX_STRIDE);
		spent /= 2;
		if (!governor->by_timer)
			elapsed -= spent;
	} while (spent * 100 > elapsed * governor->percent && stride < MAX_LEAP * governor->stride);
	return stride;
}

/* @starved says that this CPU's ordinary interrupts are overdue. @least bounds the stride. */
void pmusamp_governor_review(struct pmusamp_governor *governor, u64 now, bool starved, u32 least)
{
	u64 elapsed = now - governor->since;
	u32 stride = governor->stride;
	u64 cost, spent;

	/* Samples that set each other off let nothing else run, whatever they are said to cost. */
	starved |= governor->overruns > governor->interrupts / 2;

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

	spent = time_spent(governor);
	/* Starvation that goes on shows every account to be wrong. */
	if (spent * 100 > elapsed * governor->percent ||
	    (starved && governor->starved % PATIENCE == 0)) {
		stride = longer_stride(governor, elapsed);
	} else if (!starved) {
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

	stride = max(stride, least);
	if (stride != governor->stride || starved)
		governor->batch = FIRST_BATCH;
	else
		governor->batch = min_t(u32, governor->batch * 4, LAST_BATCH);
	governor->stride = stride;
	governor->interrupts = 0;
	governor->observations = 0;
	governor->overruns = 0;
	governor->unwound = 0;
	governor->since = now;
}
