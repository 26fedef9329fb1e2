/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's limit on the rate of samples, and the periods that stay under it. */
#ifndef PMUSAMP_CAPTURE_PERF_RATE_H
#define PMUSAMP_CAPTURE_PERF_RATE_H

#include "util/base.h"

struct rate_limit {
	u64 max_rate;		/* kernel.perf_event_max_sample_rate, in samples a second */
	u64 clock_hz;		/* of the fastest CPU */
	u64 tick_ns;		/* the kernel applies the limit to each scheduler tick */
	/* The shortest that a busy CPU keeps up without being throttled. */
	u64 min_period_cycles;
	u64 min_interval_ns;
};

/* The limit as it is now. The kernel lowers it by itself when samples take long. */
struct rate_limit perf_rate_limit(void);

/* What follows from a limit, a clock and a tick, none of which may be 0. */
struct rate_limit rate_limit_from(u64 max_rate, u64 clock_hz, u64 tick_ns);

/* The period @wanted if it is safely above @shortest, and else a round one that is. */
u64 rate_safe_period(u64 wanted, u64 shortest);

/* Whether all of a group's counters stop while one of its events is throttled. */
bool rate_throttles_groups(void);

#endif
