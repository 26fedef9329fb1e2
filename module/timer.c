// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "timer.h"

struct timer {
	struct hrtimer hrtimer;
	struct pmusamp_sampler *sampler;	/* NULL while it is not running */
	u64 late_at;		/* in TSC ticks: a later tick has to find the grid again */
};

static DEFINE_PER_CPU(struct timer, timers);

/* Picks the next grid point that is over @margin_ns away, and returns its time. */
static ktime_t next_tick(struct timer *timer, u64 earliest, u64 margin_ns)
{
	struct pmusamp_sampler *s = timer->sampler;
	/* Read first, so that a delay between the two makes ticks look late, not early. */
	u64 ticks = rdtsc();
	u64 now = ktime_get_ns();
	u64 interval = max(earliest, div64_u64(now + margin_ns - s->epoch, s->interval_ns) + 1);
	u64 due = s->epoch + interval * s->interval_ns;

	pmusamp_sampler_set_interval(s, interval);
	/* Any later, and one step on may be in the past. The rest is for the clocks' drift. */
	timer->late_at = ticks + pmusamp_governor_ticks(due - now) + s->timer_step * 3 / 4;
	return ns_to_ktime(due);
}

static noinline enum hrtimer_restart tick_fully(struct timer *timer, struct pt_regs *regs)
{
	struct pmusamp_sampler *s = timer->sampler;
	u64 began = rdtsc();
	u64 late;

	/* While no followed thread runs here, the CPU is left in peace. */
	if (!s->counting) {
		timer->sampler = NULL;
		return HRTIMER_NORESTART;
	}
	pmusamp_sampler_enter(s);
	late = ktime_get_ns() - ktime_to_ns(hrtimer_get_expires(&timer->hrtimer));
	/* The governor is told of the search for callers separately. */
	began -= s->callers_ticks;
	pmusamp_sampler_tick(s, regs);
	began += s->callers_ticks;

	/* Being late is the cost of the interrupt's entry, unless the CPU had to wake up first. */
	pmusamp_governor_observe(&s->governor, rdtsc() - began,
				 is_idle_task(current) ? 0 : pmusamp_governor_ticks(late));
	pmusamp_sampler_govern(s, false);

	/* A point that passes during the return would end a row with nothing in it. */
	hrtimer_set_expires(&timer->hrtimer,
			    next_tick(timer, s->positions->interval + s->governor.stride,
				      s->costs.sample_ns / 2));
	pmusamp_sampler_probe_latency(s, regs);
	pmusamp_sampler_leave(s);
	return HRTIMER_RESTART;
}

/* The usual sample reads no clock: the next grid point is one step on. @counts is for callers. */
static __always_inline enum hrtimer_restart
tick_quickly(struct timer *timer, enum pmusamp_work mode, struct pt_regs *regs, u32 *counts)
{
	struct pmusamp_sampler *s = timer->sampler;
	u64 now = rdtsc();
	u64 ticks = now - s->stream.ticks;
	struct pmusamp_sample *sample;

	if (unlikely(!pmusamp_quick_is_open(s, mode, ticks) || now > timer->late_at))
		return tick_fully(timer, regs);
	pmusamp_quick_entry(s, mode, regs);
	timer->late_at += s->timer_step;
	hrtimer_set_expires(&timer->hrtimer,
			    hrtimer_get_expires(&timer->hrtimer) + s->quick[mode].step);
	if (counts)
		pmusamp_callers_write(s, regs, counts, 0);
	sample = pmusamp_quick_begin(s, mode, ticks, regs->ip);
	if (counts)
		pmusamp_callers_finish(s, mode, ticks, sample, counts, 0);
	else
		pmusamp_quick_finish(s, mode, ticks, sample, 0);
	return HRTIMER_RESTART;
}

/* Apart, since it may make a call, and user mode must not save registers for that. */
static noinline enum hrtimer_restart tick_in_kernel_mode(struct timer *timer, struct pt_regs *regs)
{
	return tick_quickly(timer, PMUSAMP_WORK_KERNEL, regs, NULL);
}

static enum hrtimer_restart tick(struct hrtimer *hrtimer)
{
	struct timer *timer = container_of(hrtimer, struct timer, hrtimer);
	struct pt_regs *regs = get_irq_regs();

	if (unlikely(!regs))
		return tick_fully(timer, regs);
	if (user_mode(regs))
		return tick_quickly(timer, PMUSAMP_WORK_USER, regs, NULL);
	return tick_in_kernel_mode(timer, regs);
}

static enum hrtimer_restart tick_with_callers(struct hrtimer *hrtimer)
{
	struct timer *timer = container_of(hrtimer, struct timer, hrtimer);
	struct pt_regs *regs = get_irq_regs();
	u32 counts[PMUSAMP_MAX_COUNTERS];

	if (unlikely(!regs))
		return tick_fully(timer, regs);
	return tick_quickly(timer, user_mode(regs) ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL, regs,
			    counts);
}

/* Safe under the runqueue's lock, where perf starts its own timers too. */
void pmusamp_timer_start(struct pmusamp_sampler *s)
{
	struct timer *timer = this_cpu_ptr(&timers);

	if (timer->sampler)
		return;
	timer->sampler = s;
	hrtimer_start(&timer->hrtimer, next_tick(timer, s->positions->interval, 0),
		      PMUSAMP_TIMER_MODE);
}

/* On the timer's own CPU with interrupts off, so the callback is not running. */
void pmusamp_timer_stop(void)
{
	struct timer *timer = this_cpu_ptr(&timers);

	hrtimer_try_to_cancel(&timer->hrtimer);
	timer->sampler = NULL;
}

/* Before the CPU's sampler starts. */
void pmusamp_timer_prepare(bool callers)
{
	hrtimer_setup(&this_cpu_ptr(&timers)->hrtimer, callers ? tick_with_callers : tick,
		      CLOCK_MONOTONIC, PMUSAMP_TIMER_MODE);
}
