/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling by a pinned hrtimer, on one grid for all CPUs. */
#ifndef PMUSAMP_TIMER_H
#define PMUSAMP_TIMER_H

#include "sampler.h"

/* Hard, or PREEMPT_RT would run the callbacks in a thread. */
#define PMUSAMP_TIMER_MODE HRTIMER_MODE_ABS_PINNED_HARD

void pmusamp_timer_prepare(bool callers);

/* On the sampler's CPU, with interrupts off. The first is only for one that samples by timer. */
void pmusamp_timer_start(struct pmusamp_sampler *s);
void pmusamp_timer_stop(void);

#endif
