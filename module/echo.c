// SPDX-License-Identifier: GPL-2.0
/*
 * Most of an interrupt's cost is its way in and its way out, which a handler
 * cannot time. So now and then a sample ends by sending its CPU an IPI. That
 * arrives the moment the sample has returned, so the delay is one way out and
 * one way in, whatever the trigger is.
 */
#include <linux/math64.h>
#include <asm/tsc.h>

#include "echo.h"
#include "sampler.h"

/* An IPI's way in is short. If this many samples fit into it, the CPU does little else. */
#define STUCK_SAMPLES 8

static u64 interrupts_so_far(const struct pmusamp_sampler *s)
{
	return s->totals.work[PMUSAMP_WORK_USER] + s->totals.work[PMUSAMP_WORK_KERNEL];
}

static u64 interrupts_since_sent(const struct pmusamp_sampler *s)
{
	return interrupts_so_far(s) - s->echo.interrupts;
}

static void send(struct pmusamp_sampler *s, bool timed)
{
	s->echo.wanted = false;
	s->echo.interrupts = interrupts_so_far(s);
	s->echo.sent_at = timed ? rdtsc() : 0;
	irq_work_queue(&s->echo.work);
}

/* Any context, NMI included, once entered. Code with interrupts off would add to the delay. */
void pmusamp_echo_send(struct pmusamp_sampler *s, const struct pt_regs *regs)
{
	if (unlikely(s->echo.wanted))
		send(s, regs && (regs->flags & X86_EFLAGS_IF));
}

/* Any context, NMI included, once entered. */
bool pmusamp_echo_is_stuck(const struct pmusamp_sampler *s)
{
	return s->echo.sent_at && interrupts_since_sent(s) >= STUCK_SAMPLES;
}

static void hear(struct irq_work *work)
{
	struct pmusamp_sampler *s = container_of(work, struct pmusamp_sampler, echo.work);
	struct pmusamp_echo *echo = &s->echo;
	u64 now = rdtsc();
	u64 trips;

	if (__this_cpu_read(pmusamp_sampler) != s)
		return;
	pmusamp_sampler_enter(s);
	if (echo->sent_at && echo->sent_at < now) {
		/* Each PMI that came meanwhile made the same trip. */
		trips = 1 + interrupts_since_sent(s);
		echo->wanted = !pmusamp_governor_hear(&s->governor,
						      div64_u64(now - echo->sent_at, trips));
		echo->sent_at = 0;
	} else {
		/* This interrupt returns to code that takes the next at once, so it stands in. */
		send(s, true);
	}
	pmusamp_sampler_leave(s);
}

void pmusamp_echo_init(struct pmusamp_sampler *s)
{
	/* Hard, or PREEMPT_RT would run it in a thread. */
	s->echo.work = IRQ_WORK_INIT_HARD(hear);
}

/* Once the sampler has stopped. */
void pmusamp_echo_uninit(struct pmusamp_sampler *s)
{
	irq_work_sync(&s->echo.work);
}
