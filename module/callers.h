/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sample's callers. What it costs to find them varies with the stack, so it cannot be
 * calibrated. Instead the counters are read before and after, and what they gain in
 * between is in no row. All of this can run in NMI context.
 */
#ifndef PMUSAMP_CALLERS_H
#define PMUSAMP_CALLERS_H

#include "sampler.h"

/* For the full path, just after it has read the counters. They go with the open row. */
void pmusamp_callers_add_to_row(struct pmusamp_sampler *s, struct pt_regs *regs);

/*
 * For the quick path: reads the counters from @first on into @counts, and writes the
 * callers at the head. The sample has to follow, and a trigger be reloaded only then.
 */
void pmusamp_callers_write(struct pmusamp_sampler *s, struct pt_regs *regs, u32 *counts,
			   unsigned int first);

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
