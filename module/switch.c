// SPDX-License-Identifier: GPL-2.0
/*
 * The quick path of a context switch. Like a sample's, it does the same each time, so
 * that its cost can be measured and taken off.
 *
 * The probe's own events bring a trigger nearer to its overflow, so the first step is to
 * set it back by what the probe costs. An overflow before that is early, and no sample.
 * Its NMI is a stray, which is charged as a sample in the kernel.
 */
#include "switch.h"
#include "trigger.h"

/* A stray and the second reload that follows it read a counter this many times. */
#define STRAY_READS 3

/* Also returns the strays that came before the read. */
static __always_inline u64 read_trigger(struct pmusamp_sampler *s, unsigned int *strays)
{
	WRITE_ONCE(s->sample_owed, false);
	*strays = READ_ONCE(s->strays);
	return pmusamp_rdpmc(s->counters->rdpmc);
}

/*
 * Adds the trigger's gain to @count, and sets it back by the probe's cost the @first time,
 * and by that of any strays. A followed thread's is parked instead. The first time, this
 * fails if a sample is due all the same, or if the gain makes no sense.
 */
static __always_inline bool set_back(struct pmusamp_sampler *s, u32 *count, bool first)
{
	const u32 *costs = s->costs.counts[0];
	struct pmusamp_counter *trigger = s->counters;
	unsigned int strays;
	u64 value = read_trigger(s, &strays);
	u64 gain;
	s64 left;

	/* The reload would wipe out a stray that came after the read. */
	if (unlikely(strays != READ_ONCE(s->strays)))
		value = read_trigger(s, &strays);
	strays -= s->strays_charged;
	gain = (value - trigger->last) & trigger->mask;
	left = s->positions->left - gain + (u64)strays * costs[PMUSAMP_WORK_KERNEL] +
	       (first ? costs[PMUSAMP_WORK_SWITCH] : 0);
	if (first && unlikely(left <= 0 || gain > U32_MAX))
		return false;
	pmusamp_trigger_foresee_pmi(s, 0, value);
	trigger->last += gain;
	pmusamp_trigger_load(s, 0, s->follows_threads ? PMUSAMP_MAX_ARMED : left,
			     s->pmu.least_period);
	s->positions->left = left;
	*count = gain + (first ? 0 : *count);
	if (unlikely(strays)) {
		s->strays_charged += strays;
		pmusamp_sampler_charge(s, PMUSAMP_WORK_KERNEL, strays);
		if (!READ_ONCE(s->sample_owed))
			WRITE_ONCE(s->owed_ip, 0);
	}
	return true;
}

/*
 * A stray may have come just after the reload. It is charged as a sample, and where
 * accesses trap they are most of that, so this also makes their number the same.
 */
static noinline void set_back_again(struct pmusamp_sampler *s, u32 *count)
{
	unsigned int i;

	for (i = STRAY_READS; i < s->nr_hardware; i++)
		pmusamp_rdpmc(s->counters[i].rdpmc);
	set_back(s, count, false);
}

/* A stray among the reads is in only some of the counts, yet is taken off all. */
static noinline void read_again(struct pmusamp_sampler *s, u32 *counts)
{
	u32 more[PMUSAMP_MAX_COUNTERS];
	unsigned int i;

	set_back(s, counts, false);
	pmusamp_quick_read(s, more, 1);
	for (i = 1; i < s->nr_counters; i++)
		counts[i] += more[i];
}

/* With strays in it, the row needs the longer record. That is made in the same place. */
static noinline void commit_wide(struct pmusamp_sampler *s, struct pmusamp_sample *sample, u8 info)
{
	struct pmusamp_row *row = (void *)sample;
	unsigned int i = s->nr_counters;
	size_t size = struct_size(row, counts, i);

	while (i--)
		row->counts[i] = sample->counts[i];
	*row = (struct pmusamp_row){
		.header = { PMUSAMP_RECORD_ROW, info, size },
		.ticks = s->stream.ticks,
		.interval = s->positions->interval,
		.work[PMUSAMP_WORK_KERNEL] = s->row.work[PMUSAMP_WORK_KERNEL],
		.work[PMUSAMP_WORK_SWITCH] = 1,
	};
	s->row.work[PMUSAMP_WORK_KERNEL] = 0;
	pmusamp_stream_commit(&s->stream, size);
}

