/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the pebs source has beyond the perf source. The CPU writes each sample, with the group's
 * counts, to a buffer of its own. The kernel drains that into the ring much later: at a context
 * switch, when the group is read, or in an NMI once it is full. So these samples have a ring to
 * themselves, and a count that is read in any other way while the group runs is stale.
 */
#ifndef PMUSAMP_CAPTURE_PERF_PEBS_H
#define PMUSAMP_CAPTURE_PERF_PEBS_H

#include "capture/perf/group.h"
#include "capture/perf/setup.h"

/* As precise_ip. With less, each record would hold the registers too. */
#define PEBS_PRECISION 2

/* Fails unless PEBS can serve the plan here with no interrupt for each sample. */
bool pebs_check(struct setup *setup, GError **error);

/* Adds the timer that has the buffer drained before it fills, if the trigger's rate can be foreseen. */
void pebs_add_timer(const struct setup *setup, struct group_spec *spec);

/* PEBS stamps its samples with perf's own clock, so all events that go with them must take that. */
void pebs_use_perf_clock(struct group_spec *spec);

/* What to add to a time on perf's clock for one on CLOCK_MONOTONIC. The two drift apart slowly. */
u64 pebs_clock_offset(const struct perf_ring *ring);

/* The PMU's interrupts so far, whoever they were for: a u32 for each CPU. NULL if it is not known. */
GArray *pebs_read_interrupts(void);

/* Says what draining took, and warns if the kernel has gone back to an interrupt for each sample. */
void pebs_explain_interrupts(const struct setup *setup, const GArray *at_start, u64 by_timer,
			     struct outcome *outcome, struct notices *notices);

#endif
