// SPDX-License-Identifier: GPL-2.0
#include <linux/nmi.h>
#include <asm/nmi.h>

#include "late_pmi.h"
#include "pmi.h"
#include "sampler.h"
#include "trigger.h"

/* NMI context. */
static bool any_overflowed(const struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_triggers; i++) {
		const struct pmusamp_counter *trigger = &s->counters[i];

		if (pmusamp_counter_overflowed(trigger, pmusamp_rdpmc(trigger->rdpmc)))
			return true;
	}
	return false;
}

/* NMI context. An overflow under LVTPC's mask raises no interrupt, so look once that is off. */
static __always_inline bool ack_finds_overflow(struct pmusamp_sampler *s)
{
	pmusamp_pmu_ack(&s->pmu);
	return any_overflowed(s);
}

/* Any context, NMI included, once entered and polled. True if a sample is owed on leaving. */
static bool finish(struct pmusamp_sampler *s)
{
	if (!ack_finds_overflow(s))
		return false;
	pmusamp_sampler_owe_sample(s);
	return true;
}

/* Once entered. Reads the counters before any can wrap twice, and stands in for a lost PMI. */
void pmusamp_pmi_catch_up(struct pmusamp_sampler *s)
{
	if (s->nr_triggers && s->pmu.unmask_early)
		pmusamp_pmu_unmask();
	pmusamp_sampler_poll(s, NULL);
	if (s->nr_triggers)
		finish(s);
}

/* NMI context. @s may be NULL. */
static int claim_if(bool ours, struct pmusamp_sampler *s)
{
	if (ours && s)
		pmusamp_sampler_note_stray(s);
	return ours ? NMI_HANDLED : NMI_DONE;
}

/* NMI context. Everything but the usual sample. */
static noinline int handle_fully(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	u64 began = rdtsc();
	u64 overshoot;
	bool owed;

	/* A late PMI has masked LVTPC like any other. */
	if (!s || (!any_overflowed(s) && !ack_finds_overflow(s)))
		return claim_if(pmusamp_late_pmi_claim(), s);
	pmusamp_sampler_note_overflow(s, began);
	if (READ_ONCE(s->entered)) {
		pmusamp_pmu_ack(&s->pmu);
		pmusamp_sampler_defer(s, regs);
		return NMI_HANDLED;
	}

	pmusamp_sampler_enter(s);
	pmusamp_sampler_govern(s, false);
	/* The governor is told of the search for callers separately. */
	began -= s->callers_ticks;
	overshoot = pmusamp_sampler_poll(s, regs);
	began += s->callers_ticks;
	owed = finish(s);

	/* Whole periods between overflow and handler may be skid, or a slow entry. */
	if (overshoot < s->events->period || !pmusamp_event_is_cycles(s->events) ||
	    !(s->events->modes & PMUSAMP_RING_KERNEL))
		overshoot = 0;
	pmusamp_governor_observe(&s->governor, rdtsc() - began, overshoot);
	pmusamp_sampler_probe_latency(s, regs);
	pmusamp_sampler_leave(s);
	/* One more overflow may be another trigger's, by chance. Two more are a storm. */
	if (owed && any_overflowed(s))
		pmusamp_governor_note_overrun(&s->governor);
	return NMI_HANDLED;
}

/*
 * NMI context. The usual sample: a read of each counter, a reload, an
 * acknowledgment and LVTPC. The counters keep running, since what this adds to
 * them is the same every time and is taken off later.
 */
static __always_inline int handle_quickly(struct pmusamp_sampler *s, enum pmusamp_work mode,
					  struct pt_regs *regs)
{
	u64 ticks = rdtsc() - s->stream.ticks;
	struct pmusamp_sample *sample;
	u64 overshoot;

	if (unlikely(!pmusamp_quick_is_open(s, mode, ticks)))
		return handle_fully(s, regs);
	pmusamp_quick_entry(s, mode, regs);
	sample = pmusamp_quick_begin(s, mode, ticks, regs->ip);

	/* A trigger that has not overflowed is negative, and so fails this test too. */
	overshoot = pmusamp_rdpmc(s->counters->rdpmc);
	if (unlikely(overshoot > s->quick[mode].latest)) {
		pmusamp_quick_drop_entry(s, mode);
		return handle_fully(s, regs);
	}
	pmusamp_quick_reload(s, mode, overshoot, sample);
	pmusamp_quick_finish(s, mode, ticks, sample, 1);
	pmusamp_pmu_ack(&s->pmu);
	return NMI_HANDLED;
}

