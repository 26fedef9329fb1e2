/* SPDX-License-Identifier: GPL-2.0 */
/* Has the kernel encode a core type's events and place them on counters. */
#ifndef PMUSAMP_LAYOUT_H
#define PMUSAMP_LAYOUT_H

#include "pmu.h"

/* The PMU must be free: not claimed, and not in perf's use. */
int pmusamp_layout_resolve(struct pmusamp_layout *layout, unsigned int count,
			   const struct pmusamp_pmu *pmu, struct pmusamp_cause *cause);

#endif
