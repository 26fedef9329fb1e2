/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's part of a capture: it reads the counters, keeps the triggers on
 * their grids and ends rows. Only that CPU touches it, with interrupts off, and
 * only sampler.c, sampler_control.c, switch.c, callers.c and their inlines write it.
 *
 * The nesting rule. An NMI can land in the scheduler's probes, the timers, the
 * latency probe and the calls that start and stop. So those work between
 * pmusamp_sampler_enter() and pmusamp_sampler_leave(), and an NMI that finds the
 * sampler entered only acknowledges the interrupt and leaves a note. The trigger
 * counts on past zero, so nothing is lost; the sample is taken on the way out.
 */
#ifndef PMUSAMP_SAMPLER_H
#define PMUSAMP_SAMPLER_H

#include <linux/sched.h>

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
	bool follows_threads;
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

/* This CPU's sampler, while its counters run. */
DECLARE_PER_CPU(struct pmusamp_sampler *, pmusamp_sampler);

/* sampler_control.c. The first four are from any CPU, when this one is stopped. */
void pmusamp_sampler_init(struct pmusamp_sampler *s, unsigned int cpu,
			  const struct pmusamp_config *config, struct pmusamp_buffer *buffer,
			  bool follows_threads);
void pmusamp_sampler_keep_costs(struct pmusamp_sampler *s, const struct pmusamp_costs *costs);
void pmusamp_sampler_finish(struct pmusamp_sampler *s);
void pmusamp_sampler_uninit(struct pmusamp_sampler *s);

void pmusamp_sampler_start(struct pmusamp_sampler *s, const struct pmusamp_pmu *pmu,
			   const struct pmusamp_layout *layout, u64 epoch, bool kernel_ips);
void pmusamp_sampler_stop(struct pmusamp_sampler *s, enum pmusamp_reason reason, bool read);
struct pmusamp_sampler *pmusamp_sampler_detach(void);
void pmusamp_sampler_set_costs(struct pmusamp_sampler *s, const struct pmusamp_costs *costs);

/* For the periodic check. */
int pmusamp_sampler_verify(const struct pmusamp_sampler *s, struct pmusamp_cause *cause);
void pmusamp_sampler_expect_check(struct pmusamp_sampler *s, unsigned int ms);
void pmusamp_sampler_review(struct pmusamp_sampler *s);
void pmusamp_sampler_sync_clock(struct pmusamp_sampler *s);

/* sampler.c. */
void pmusamp_position_init(struct pmusamp_position *position, const struct pmusamp_event *event);

/* Any context, NMI included. The first comes before any of the others. */
void pmusamp_sampler_enter(struct pmusamp_sampler *s);
void pmusamp_sampler_leave(struct pmusamp_sampler *s);
void pmusamp_sampler_govern(struct pmusamp_sampler *s, bool now);
u64 pmusamp_sampler_poll(struct pmusamp_sampler *s, struct pt_regs *regs);
void pmusamp_sampler_tick(struct pmusamp_sampler *s, struct pt_regs *regs);
void pmusamp_sampler_park(struct pmusamp_sampler *s);
void pmusamp_sampler_cut_fully(struct pmusamp_sampler *s, enum pmusamp_reason reason);
void pmusamp_sampler_end(struct pmusamp_sampler *s, enum pmusamp_reason reason, bool read);
void pmusamp_sampler_sum_counts(struct pmusamp_sampler *s);
void pmusamp_sampler_tune(struct pmusamp_sampler *s);
void pmusamp_sampler_probe_latency(struct pmusamp_sampler *s, const struct pt_regs *regs);

/* NMI context, whether the sampler is entered or not. */
void pmusamp_sampler_note_stray(struct pmusamp_sampler *s);
void pmusamp_sampler_defer(struct pmusamp_sampler *s, const struct pt_regs *regs);
u64 pmusamp_sampler_last_overflow(const struct pmusamp_sampler *s);

static __always_inline u64 pmusamp_quick_taken(const struct pmusamp_sampler *s)
{
	return s->quick[PMUSAMP_WORK_USER].taken + s->quick[PMUSAMP_WORK_KERNEL].taken;
}

/*
 * Any context, NMI included. This is enough for switch.h and for leaving: it brings the
 * position up to date, but not the totals or the stream. It does the same with no samples,
 * so that a switch's cost does not depend on what came before it.
 */