/* Returns false, having changed nothing, if the trigger needs the full path. */
static __always_inline bool read_counters(struct pmusamp_sampler *s, u32 *counts)
{
	unsigned int charged = s->strays_charged;

	if (!s->nr_triggers) {
		pmusamp_quick_read(s, counts, 0);
		return true;
	}
	if (!set_back(s, counts, true))
		return false;
	if (unlikely(READ_ONCE(s->strays) != charged))
		set_back_again(s, counts);
	pmusamp_quick_read(s, counts, 1);
	if (unlikely(READ_ONCE(s->strays) != s->strays_charged))
		read_again(s, counts);
	/* As in pmusamp_trigger_arm(), but last: a stopped trigger would miss a stray. */
	if (s->pmu.stop_to_arm && !s->follows_threads) {
		pmusamp_trigger_enable(s, 0, false);
		pmusamp_trigger_enable(s, 0, true);
	}
	return true;
}

void pmusamp_switch_out(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	struct pmusamp_stream *stream = &s->stream;
	struct pmusamp_sample *sample = pmusamp_stream_next(stream);
	u8 info = reason | (s->positions->stride > 1 ? PMUSAMP_INFO_THROTTLED : 0);
	u64 ticks;

	/* Any storm is over, and the sleep that may follow is not its cost. */
	pmusamp_governor_note_calm(&s->governor);
	s->read_at = rdtsc();
	ticks = s->read_at - stream->ticks;
	if (unlikely(ticks >= PMUSAMP_QUICK_TICKS || stream->head >= stream->room ||
		     s->nr_triggers > 1 || !read_counters(s, sample->counts))) {
		pmusamp_sampler_enter(s);
		pmusamp_sampler_cut_fully(s, reason);
		return;
	}
	stream->ticks += ticks;
	s->totals.work[PMUSAMP_WORK_SWITCH]++;
	if (unlikely(s->row.work[PMUSAMP_WORK_KERNEL])) {
		commit_wide(s, sample, info);
	} else {
		sample->header = (struct pmusamp_header){
			PMUSAMP_RECORD_SAMPLE, info, stream->sample_size,
		};
		sample->ticks = ticks;
		sample->ip = 0;
		pmusamp_stream_commit(stream, stream->sample_size);
	}
	if (!s->follows_threads)
		return;
	if (s->nr_triggers)
		*s->thread_positions = *s->positions;
	pmusamp_sampler_stop_counting(s);
}

/* The triggers are far from an overflow. */
static __always_inline void count_from_here(struct pmusamp_sampler *s)
{
	unsigned int i;

	s->strays_charged = READ_ONCE(s->strays);
	WRITE_ONCE(s->sample_owed, false);
	WRITE_ONCE(s->owed_ip, 0);
	/* The default events, without loops. */
	if (likely(s->four_hardware && s->nr_triggers == 1)) {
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

static noinline void count_again(struct pmusamp_sampler *s)
{
	pmusamp_sampler_park(s);
	count_from_here(s);
}

void pmusamp_switch_in(struct pmusamp_sampler *s, struct pmusamp_position *thread_positions)
{
	unsigned int i;

	s->thread_positions = thread_positions;
	if (thread_positions && s->nr_triggers) {
		*s->positions = *thread_positions;
		for (i = 1; unlikely(i < s->nr_triggers); i++)
			s->positions[i] = thread_positions[i];
	}
	s->counting = true;
	s->stream.context_due = true;
	s->stream.ticks = max(rdtsc(), s->stream.ticks);
	s->counted_ticks -= s->stream.ticks;
	count_from_here(s);
	/* A late PMI among those reads is in only some of the counts, so leave it out of all. */
	if (unlikely(READ_ONCE(s->strays) != s->strays_charged) && !READ_ONCE(s->sample_owed))
		count_again(s);
}
