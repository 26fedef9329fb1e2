/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_ECHO_H
#define PMUSAMP_ECHO_H

#include <linux/irq_work.h>

struct pmusamp_sampler;
struct pt_regs;

/* Touched only while the sampler is entered. */
struct pmusamp_echo {
	bool wanted;		/* the next sample takes the full path, and sends one */
	u64 sent_at;		/* 0 if its time will say nothing */
	u64 interrupts;		/* the sampler's, when it was sent */
	struct irq_work work;
};

void pmusamp_echo_init(struct pmusamp_sampler *s);
void pmusamp_echo_uninit(struct pmusamp_sampler *s);
void pmusamp_echo_send(struct pmusamp_sampler *s, const struct pt_regs *regs);
bool pmusamp_echo_is_stuck(const struct pmusamp_sampler *s);

#endif