static __always_inline void pmusamp_sampler_enter_quickly(struct pmusamp_sampler *s)
{
	u64 taken, points;

	/* In this order, or an NMI in between would raise the limit again. */
	WRITE_ONCE(s->entered, true);
	WRITE_ONCE(s->stream.limit, 0);
	barrier();
	taken = pmusamp_quick_taken(s) - s->advanced;
	points = taken * s->governor.stride;
	WRITE_ONCE(s->reloaded_at, taken ? s->stream.ticks : s->reloaded_at);
	barrier();
	s->advanced += taken;
	s->governor.interrupts += taken;
	s->stream.context.interval += points;
	s->positions->interval += points;
	/* With no trigger, this means nothing. */
	s->positions->left = taken ? -s->counters->last : s->positions->left;
}

static __always_inline u64 pmusamp_quick_limit(const struct pmusamp_sampler *s)
{
	u64 credit;

	if (!s->counting || !s->can_be_quick || s->positions->stride != s->governor.stride ||
	    (s->nr_triggers && s->positions->left != -s->counters->last))
		return 0;
	/* No branch for a latency probe: a switch has to cost what it did in calibration. */
	credit = pmusamp_governor_credit(&s->governor) * !s->latency.wanted;
	return min(s->stream.room, s->stream.head + credit * s->stream.sample_size);
}

/* Any context, NMI included. The last step of leaving. Returns false if a sample is owed. */
static __always_inline bool pmusamp_sampler_try_leave(struct pmusamp_sampler *s)
{
	u64 limit = pmusamp_quick_limit(s);

	barrier();
	WRITE_ONCE(s->stream.limit, limit);
	WRITE_ONCE(s->entered, false);
	/* Looked at last: from here on, an NMI takes its own sample. */
	return !READ_ONCE(s->sample_owed);
}

/* Any context, NMI included, once entered. */
static inline u64 pmusamp_sampler_interrupts(const struct pmusamp_sampler *s)
{
	return s->totals.work[PMUSAMP_WORK_USER] + s->totals.work[PMUSAMP_WORK_KERNEL];
}

/* Any context, NMI included, once entered. */
static inline void pmusamp_sampler_charge(struct pmusamp_sampler *s, enum pmusamp_work work,
					  unsigned int count)
{
	s->row.work[work] += count;
	s->totals.work[work] += count;
	if (work != PMUSAMP_WORK_SWITCH)
		s->governor.interrupts += count;
}

/* Once entered. */
static inline void pmusamp_sampler_stop_counting(struct pmusamp_sampler *s)
{
	s->counting = false;
	s->counted_ticks += rdtsc();
}

/* Any context, NMI included, once entered. The sample is taken on leaving. */
static inline void pmusamp_sampler_owe_sample(struct pmusamp_sampler *s)
{
	WRITE_ONCE(s->sample_owed, true);
}

/* NMI context. This NMI, which may be a foreign one, has found a trigger overflowed. */
static inline void pmusamp_sampler_note_overflow(struct pmusamp_sampler *s, u64 ticks)
{
	WRITE_ONCE(s->found_at, ticks);
}

/* Once entered. The timer's next tick is grid point @interval. */
static inline void pmusamp_sampler_set_interval(struct pmusamp_sampler *s, u64 interval)
{
	s->positions->interval = interval;
	s->positions->stride = s->governor.stride;
}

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

/*
 * The quick path, NMI context: the usual sample, for the PMI and the timer. It
 * is inlined once for each mode, so @mode is a constant. Whatever is unusual,
 * from a full ring to an entered sampler, has lowered the stream's limit and so
 * takes the full path.
 */
static __always_inline bool pmusamp_quick_is_open(const struct pmusamp_sampler *s,
						  enum pmusamp_work mode, u64 ticks)
{
	return ticks < PMUSAMP_QUICK_TICKS && s->stream.head < s->stream.limit &&
	       (mode == PMUSAMP_WORK_USER || !(current->flags & PF_VCPU));
}

/* NMI context. After the switch probe, rows are the new thread's while current is the old one. */
static __always_inline struct pmusamp_entry pmusamp_sampler_entry(const struct pmusamp_sampler *s,
								  const struct pt_regs *regs)
{
	return pmusamp_entry_find(regs, (s->task == current) | s->no_switches);
}

