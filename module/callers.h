/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A sample's callers. What it costs to find them varies with the stack, so it cannot be
 * calibrated. Instead the counters are read before and after, and what they gain in
 * between is in no row. All of this can run in NMI context.
 */
#ifndef PMUSAMP_CALLERS_H
#define PMUSAMP_CALLERS_H

#include "sampler_state.h"

/* For the full path, just after it has read the counters. They go with the open row. */
void pmusamp_callers_add_to_row(struct pmusamp_sampler *s, struct pt_regs *regs);

/* Writes their record, and returns its size or 0. Then skips the counters from @first on. */
size_t pmusamp_callers_find(struct pmusamp_sampler *s, struct pt_regs *regs,
			    struct pmusamp_callchain *chain, unsigned int first);

#endif
