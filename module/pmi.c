// SPDX-License-Identifier: GPL-2.0
#include <linux/nmi.h>
#include <asm/nmi.h>

#include "late.h"
#include "pmi.h"
#include "sampler.h"

/* NMI context. */
static bool any_overflowed(const struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_triggers; i++)
		if (pmusamp_counter_overflowed(&s->counters[i]))
			return true;
	return false;
}

/* NMI context. Everything but the usual sample. */
static noinline int handle_fully(struct pmusamp_sampler *s, struct pt_regs *regs, u64 began)
{
	u64 overshoot;

	/*
	 * A late PMI has masked LVTPC like any other. An overflow under the mask
	 * raises no interrupt, so look again each time that it comes off.
	 */
	pmusamp_pmu_begin_ack(&s->pmu);
	if (!any_overflowed(s)) {
		pmusamp_pmu_end_ack(&s->pmu);
		if (!any_overflowed(s))
			return pmusamp_late_claim() ? NMI_HANDLED : NMI_DONE;
	}
	if (READ_ONCE(s->entered)) {
		pmusamp_pmu_end_ack(&s->pmu);
		WRITE_ONCE(s->strays, s->strays + 1);
		WRITE_ONCE(s->owed_ip, regs->ip);
		WRITE_ONCE(s->sample_owed, true);
		return NMI_HANDLED;
	}

	pmusamp_sampler_enter(s);
	pmusamp_sampler_govern(s, false);
	overshoot = pmusamp_sampler_poll(s, regs);
	pmusamp_pmu_end_ack(&s->pmu);
	if (any_overflowed(s))
		WRITE_ONCE(s->sample_owed, true);

	/* A whole period between overflow and handler is no skid, but a slow way in. */
	if (overshoot < s->events->period || !pmusamp_event_is_cycles(s->events) ||
	    !(s->events->rings & PMUSAMP_RING_KERNEL))
		overshoot = 0;
	pmusamp_governor_observe(&s->governor, rdtsc() - began + overshoot);
	pmusamp_sampler_leave(s);
	return NMI_HANDLED;
}

/*
 * NMI context. The usual sample: a read of each counter, a reload, an
 * acknowledgement and LVTPC. The counters keep running, since what this adds to
 * them is the same every time and is taken off later.
 */
static int handle_pmi(unsigned int type, struct pt_regs *regs)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	struct pmusamp_counter *trigger;
	struct pmusamp_sample *sample;
	struct pmusamp_quick *quick;
	u64 now, overshoot, delta;
	s64 left;

	if (unlikely(!s))
		return pmusamp_late_claim() ? NMI_HANDLED : NMI_DONE;
	now = rdtsc();
	if (unlikely(!pmusamp_quick_is_open(s, now)))
		return handle_fully(s, regs, now);

	quick = &s->quick[user_mode(regs) ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL];
	trigger = s->counters;
	pmusamp_pmu_begin_ack(&s->pmu);

	/* A trigger that has not overflowed is negative, and so fails this test too. */
	overshoot = pmusamp_rdpmc(trigger->rdpmc);
	if (unlikely(overshoot > quick->latest))
		return handle_fully(s, regs, now);
	left = quick->step - overshoot;
	pmusamp_wrmsr(trigger->msr, -left & trigger->mask);

	delta = s->places->left + overshoot;
	s->places->left = left;
	trigger->last = -left;
	trigger->total += delta;
	sample = pmusamp_quick_sample(s);
	sample->counts[0] = delta;
	pmusamp_quick_finish(s, sample, quick, 1, now, regs->ip);
	pmusamp_pmu_end_ack(&s->pmu);
	return NMI_HANDLED;
}

/* First, since an Intel PT trace wakes perf's handler, which acknowledges anything. */
int pmusamp_pmi_attach(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_pmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmusamp_pmi_detach(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