/* Writes why the CPU was in the kernel. The reader sees it along with the sample that follows. */
static __always_inline void pmusamp_quick_entry(struct pmusamp_sampler *s, enum pmusamp_work mode,
						const struct pt_regs *regs)
{
	struct pmusamp_stream *stream = &s->stream;

	if (mode == PMUSAMP_WORK_USER || !s->entry_size)
		return;
	*(struct pmusamp_entry *)pmusamp_stream_next(stream) = pmusamp_sampler_entry(s, regs);
	stream->head += sizeof(struct pmusamp_entry);
	/* The limit stands for a number of samples, as far as there is room. */
	stream->limit = min_t(u64, stream->limit + sizeof(struct pmusamp_entry), stream->room);
}

/* If no sample follows after all. The full path must then be taken. */
static __always_inline void pmusamp_quick_drop_entry(struct pmusamp_sampler *s,
						     enum pmusamp_work mode)
{
	if (mode == PMUSAMP_WORK_KERNEL)
		s->stream.head -= s->entry_size;
}

/* Starts the record of a row that is @ticks long. The reader does not see it yet. */
static __always_inline struct pmusamp_sample *
pmusamp_quick_begin(struct pmusamp_sampler *s, enum pmusamp_work mode, u64 ticks, u64 ip)
{
	struct pmusamp_sample *sample = pmusamp_stream_next(&s->stream);

	sample->header = s->quick[mode].header;
	sample->ticks = ticks;
	sample->ip = mode == PMUSAMP_WORK_USER ? ip : ip & s->kernel_ip_mask;
	return sample;
}

/* Takes the trigger's count, which has passed zero by @overshoot, and sets it back by a step. */
static __always_inline void pmusamp_quick_reload(struct pmusamp_sampler *s, enum pmusamp_work mode,
						 u64 overshoot, struct pmusamp_sample *sample)
{
	struct pmusamp_counter *trigger = s->counters;
	u64 next;

	sample->counts[0] = overshoot - trigger->last;
	next = overshoot - s->quick[mode].step;
	trigger->last = next;
	pmusamp_counter_reload(trigger, next);
}

/* The row is too short for any counter to gain 2^32, so the low halves will do. */
static __always_inline void pmusamp_quick_add(struct pmusamp_counter *counter, u32 value,
					      u32 *count)
{
	u32 delta = value - (u32)counter->last;

	*count = delta;
	/* So that the sum is made in memory, in one instruction. */
	barrier();
	counter->last += delta;
}

/* If there is @wrong, it gains bits where the high half is not as expected. */
static __always_inline void pmusamp_quick_count(struct pmusamp_counter *counter, u32 *count,
						u32 *wrong)
{
	u32 high;

	pmusamp_quick_add(counter, pmusamp_rdpmc_halves(counter->rdpmc, &high), count);
	if (!wrong)
		return;
	barrier();
	*wrong |= (high ^ upper_32_bits(counter->last)) & upper_32_bits(counter->mask);
}

/* Reads the counters from @first on, which is 0 or 1. */
static __always_inline void pmusamp_quick_read(struct pmusamp_sampler *s, u32 *counts,
					       unsigned int first, u32 *wrong)
{
	unsigned int i;

	/* The default events, without a loop. */
	if (likely(s->four_hardware)) {
		if (!first)
			pmusamp_quick_count(&s->counters[0], &counts[0], wrong);
		pmusamp_quick_count(&s->counters[1], &counts[1], wrong);
		pmusamp_quick_count(&s->counters[2], &counts[2], wrong);
		pmusamp_quick_count(&s->counters[3], &counts[3], wrong);
	} else {
		for (i = first; i < s->nr_hardware; i++)
			pmusamp_quick_count(&s->counters[i], &counts[i], wrong);
		for (; i < s->nr_counters; i++)
			pmusamp_quick_add(&s->counters[i], pmusamp_software_read(&s->software, i),
					  &counts[i]);
	}
}

/* Reads the counters from @first on, and hands the sample to the reader. */
static __always_inline void pmusamp_quick_finish(struct pmusamp_sampler *s, enum pmusamp_work mode,
						 u64 ticks, struct pmusamp_sample *sample,
						 unsigned int first)
{
	s->stream.ticks += ticks;
	s->quick[mode].taken++;
	pmusamp_quick_read(s, sample->counts, first, NULL);
	pmusamp_stream_commit(&s->stream, s->stream.sample_size);
}

#endif
