/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a CPU joins a capture, starts, stops and leaves it. But for alloc, finish
 * and free, call these on that CPU with interrupts off. A CPU that cannot go on
 * aborts the capture.
 */
#ifndef PMUSAMP_CPU_H
#define PMUSAMP_CPU_H

#include "sampler.h"

struct pmusamp_sampler *pmusamp_cpu_alloc(struct pmusamp_capture *capture, unsigned int cpu);
void pmusamp_cpu_join(struct pmusamp_sampler *s);
void pmusamp_cpu_repair(struct pmusamp_sampler *s);
bool pmusamp_cpu_pick_layout(struct pmusamp_sampler *s);
void pmusamp_cpu_start(struct pmusamp_sampler *s);
void pmusamp_cpu_stop(struct pmusamp_sampler *s, enum pmusamp_reason reason);
void pmusamp_cpu_leave(struct pmusamp_sampler *s, enum pmusamp_reason reason);
void pmusamp_cpu_finish(struct pmusamp_sampler *s);
void pmusamp_cpu_free(struct pmusamp_sampler *s);

#endif
