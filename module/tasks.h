/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each row to one thread, through the scheduler's tracepoints. */
#ifndef PMUSAMP_TASKS_H
#define PMUSAMP_TASKS_H

#include "capture.h"

int pmusamp_tasks_init(void);

int pmusamp_tasks_attach(struct pmusamp_capture *capture, const struct pmusamp_targets *targets);
void pmusamp_tasks_detach(struct pmusamp_capture *capture);

/* On the sampler's CPU with interrupts off: entered for the first, not for the second. */
void pmusamp_tasks_adopt(struct pmusamp_sampler *s);
void pmusamp_tasks_check_name(struct pmusamp_sampler *s);

/* Ends the caller's row, if it is being counted. */
void pmusamp_tasks_mark(struct pmusamp_capture *capture);

#endif
