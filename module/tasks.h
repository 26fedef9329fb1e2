/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps each row to one thread and one cgroup, through the kernel's tracepoints. */
#ifndef PMUSAMP_TASKS_H
#define PMUSAMP_TASKS_H

#include "cgroups.h"
#include "failure.h"
#include "sampler.h"

struct pmusamp_tasks {
	/* Whole CPUs are counted if both are NULL. */
	struct pmusamp_threads *threads;
	struct cgroup *cgroup;

	struct pid_namespace *ns;
	const struct pmusamp_config *config;
	struct pmusamp_failure *failure;
	struct pmusamp_moves moves;
};

int pmusamp_tasks_find_tracepoints(void);

/* Ids and descriptors are the caller's. Call uninit even if this fails. */
int pmusamp_tasks_init(struct pmusamp_tasks *tasks, const struct pmusamp_config *config,
		       const struct pmusamp_targets *targets, struct pmusamp_failure *failure);
void pmusamp_tasks_uninit(struct pmusamp_tasks *tasks);

int pmusamp_tasks_attach(struct pmusamp_tasks *tasks, const struct pmusamp_targets *targets);
void pmusamp_tasks_detach(struct pmusamp_tasks *tasks);

/* On the sampler's CPU with interrupts off: entered for the first, not for the second. */
void pmusamp_tasks_adopt(struct pmusamp_tasks *tasks, struct pmusamp_sampler *s);
void pmusamp_tasks_check_name(struct pmusamp_tasks *tasks, struct pmusamp_sampler *s);

/* Ends the caller's row, if it is being counted. */
void pmusamp_tasks_mark(struct pmusamp_tasks *tasks);

#endif
