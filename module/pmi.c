// SPDX-License-Identifier: GPL-2.0
#include <linux/delay.h>
#include <linux/nmi.h>
#include <asm/nmi.h>
#include <asm/tsc.h>

#include "pmi.h"

/* How long after its overflow a PMI may still arrive. perf allows AMD the same. */
#define LATE_MS 100

/* When this CPU's triggers stopped, and the last moment that a late PMI was put down to. */
static DEFINE_PER_CPU(u64, stopped_at);
static DEFINE_PER_CPU(u64, excused_at);
static unsigned long last_stop;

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
	bool ours = any_overflowed(s);
	u64 overshoot;

	/* Even with nothing to do: a late PMI has masked LVTPC like any other. */
	pmusamp_pmu_begin_ack(&s->pmu);
	if (!ours || READ_ONCE(s->entered)) {
		pmusamp_pmu_end_ack(&s->pmu);
		if (!ours)
			return NMI_DONE;
		WRITE_ONCE(s->strays, s->strays + 1);
		WRITE_ONCE(s->owed_ip, regs->ip);
		WRITE_ONCE(s->sample_owed, true);
		return NMI_HANDLED;
	}

	pmusamp_sampler_enter(s);
	pmusamp_sampler_govern(s, false);
	overshoot = pmusamp_sampler_poll(s, regs);
	pmusamp_pmu_end_ack(&s->pmu);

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
		return NMI_DONE;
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

/*
 * NMI context, for an NMI that nobody has claimed and that is no hardware
 * error. A PMI can arrive after a probe, another NMI or a stop has dealt with
 * its overflow. So each of those excuses one NMI, for a short while.
 */
static int handle_unknown(unsigned int type, struct pt_regs *regs)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	u64 moment = __this_cpu_read(stopped_at);

	if (s && s->nr_triggers)
		moment = max(moment, READ_ONCE(s->stream.ticks));
	if (moment == __this_cpu_read(excused_at) || rdtsc() - moment > (u64)tsc_khz * LATE_MS)
		return NMI_DONE;
	__this_cpu_write(excused_at, moment);
	if (s) {
		WRITE_ONCE(s->strays, s->strays + 1);
		WRITE_ONCE(s->stream.limit, 0);
	}
	return NMI_HANDLED;
}

void pmusamp_pmi_expect_late(void)
{
	__this_cpu_write(stopped_at, rdtsc());
	WRITE_ONCE(last_stop, jiffies | 1);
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

int pmusamp_pmi_init(void)
{
	return register_nmi_handler(NMI_UNKNOWN, handle_unknown, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmusamp_pmi_uninit(void)
{
	if (last_stop && time_before_eq(jiffies, last_stop + msecs_to_jiffies(LATE_MS)))
		msleep(LATE_MS);
	unregister_nmi_handler(NMI_UNKNOWN, KBUILD_MODNAME);
}
