/* SPDX-License-Identifier: GPL-2.0 */
/* What a sampler holds, and its counters. sampler.h says who may touch it, and when. */
#ifndef PMUSAMP_SAMPLER_STATE_H
#define PMUSAMP_SAMPLER_STATE_H

#include "backlog.h"
#include "entry.h"
#include "latency.h"
#include "pmu.h"
#include "software.h"
#include "stream.h"

/* No event counts more than 2^this times in a TSC tick. A longer row takes the full path. */
#define PMUSAMP_MAX_RATE_BITS	10
#define PMUSAMP_QUICK_TICKS	BIT(32 - PMUSAMP_MAX_RATE_BITS)

struct pmusamp_counter {
	u64 last;		/* as last read or loaded; bits beyond @mask mean nothing */
	u64 base;		/* @last less this is all that the rows hold */
	u64 mask;
	u32 rdpmc;
	u32 msr;
};

/* Where a thread or a CPU stands on a trigger's grid, or a CPU on the timer's. */
struct pmusamp_position {
	s64 left;		/* raw counts to go, when the counter was at @last */
	u64 interval;		/* the number of the grid point ahead */
	u32 stride;		/* the governor's, when that point was picked */
};

/* All that the quick path needs to know that depends on the interrupted mode. */
struct pmusamp_quick {
	u64 step;		/* the period and a sample's cost; or the timer's, in ns */
	u64 latest;		/* the greatest overshoot that leaves room to arm */
	struct pmusamp_header header;
	u64 taken;		/* since the sampler was last entered fully */
};

/* regions.c's own. */
struct pmusamp_markers {
	u64 taken;
	u64 shared;
	u64 delayed;
	u64 lost;
	bool stalled;		/* a marker waited in vain, and none has found room since */
};

struct pmusamp_sampler {
	struct pmusamp_quick quick[2];	/* by PMUSAMP_WORK_USER and _KERNEL */
	u64 timer_step;			/* in TSC ticks */
	u64 kernel_ip_mask;		/* 0 under lockdown */
	u64 entry_size;			/* of the record before a kernel sample, or 0 */
	bool no_switches;
	bool four_hardware;		/* and no software events: the default */
	unsigned int nr_counters;
	unsigned int nr_hardware;
	unsigned int nr_triggers;
	struct pmusamp_counter counters[PMUSAMP_MAX_COUNTERS];
	struct pmusamp_position positions[PMUSAMP_MAX_TRIGGERS];
	struct pmusamp_stream stream;
	struct pmusamp_pmu pmu;
	struct pmusamp_software software;
	u64 advanced;			/* the quick samples that the position has moved on by */

	/* The nesting rule's state. */
	bool entered;
	bool sample_owed;
	bool pmi_came;			/* for the overflow that has yet to be reloaded */
	u64 owed_ip;
	struct pmusamp_entry owed_entry;	/* goes with @owed_ip */
	unsigned int strays;		/* NMIs that took no sample; only NMIs write it */
	unsigned int strays_charged;

	/* When an overflow was last dealt with, perhaps ahead of its PMI. */
	u64 found_at;			/* by an NMI on the full path; only NMIs write it */
	u64 reloaded_at;		/* by any other code */

	/* What each trigger gains in the kernel: in one access, and between a read and a reload. */
	u32 access_counts[PMUSAMP_MAX_TRIGGERS];
	u32 reload_counts[PMUSAMP_MAX_TRIGGERS];

	bool counting;			/* the running thread is one that we count */
	bool follows_threads;		/* chosen ones, or a cgroup's: not all are counted */
	bool can_be_quick;
	bool row_begun;			/* @row holds counts or work */
	const struct task_struct *task;	/* whose rows these are; compared, never followed */
	struct pmusamp_position *thread_positions;
	struct pmusamp_span row;
	struct pmusamp_totals totals;		/* its counts are summed only when needed */
	struct pmusamp_totals before_scratch;
	struct pmusamp_governor governor;
	struct pmusamp_backlog backlog;
	struct pmusamp_latency latency;
	struct pmusamp_markers markers;
	u64 read_at;			/* when the full path last read the counters */
	u64 counted_ticks;		/* while counting goes on, less the time that it began */
	u64 missed;
	u64 late;
	u64 callers_ticks;
	u64 callers_bytes;		/* since the governor's last review */
	u32 overwritten;		/* a counter's MSR, once its value made no sense */

	const struct pmusamp_config *config;
	const struct pmusamp_layout *layout;
	const struct pmusamp_event *events;
	struct pmusamp_costs costs;	/* the layout's, until the client sets others */
	u64 epoch;
	u64 interval_ns;
	u64 starved_at;			/* the periodic check is long overdue by this tick */
	struct pmusamp_enable enables[PMUSAMP_MAX_TRIGGERS];
	u64 chain[PMUSAMP_MAX_CHAIN_SIZE / sizeof(u64)];	/* for the full path */
};

/* NMI context. Triggers are loaded negative, so this needs no status register. */
static __always_inline bool pmusamp_counter_overflowed(const struct pmusamp_counter *counter,
						       u64 value)
{
	return (value & counter->mask) <= counter->mask >> 1;
}

/* NMI context. @value is from -2^31 to -1, so all of the counter's upper bits are set. */
static __always_inline void pmusamp_counter_reload(const struct pmusamp_counter *counter, u64 value)
{
	pmusamp_wrmsr(counter->msr, value, upper_32_bits(counter->mask));
}

/* Any context, NMI included. Counts on from @value, with nothing added to the rows. */
static __always_inline void pmusamp_counter_rebase(struct pmusamp_counter *counter, u64 value)
{
	u64 gap = value - counter->last;

	/* So that the sums are made in memory, in one instruction each. */
	barrier();
	counter->base += gap;
	counter->last += gap;
}

/* Likewise, from the value that a hardware counter has now. */
static __always_inline void pmusamp_counter_skip(struct pmusamp_counter *counter)
{
	pmusamp_counter_rebase(counter, pmusamp_rdpmc(counter->rdpmc));
}

#endif
