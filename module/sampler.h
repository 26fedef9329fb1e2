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

#include "callers.h"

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

/* While counting. Otherwise the limit is 0. */
static __always_inline u64 pmusamp_quick_limit(const struct pmusamp_sampler *s)
{
	u64 credit;

	if (unlikely(!s->can_be_quick || s->positions->stride != s->governor.stride ||
		     (s->positions->left != -s->counters->last && s->nr_triggers)))
		return 0;
	/* No branch for a latency probe: a switch has to cost what it did in calibration. */
	credit = pmusamp_governor_credit(&s->governor) * !s->latency.wanted;
	return min(s->stream.room, s->stream.head + credit * s->stream.sample_size);
}

/* Any context, NMI included. The last step of leaving. Returns false if a sample is owed. */
static __always_inline bool pmusamp_sampler_try_leave(struct pmusamp_sampler *s, u64 limit)
{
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

/* As pmusamp_quick_read(), for the default events, without a loop. */
static __always_inline void pmusamp_quick_read_four(struct pmusamp_sampler *s, u32 *counts,
						    unsigned int first, u32 *wrong)
{
	if (!first)
		pmusamp_quick_count(&s->counters[0], &counts[0], wrong);
	pmusamp_quick_count(&s->counters[1], &counts[1], wrong);
	pmusamp_quick_count(&s->counters[2], &counts[2], wrong);
	pmusamp_quick_count(&s->counters[3], &counts[3], wrong);
}

/* Reads the counters from @first on, which is 0 or 1. */
static __always_inline void pmusamp_quick_read(struct pmusamp_sampler *s, u32 *counts,
					       unsigned int first, u32 *wrong)
{
	unsigned int i;

	if (likely(s->four_hardware)) {
		pmusamp_quick_read_four(s, counts, first, wrong);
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

/*
 * Reads the counters from @first on into @counts, and writes the callers at the head.
 * The sample has to follow, and a trigger be reloaded only then.
 */
static __always_inline void pmusamp_callers_write(struct pmusamp_sampler *s, struct pt_regs *regs,
						  u32 *counts, unsigned int first)
{
	size_t size;

	pmusamp_quick_read(s, counts, first, NULL);
	size = pmusamp_callers_find(s, regs, pmusamp_stream_next(&s->stream), first);
	s->stream.head += size;
	/* The limit stands for a number of samples, as far as there is room. */
	s->stream.limit = min(s->stream.limit + size, s->stream.room);
}

/* Like pmusamp_quick_finish(), with the @counts that pmusamp_callers_write() has read. */
static __always_inline void pmusamp_callers_finish(struct pmusamp_sampler *s,
						   enum pmusamp_work mode, u64 ticks,
						   struct pmusamp_sample *sample, const u32 *counts,
						   unsigned int first)
{
	unsigned int i;

	s->stream.ticks += ticks;
	s->quick[mode].taken++;
	for (i = first; i < s->nr_counters; i++)
		sample->counts[i] = counts[i];
	pmusamp_stream_commit(&s->stream, s->stream.sample_size);
}

#endif
