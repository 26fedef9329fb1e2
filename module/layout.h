/* SPDX-License-Identifier: GPL-2.0 */
/* Has the kernel encode a core type's events and place them on counters. */
#ifndef PMUSAMP_LAYOUT_H
#define PMUSAMP_LAYOUT_H

#include "pmu.h"

/*
 * The PMU must not be claimed. No event is put on the @held counters. If the events
 * would fit but for some of those, it fails with -EBUSY and sets them @in_the_way.
 */
int pmusamp_layout_resolve(struct pmusamp_layout *layout, unsigned int count,
			   const struct pmusamp_pmu *pmu, u64 held, u64 *in_the_way,
			   struct pmusamp_cause *cause);

#endif
