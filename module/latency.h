/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Measures an interrupt's latency for the governor. Its sampler is entered for all
 * but init and uninit, and @interrupts is how many that has taken so far.
 */
#ifndef PMUSAMP_LATENCY_H
#define PMUSAMP_LATENCY_H

#include <linux/irq_work.h>

#include "governor.h"

struct pt_regs;

struct pmusamp_latency {
	bool wanted;		/* the next sample takes the full path, and sends a probe */
	u64 sent_at;		/* 0 if its time will say nothing */
	u64 interrupts;		/* when it was sent */
	struct irq_work work;
};

/* @arrived is called in the probe's interrupt, and has to call pmusamp_latency_receive(). */
void pmusamp_latency_init(struct pmusamp_latency *latency, void (*arrived)(struct irq_work *));
void pmusamp_latency_uninit(struct pmusamp_latency *latency);
void pmusamp_latency_restart(struct pmusamp_latency *latency);
void pmusamp_latency_receive(struct pmusamp_latency *latency, struct pmusamp_governor *governor,
			     u64 now, u64 interrupts);

/* The rest can run in NMI context. */
void pmusamp_latency_send(struct pmusamp_latency *latency, const struct pt_regs *regs,
			  u64 interrupts);
bool pmusamp_latency_is_stuck(const struct pmusamp_latency *latency, u64 interrupts);

static inline void pmusamp_latency_request(struct pmusamp_latency *latency)
{
	latency->wanted = true;
}

#endif
