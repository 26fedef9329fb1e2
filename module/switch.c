// SPDX-License-Identifier: GPL-2.0
/* What a context switch does about strays and overwritten counters. switch.h has the usual path. */
#include "switch.h"

/* A stray and the second reload that follows it read a counter this many times. */
#define STRAY_READS 3

/*
 * A stray may have come just after the reload. It is charged as a sample, and where
 * accesses trap they are most of that, so this also makes their number the same.
 */
void pmusamp_switch_set_back_again(struct pmusamp_sampler *s, u32 *count)
{
	unsigned int i;

	for (i = STRAY_READS; i < s->nr_hardware; i++)
		pmusamp_rdpmc(s->counters[i].rdpmc);
	pmusamp_switch_set_back(s, count, false, false);
}

/* A stray among the reads is in only some of the counts, yet is taken off all. */
void pmusamp_switch_read_again(struct pmusamp_sampler *s, u32 *counts)
{
	u32 more[PMUSAMP_MAX_COUNTERS];
	unsigned int i;

	pmusamp_switch_set_back(s, counts, false, false);
	pmusamp_switch_read_rest(s, more, 1, false);
	for (i = 1; i < s->nr_counters; i++)
		counts[i] += more[i];
}

/* With strays in it, the row needs the longer record. That is made in the same place. */
void pmusamp_switch_commit_wide(struct pmusamp_sampler *s, struct pmusamp_sample *sample, u8 info)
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

/* Someone has written a counter, so what it seemed to gain is taken back. */
void pmusamp_switch_disbelieve(struct pmusamp_sampler *s, u32 *counts, unsigned int first)
{
	unsigned int i;

	for (i = first; i < s->nr_hardware; i++) {
		struct pmusamp_counter *counter = &s->counters[i];
		u64 value = pmusamp_rdpmc(counter->rdpmc);

		if (((value - counter->last) & counter->mask) <= U32_MAX)
			continue;
		s->overwritten = counter->msr;
		counter->base += counts[i];
		counts[i] = 0;
		pmusamp_counter_rebase(counter, value);
	}
}

void pmusamp_switch_count_again(struct pmusamp_sampler *s)
{
	pmusamp_sampler_park(s);
	pmusamp_switch_count_from_here(s, false);
}
