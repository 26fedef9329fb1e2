/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a CPU joins a capture, starts, is checked, stops and leaves it. But for alloc
 * and free, call these on that CPU with interrupts off. A CPU that cannot go on
 * reports a failure.
 */
#ifndef PMUSAMP_CPU_H
#define PMUSAMP_CPU_H

#include "registers.h"
#include "tasks.h"

struct pmusamp_cpu {
	struct pmusamp_sampler sampler;
	struct pmusamp_registers registers;
	struct hrtimer check;
	bool joined;
	const struct pmusamp_config *config;
	struct pmusamp_tasks *tasks;
	struct pmusamp_failure *failure;
};

struct pmusamp_cpu *pmusamp_cpu_alloc(unsigned int number, const struct pmusamp_config *config,
				      struct pmusamp_buffer *buffer, struct pmusamp_tasks *tasks,
				      struct pmusamp_failure *failure);
void pmusamp_cpu_free(struct pmusamp_cpu *cpu);

void pmusamp_cpu_join(struct pmusamp_cpu *cpu);
const struct pmusamp_layout *pmusamp_cpu_find_layout(struct pmusamp_cpu *cpu);
void pmusamp_cpu_start(struct pmusamp_cpu *cpu, u64 epoch, bool kernel_ips);
void pmusamp_cpu_leave(struct pmusamp_cpu *cpu, enum pmusamp_reason reason);

/* Stops the calling CPU's counters, if it is sampling, and nothing else. */
void pmusamp_cpu_panic(void);

#endif
