/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The quick path of a context switch. Like a sample's, it does the same each time, so
 * that its cost can be measured and taken off. The sampler is entered, perhaps only quickly.
 *
 * The probe's own events bring a trigger nearer to its overflow, so the first step is to
 * set it back by what the probe costs. An overflow before that is early, and no sample.
 * Its NMI is a stray, which is charged as a sample in the kernel.
 *
 * @usual is a constant. If true, the caller knows that the capture follows threads with the
 * default events, which are four hardware counters and one trigger, and that saves the tests.
 */
#ifndef PMUSAMP_SWITCH_H
#define PMUSAMP_SWITCH_H

#include "sampler.h"
#include "trigger.h"

void pmusamp_switch_set_back_again(struct pmusamp_sampler *s, u32 *count);
void pmusamp_switch_read_again(struct pmusamp_sampler *s, u32 *counts);
void pmusamp_switch_commit_wide(struct pmusamp_sampler *s, struct pmusamp_sample *sample, u8 info);
void pmusamp_switch_disbelieve(struct pmusamp_sampler *s, u32 *counts, unsigned int first);
void pmusamp_switch_count_again(struct pmusamp_sampler *s);

/* The most by which a stray and what is done about it outlast the sample that is charged. */
#define PMUSAMP_STRAY_EXCESS 256

struct pmusamp_reading {
	u64 gain;
	s64 left;		/* to the grid point, with the sampler's work kept out */
	unsigned int strays;	/* all that had come before the read */
};

static __always_inline unsigned int pmusamp_switch_triggers(const struct pmusamp_sampler *s,
							    bool usual)
{
	return usual ? 1 : s->nr_triggers;
}

static __always_inline bool pmusamp_switch_follows(const struct pmusamp_sampler *s, bool usual)
{
	return usual || s->follows_threads;
}

/* The @first time in a switch, this fails if a sample is due or if the gain makes no sense. */
static __always_inline bool pmusamp_switch_read_trigger(struct pmusamp_sampler *s,
							struct pmusamp_reading *reading, bool first)
{
	const struct pmusamp_counter *trigger = s->counters;
	const u32 *costs = s->costs.counts[0];
	u64 value;

	WRITE_ONCE(s->sample_owed, false);
	reading->strays = READ_ONCE(s->strays);
	value = pmusamp_rdpmc(trigger->rdpmc);
	reading->gain = (value - trigger->last) & trigger->mask;
	reading->left = s->positions->left - reading->gain;
	if (first)
		reading->left += costs[PMUSAMP_WORK_SWITCH];
	if (unlikely(reading->strays != s->strays_charged)) {
		u64 cost = costs[PMUSAMP_WORK_KERNEL];

		reading->left += (reading->strays - s->strays_charged) *
				 (cost + min_t(u64, cost / 4, PMUSAMP_STRAY_EXCESS));
	}
	if (first && unlikely(reading->left <= 0 || reading->gain > U32_MAX))
		return false;
	pmusamp_trigger_foresee_pmi(s, 0, value);
	return true;
}

/*
 * Adds the trigger's gain to @count, and sets it back by the probe's cost the @first time,
 * and by that of any strays. A followed thread's is parked instead.
 */
static __always_inline bool pmusamp_switch_set_back(struct pmusamp_sampler *s, u32 *count,
						    bool first, bool usual)
{
	struct pmusamp_reading reading = {};

	if (!pmusamp_switch_read_trigger(s, &reading, first))
		return false;
	/* The reload would wipe out a stray that has come since the read. */
	if (unlikely(reading.strays != READ_ONCE(s->strays)) &&
	    !pmusamp_switch_read_trigger(s, &reading, first))
		return false;
	s->counters->last += reading.gain;
	pmusamp_trigger_load(s, 0,
			     pmusamp_switch_follows(s, usual) ? PMUSAMP_MAX_ARMED : reading.left,
			     s->pmu.least_period);
	s->positions->left = reading.left;
	*count = reading.gain + (first ? 0 : *count);
	if (unlikely(reading.strays != s->strays_charged)) {
		pmusamp_sampler_charge(s, PMUSAMP_WORK_KERNEL, reading.strays - s->strays_charged);
		s->strays_charged = reading.strays;
		if (!READ_ONCE(s->sample_owed))
			WRITE_ONCE(s->owed_ip, 0);
	}
	return true;
}

static __always_inline void pmusamp_switch_read_rest(struct pmusamp_sampler *s, u32 *counts,
						     unsigned int first, bool usual)
{
	u32 wrong = 0;

	if (usual)
		pmusamp_quick_read_four(s, counts, first, &wrong);
	else
		pmusamp_quick_read(s, counts, first, &wrong);
	if (unlikely(wrong))
		pmusamp_switch_disbelieve(s, counts, first);
}

/* Returns false, having changed nothing, if the trigger needs the full path. */
static __always_inline bool pmusamp_switch_read_counters(struct pmusamp_sampler *s, u32 *counts,
							 bool usual)
{
	unsigned int charged = s->strays_charged;

	if (!pmusamp_switch_triggers(s, usual)) {
		pmusamp_switch_read_rest(s, counts, 0, usual);
		return true;
	}
	if (!pmusamp_switch_set_back(s, counts, true, usual))
		return false;
	if (unlikely(READ_ONCE(s->strays) != charged))
		pmusamp_switch_set_back_again(s, counts);
	pmusamp_switch_read_rest(s, counts, 1, usual);
	if (unlikely(READ_ONCE(s->strays) != s->strays_charged))
		pmusamp_switch_read_again(s, counts);
	/* As in pmusamp_trigger_arm(), but last: a stopped trigger would miss a stray. */
	if (s->pmu.stop_to_arm && !pmusamp_switch_follows(s, usual)) {
		pmusamp_trigger_enable(s, 0, false);
		pmusamp_trigger_enable(s, 0, true);
	}
	return true;
}

