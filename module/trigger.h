/* SPDX-License-Identifier: GPL-2.0 */
/* Setting the triggers of a sampler that is entered. All of this can run in NMI context. */
#ifndef PMUSAMP_TRIGGER_H
#define PMUSAMP_TRIGGER_H

#include "late_pmi.h"
#include "sampler_state.h"

/* Intel's legacy counter writes take 32 bits. Longer periods are armed in parts. */
#define PMUSAMP_MAX_ARMED S32_MAX

/* A stall between a trigger's read and its reload may make the gap this many times as long. */
#define PMUSAMP_STALL_FACTOR 64

/* For a trigger that is about to be reloaded from @value: an overflow has a PMI to come. */
static __always_inline void
pmusamp_trigger_foresee_pmi(struct pmusamp_sampler *s, unsigned int trigger, u64 value)
{
	const struct pmusamp_counter *counter = &s->counters[trigger];
	u64 gap = s->reload_counts[trigger];
	bool possible = pmusamp_counter_overflowed(counter, value + gap * PMUSAMP_STALL_FACTOR);

	WRITE_ONCE(s->reloaded_at, possible ? s->read_at : s->reloaded_at);
	if (likely(!pmusamp_counter_overflowed(counter, value + gap)) || READ_ONCE(s->pmi_came))
		return;
	if (pmusamp_counter_overflowed(counter, value))
		pmusamp_late_pmi_expect();
	else
		pmusamp_late_pmi_suspect();
}

static __always_inline void
pmusamp_trigger_load(struct pmusamp_sampler *s, unsigned int trigger, s64 left, s64 least)
{
	u64 value = -clamp_t(s64, left, least, PMUSAMP_MAX_ARMED);

	pmusamp_counter_reload(&s->counters[trigger], value);
	WRITE_ONCE(s->pmi_came, false);
	pmusamp_counter_rebase(&s->counters[trigger], value);
}

static __always_inline void
pmusamp_trigger_enable(const struct pmusamp_sampler *s, unsigned int trigger, bool on)
{
	const struct pmusamp_enable *enable = &s->enables[trigger];
	u64 value = on ? enable->on : enable->off;

	pmusamp_wrmsr(enable->msr, value, upper_32_bits(value));
}

/*
 * KVM makes the interrupt of a counter that is written while it runs late, by all
 * that it has counted since it was started or last overflowed. That is little in
 * the quick path, and does not matter to a parked trigger. Here it has no bound.
 */
static __always_inline void
pmusamp_trigger_arm(struct pmusamp_sampler *s, unsigned int trigger, s64 least)
{
	if (s->pmu.stop_to_arm)
		pmusamp_trigger_enable(s, trigger, false);
	pmusamp_trigger_load(s, trigger, s->positions[trigger].left, least);
	if (s->pmu.stop_to_arm)
		pmusamp_trigger_enable(s, trigger, true);
}

#endif
