/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Restarts triggers that have stopped, where the kernel does not. There are three cases:
 *
 * - It restarts a throttled trigger at the CPU's next tick, but an idle CPU has no ticks.
 * - The tick of Linux 6.12 looks only at the leaders of groups.
 * - A sample at a context switch reads the trigger's counter too. If that overflows inside
 *   x86_perf_event_update(), the kernel misses a sample, takes the next a whole period late,
 *   and makes up for it with a period of a few cycles. That one ends before the handler has
 *   unmasked the interrupt, so no other ever comes.
 */
#ifndef PMUSAMP_CAPTURE_PERF_RESTART_H
#define PMUSAMP_CAPTURE_PERF_RESTART_H

#include "capture/perf/sets.h"

struct restart_timer {
	int fd;
	u64 usual_ns;		/* the interval while nothing has stopped; 0 for none */
	u64 interval_ns;	/* as it is armed now */
	u64 stopped_ns;		/* when a trigger that may need us last stopped */
	/* As of the last call. */
	u64 checked_ns;
	u64 nr_switches;
};

/* The timer makes the epoll of @sets readable. Call the second even if the first fails. */
bool restart_timer_init(struct restart_timer *timer, const struct event_sets *sets, GError **error);
void restart_timer_uninit(struct restart_timer *timer);

/* Call it at every wake-up, once the records up to @now are decoded. */
void restart_overdue(struct restart_timer *timer, const struct event_sets *sets, u64 now);

#endif
