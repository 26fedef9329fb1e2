/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps perf off the PMU: by perf's own reservation, which is for the whole
 * machine, or where that does not hold by a placeholder on each CPU.
 */
#ifndef PMUSAMP_CLAIM_H
#define PMUSAMP_CLAIM_H

#include "pmu.h"

struct pmusamp_claim {
	struct pmusamp_pmu pmu;
	struct mm_struct *mm;		/* the owner's, for the placeholders */
	struct cpumask cleared;		/* where perf has no dirty counters left */
	bool by_placeholders;
	bool force;
};

void pmusamp_claim_init(struct pmusamp_claim *claim, bool force);
void pmusamp_claim_uninit(struct pmusamp_claim *claim);

/* @cpu is any that is online. */
int pmusamp_claim_take(struct pmusamp_claim *claim, unsigned int cpu, struct pmusamp_cause *cause);
void pmusamp_claim_drop(const struct pmusamp_claim *claim);

/* Once it is taken, and with hotplug held off. Unless @only_if_free, perf's events give way. */
int pmusamp_claim_cpu(struct pmusamp_claim *claim, unsigned int cpu, bool only_if_free,
		      struct pmusamp_cause *cause);
void pmusamp_claim_drop_cpu(unsigned int cpu);

#endif