/* Ends the running thread's row. A whole CPU is counted on; a followed thread is not. */
static __always_inline void pmusamp_switch_out(struct pmusamp_sampler *s,
					       enum pmusamp_reason reason, bool usual)
{
	struct pmusamp_stream *stream = &s->stream;
	struct pmusamp_sample *sample = pmusamp_stream_next(stream);
	u64 ticks;
	u8 info;

	/* Any storm is over, and the sleep that may follow is not its cost. */
	pmusamp_governor_note_calm(&s->governor);
	s->read_at = rdtsc();
	ticks = s->read_at - stream->ticks;
	if (unlikely(ticks >= PMUSAMP_QUICK_TICKS || stream->head >= stream->room ||
		     pmusamp_switch_triggers(s, usual) > 1 ||
		     !pmusamp_switch_read_counters(s, sample->counts, usual))) {
		pmusamp_sampler_enter(s);
		pmusamp_sampler_cut_fully(s, reason);
		return;
	}
	info = reason | (s->positions->stride > 1 ? PMUSAMP_INFO_THROTTLED : 0);
	stream->ticks += ticks;
	s->totals.work[PMUSAMP_WORK_SWITCH]++;
	if (unlikely(s->row.work[PMUSAMP_WORK_KERNEL])) {
		pmusamp_switch_commit_wide(s, sample, info);
	} else {
		sample->header = (struct pmusamp_header){
			PMUSAMP_RECORD_SAMPLE, info, stream->sample_size,
		};
		sample->ticks = ticks;
		sample->ip = 0;
		pmusamp_stream_commit(stream, stream->sample_size);
	}
	if (!pmusamp_switch_follows(s, usual))
		return;
	if (pmusamp_switch_triggers(s, usual))
		*s->thread_positions = *s->positions;
	pmusamp_sampler_stop_counting(s);
}

/* The triggers are far from an overflow. */
static __always_inline void pmusamp_switch_count_from_here(struct pmusamp_sampler *s, bool usual)
{
	unsigned int i;

	s->strays_charged = READ_ONCE(s->strays);
	WRITE_ONCE(s->sample_owed, false);
	WRITE_ONCE(s->owed_ip, 0);
	/* The default events, without loops. */
	if (usual || likely(s->four_hardware && s->nr_triggers == 1)) {
		pmusamp_counter_skip(&s->counters[1]);
		pmusamp_counter_skip(&s->counters[2]);
		pmusamp_counter_skip(&s->counters[3]);
		pmusamp_trigger_arm(s, 0, s->pmu.least_period);
		return;
	}
	for (i = s->nr_triggers; i < s->nr_hardware; i++)
		pmusamp_counter_skip(&s->counters[i]);
	for (; i < s->nr_counters; i++)
		pmusamp_counter_rebase(&s->counters[i], pmusamp_software_read(&s->software, i));
	for (i = 0; i < s->nr_triggers; i++)
		pmusamp_trigger_arm(s, i, s->pmu.least_period);
}

/*
 * Starts counting from here, for the thread whose positions these are, or for the
 * CPU. What the probe did up to here is in no row, however long it took.
 */
static __always_inline void pmusamp_switch_in(struct pmusamp_sampler *s,
					      struct pmusamp_position *thread_positions, bool usual)
{
	unsigned int i;

	s->thread_positions = thread_positions;
	if (usual || (thread_positions && s->nr_triggers)) {
		*s->positions = *thread_positions;
		for (i = 1; unlikely(i < pmusamp_switch_triggers(s, usual)); i++)
			s->positions[i] = thread_positions[i];
	}
	s->counting = true;
	s->stream.context_due = true;
	s->stream.ticks = max(rdtsc(), s->stream.ticks);
	s->counted_ticks -= s->stream.ticks;
	pmusamp_switch_count_from_here(s, usual);
	/* A late PMI among those reads is in only some of the counts, so leave it out of all. */
	if (unlikely(READ_ONCE(s->strays) != s->strays_charged) && !READ_ONCE(s->sample_owed))
		pmusamp_switch_count_again(s);
}

/*
 * As pmusamp_sampler_leave(), once a new thread has been named or none is counted.
 * @with_cgroups is the stream's. A probe that knows it saves the test.
 */
static __always_inline void pmusamp_switch_leave(struct pmusamp_sampler *s, bool with_cgroups)
{
	struct pmusamp_stream *stream = &s->stream;

	if (likely(stream->head < stream->room)) {
		u64 limit = 0;

		if (likely(s->counting)) {
			pmusamp_stream_announce(stream, pmusamp_stream_next(stream),
						s->positions->interval, with_cgroups);
			limit = pmusamp_quick_limit(s);
		}
		if (likely(pmusamp_sampler_try_leave(s, limit)))
			return;
		pmusamp_sampler_enter(s);
	}
	pmusamp_sampler_leave(s);
}

#endif
