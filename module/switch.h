/* SPDX-License-Identifier: GPL-2.0 */
/* Ending and beginning a thread's turn. The sampler is entered, perhaps only quickly. */
#ifndef PMUSAMP_SWITCH_H
#define PMUSAMP_SWITCH_H

#include "sampler.h"

/* Ends the running thread's row. A whole CPU is counted on; a followed thread is not. */
void pmusamp_switch_out(struct pmusamp_sampler *s, enum pmusamp_reason reason);

/*
 * Starts counting from here, for the thread whose positions these are, or for the
 * CPU. What the probe did up to here is in no row, however long it took.
 */
void pmusamp_switch_in(struct pmusamp_sampler *s, struct pmusamp_position *thread_positions);

#endif
