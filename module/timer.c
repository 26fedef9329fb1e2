// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "timer.h"

/* Picks the next grid point that is still to come, and returns its time. */
static ktime_t next_tick(struct pmusamp_sampler *s, u64 now, u64 earliest)
{
	struct pmusamp_place *place = s->places;

	place->interval = max(earliest, div64_u64(now - s->epoch, s->interval_ns) + 1);
	place->stride = s->governor.stride;
	return ns_to_ktime(s->epoch + place->interval * s->interval_ns);
}

static noinline enum hrtimer_restart tick_fully(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	u64 late;

	/* While no followed thread runs here, the CPU is left in peace. */
	if (!s->counting) {
		s->timer_running = false;
		return HRTIMER_NORESTART;
	}
	pmusamp_sampler_enter(s);
	pmusamp_sampler_tick(s, regs);

	/* Being late is the cost of the way in, unless the CPU had to wake up first. */
	late = ktime_get_ns() - ktime_to_ns(hrtimer_get_expires(&s->timer));
	late = is_idle_task(current) ? 0 : min_t(u64, late, NSEC_PER_SEC);
	pmusamp_governor_observe(&s->governor, div_u64(late * tsc_khz, NSEC_PER_MSEC));
	pmusamp_sampler_govern(s, false);

	hrtimer_set_expires(&s->timer,
			    next_tick(s, ktime_get_ns(), s->places->interval + s->governor.stride));
	pmusamp_sampler_leave(s);
	return HRTIMER_RESTART;
}

/* The usual sample reads no clock: the next grid point is one step on. */
static __always_inline enum hrtimer_restart
tick_quickly(struct pmusamp_sampler *s, enum pmusamp_work ring, struct pt_regs *regs)
{
	u64 ticks = rdtsc() - s->stream.ticks;

	if (unlikely(!pmusamp_quick_is_open(s, ring, ticks)))
		return tick_fully(s, regs);
	pmusamp_quick_finish(s, ring, ticks, pmusamp_quick_begin(s, ring, ticks, regs->ip), 0);
	hrtimer_set_expires(&s->timer, hrtimer_get_expires(&s->timer) + s->quick[ring].step);
	return HRTIMER_RESTART;
}

static enum hrtimer_restart tick(struct hrtimer *timer)
{
	struct pmusamp_sampler *s = container_of(timer, struct pmusamp_sampler, timer);
	struct pt_regs *regs = get_irq_regs();

	if (unlikely(!regs))
		return tick_fully(s, regs);
	if (user_mode(regs))
		return tick_quickly(s, PMUSAMP_WORK_USER, regs);
	return tick_quickly(s, PMUSAMP_WORK_KERNEL, regs);
}

void pmusamp_timer_init(struct pmusamp_sampler *s)
{
	hrtimer_setup(&s->timer, tick, CLOCK_MONOTONIC, PMUSAMP_TIMER_MODE);
}

/* Safe under the runqueue's lock, where perf starts its own timers too. */
void pmusamp_timer_start(struct pmusamp_sampler *s)
{
	if (!s->interval_ns || s->timer_running)
		return;
	s->timer_running = true;
	hrtimer_start(&s->timer, next_tick(s, ktime_get_ns(), s->places->interval),
		      PMUSAMP_TIMER_MODE);
}

/* On the timer's own CPU with interrupts off, so the callback is not running. */
void pmusamp_timer_stop(struct pmusamp_sampler *s)
{
	hrtimer_try_to_cancel(&s->timer);
	s->timer_running = false;
}