/* NMI context. Apart, since it may make a call, and user mode must not save registers for that. */
static noinline notrace int handle_kernel_mode(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	return handle_quickly(s, PMUSAMP_WORK_KERNEL, regs);
}

/* NMI context. */
static notrace int handle_pmi(unsigned int type, struct pt_regs *regs)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);

	if (unlikely(!s))
		return handle_fully(s, regs);
	if (user_mode(regs))
		return handle_quickly(s, PMUSAMP_WORK_USER, regs);
	return handle_kernel_mode(s, regs);
}

/* NMI context. As handle_quickly(). The trigger cannot overflow again before it is reloaded. */
static notrace int handle_pmi_with_callers(unsigned int type, struct pt_regs *regs)
{
	enum pmusamp_work mode = user_mode(regs) ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	u32 counts[PMUSAMP_MAX_COUNTERS];
	struct pmusamp_sample *sample;
	u64 ticks, overshoot;

	if (unlikely(!s))
		return handle_fully(s, regs);
	if (s->pmu.unmask_early)
		pmusamp_pmu_unmask();
	ticks = rdtsc() - s->stream.ticks;
	if (unlikely(!pmusamp_quick_is_open(s, mode, ticks)))
		return handle_fully(s, regs);
	pmusamp_quick_entry(s, mode, regs);
	overshoot = pmusamp_rdpmc(s->counters->rdpmc);
	if (unlikely(overshoot > s->quick[mode].latest)) {
		pmusamp_quick_drop_entry(s, mode);
		return handle_fully(s, regs);
	}
	pmusamp_callers_write(s, regs, counts, 1);
	sample = pmusamp_quick_begin(s, mode, ticks, regs->ip);
	/* KVM would delay the next interrupt by all that the unwinding has counted. */
	if (s->pmu.stop_to_arm)
		pmusamp_trigger_enable(s, 0, false);
	pmusamp_quick_reload(s, mode, overshoot, sample);
	if (s->pmu.stop_to_arm)
		pmusamp_trigger_enable(s, 0, true);
	pmusamp_callers_finish(s, mode, ticks, sample, counts, 1);
	pmusamp_pmu_ack(&s->pmu);
	return NMI_HANDLED;
}

/* NMI context. A handler of its own, so that later CPUs do not pay for the older order. */
static int handle_pmi_unmasking_first(unsigned int type, struct pt_regs *regs)
{
	if (__this_cpu_read(pmusamp_sampler))
		pmusamp_pmu_unmask();
	return handle_pmi(type, regs);
}

/* NMI context. No handler has claimed this NMI, and it is no hardware error. */
static int handle_unknown(unsigned int type, struct pt_regs *regs)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);

	if (pmusamp_late_pmi_claim() ||
	    (s && s->nr_triggers &&
	     pmusamp_late_pmi_excuse_by_sample(pmusamp_sampler_last_overflow(s))))
		return claim_if(true, s);
	return claim_if(pmusamp_late_pmi_excuse_by_stop(), NULL);
}

int pmusamp_pmi_init(void)
{
	return register_nmi_handler(NMI_UNKNOWN, handle_unknown, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmusamp_pmi_uninit(void)
{
	pmusamp_late_pmi_wait();
	unregister_nmi_handler(NMI_UNKNOWN, KBUILD_MODNAME);
}

/* First, since an Intel PT trace wakes perf's handler, which acknowledges anything. */
int pmusamp_pmi_attach(const struct pmusamp_pmu *pmu, bool callers)
{
	if (callers)
		return register_nmi_handler(NMI_LOCAL, handle_pmi_with_callers, NMI_FLAG_FIRST,
					    KBUILD_MODNAME);
	if (pmu->unmask_early)
		return register_nmi_handler(NMI_LOCAL, handle_pmi_unmasking_first, NMI_FLAG_FIRST,
					    KBUILD_MODNAME);
	return register_nmi_handler(NMI_LOCAL, handle_pmi, NMI_FLAG_FIRST, KBUILD_MODNAME);
}

void pmusamp_pmi_detach(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}
