/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One CPU's PMU registers, as they were found and as a capture has set them. Call
 * this on that CPU with interrupts off. What fails says why in @cause.
 */
#ifndef PMUSAMP_REGISTERS_H
#define PMUSAMP_REGISTERS_H

#include "pmu.h"

struct pmusamp_registers {
	struct pmusamp_pmu pmu;
	struct pmusamp_controls found;
	bool force;			/* take what firmware holds */

	/* From take to give_back. */
	const struct pmusamp_event *events;
	unsigned int nr_events;
	u64 taken;			/* the counters whose controls are to be put back */
	struct pmusamp_controls ours;
	u64 reloads[PMUSAMP_MAX_COUNTERS];	/* as found: see pmusamp_pmu_swap_reloads() */
};

int pmusamp_registers_survey(struct pmusamp_registers *registers, bool force,
			     struct pmusamp_cause *cause);
void pmusamp_registers_repair(const struct pmusamp_registers *registers);
int pmusamp_registers_take(struct pmusamp_registers *registers, const struct pmusamp_event *events,
			   unsigned int count, struct pmusamp_cause *cause);
int pmusamp_registers_verify(const struct pmusamp_registers *registers,
			     struct pmusamp_cause *cause);
void pmusamp_registers_give_back(struct pmusamp_registers *registers);

#endif
