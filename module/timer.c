// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <asm/irq_regs.h>
#include <asm/tsc.h>

#include "timer.h"

/* Picks the next grid point that is over @margin_ns away, and returns its time. */
static ktime_t next_tick(struct pmusamp_sampler *s, u64 earliest, u64 margin_ns)
{
	struct pmusamp_place *place = s->places;
	/* Read first, so that a delay between the two makes ticks look late, not early. */
	u64 ticks = rdtsc();
	u64 now = ktime_get_ns();
	u64 due;

	place->interval = max(earliest, div64_u64(now + margin_ns - s->epoch, s->interval_ns) + 1);
	place->stride = s->governor.stride;
	due = s->epoch + place->interval * s->interval_ns;
	/* Any later, and one step on may be in the past. The rest is for the clocks' drift. */
	s->timer_late_at = ticks + pmusamp_governor_ticks(due - now) + s->timer_step * 3 / 4;
	return ns_to_ktime(due);
}

static noinline enum hrtimer_restart tick_fully(struct pmusamp_sampler *s, struct pt_regs *regs)
{
	u64 began = rdtsc();
	u64 late;

	/* While no followed thread runs here, the CPU is left in peace. */
	if (!s->counting) {
		s->timer_running = false;
		return HRTIMER_NORESTART;
	}
	pmusamp_sampler_enter(s);
	late = ktime_get_ns() - ktime_to_ns(hrtimer_get_expires(&s->timer));
	pmusamp_sampler_tick(s, regs);

	/* Being late is the cost of the way in, unless the CPU had to wake up first. */
	pmusamp_governor_observe(&s->governor, rdtsc() - began,
				 is_idle_task(current) ? 0 : pmusamp_governor_ticks(late));
	pmusamp_sampler_govern(s, false);

	/* A point that passes on the way out would end a row with nothing in it. */
	hrtimer_set_expires(&s->timer, next_tick(s, s->places->interval + s->governor.stride,
						 s->layout->cost_ns / 2));
	pmusamp_echo_send(s, regs);
	pmusamp_sampler_leave(s);
	return HRTIMER_RESTART;
}

/* The usual sample reads no clock: the next grid point is one step on. */
static __always_inline enum hrtimer_restart
tick_quickly(struct pmusamp_sampler *s, enum pmusamp_work ring, struct pt_regs *regs)
{
	u64 now = rdtsc();
	u64 ticks = now - s->stream.ticks;

	if (unlikely(!pmusamp_quick_is_open(s, ring, ticks) || now > s->timer_late_at))
		return tick_fully(s, regs);
	s->timer_late_at += s->timer_step;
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
	hrtimer_start(&s->timer, next_tick(s, s->places->interval, 0), PMUSAMP_TIMER_MODE);
}

/* On the timer's own CPU with interrupts off, so the callback is not running. */
void pmusamp_timer_stop(struct pmusamp_sampler *s)
{
	hrtimer_try_to_cancel(&s->timer);
	s->timer_running = false;
}
