// SPDX-License-Identifier: GPL-2.0
/*
 * Most of an interrupt's cost is its entry and its return, which a handler cannot
 * time. So now and then a sample ends by sending its own CPU an IPI, as a probe.
 * That arrives the moment the sample has returned, so its delay is one return and
 * one entry, whatever the trigger is.
 */
#include <linux/math64.h>
#include <linux/ptrace.h>
#include <asm/tsc.h>

#include "latency.h"

/* An IPI's entry is short. If this many samples fit into it, the CPU does little else. */
#define STUCK_SAMPLES 8

void pmusamp_latency_init(struct pmusamp_latency *latency, void (*arrived)(struct irq_work *))
{
	/* Hard, or PREEMPT_RT would run it in a thread. */
	latency->work = IRQ_WORK_INIT_HARD(arrived);
}

/* Once the sampler has stopped. */
void pmusamp_latency_uninit(struct pmusamp_latency *latency)
{
	irq_work_sync(&latency->work);
}

void pmusamp_latency_restart(struct pmusamp_latency *latency)
{
	latency->wanted = true;
	latency->sent_at = 0;
}

static void send(struct pmusamp_latency *latency, bool timed, u64 interrupts)
{
	latency->wanted = false;
	latency->interrupts = interrupts;
	latency->sent_at = timed ? rdtsc() : 0;
	irq_work_queue(&latency->work);
}

/* If one is wanted. Code that runs with interrupts off would add to the delay. */
void pmusamp_latency_send(struct pmusamp_latency *latency, const struct pt_regs *regs,
			  u64 interrupts)
{
	if (unlikely(latency->wanted))
		send(latency, regs && (regs->flags & X86_EFLAGS_IF), interrupts);
}

bool pmusamp_latency_is_stuck(const struct pmusamp_latency *latency, u64 interrupts)
{
	return latency->sent_at && interrupts - latency->interrupts >= STUCK_SAMPLES;
}

void pmusamp_latency_receive(struct pmusamp_latency *latency, struct pmusamp_governor *governor,
			     u64 now, u64 interrupts)
{
	u64 delay;

	if (!latency->sent_at || latency->sent_at >= now) {
		/* This interrupt returns to code that takes the next at once, so it stands in. */
		send(latency, true, interrupts);
		return;
	}
	/* Each PMI that came meanwhile made the same trip. */
	delay = div64_u64(now - latency->sent_at, 1 + interrupts - latency->interrupts);
	latency->wanted = !pmusamp_governor_note_latency(governor, delay);
	latency->sent_at = 0;
}
