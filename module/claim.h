/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps perf, and with it the NMI watchdog, off the PMU. */
#ifndef PMUSAMP_CLAIM_H
#define PMUSAMP_CLAIM_H

#include "pmu.h"

int pmusamp_claim_take(const struct pmusamp_pmu *pmu, unsigned int cpu,
		       struct pmusamp_cause *cause);
void pmusamp_claim_drop(const struct pmusamp_pmu *pmu);

#endif
