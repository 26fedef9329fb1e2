/* SPDX-License-Identifier: GPL-2.0 */
/* The threads that a capture follows. Only alloc and free may sleep or allocate. */
#ifndef PMUSAMP_THREADS_H
#define PMUSAMP_THREADS_H

#include "sampler.h"

/* Once it is in the table, only the thread itself and its switches touch an entry. */
struct pmusamp_thread {
	struct hlist_node node;
	/* The key, as an exec can swap thread ids. It is compared, never followed. */
	const struct task_struct *task;
	u32 pid;
	u32 tid;
	bool awaits_exec;
	struct pmusamp_position positions[];	/* one for each trigger */
};

struct pmusamp_threads;

struct pmusamp_threads *pmusamp_threads_alloc(const struct pmusamp_config *config);
void pmusamp_threads_free(struct pmusamp_threads *threads);
int pmusamp_threads_add(struct pmusamp_threads *threads, const struct task_struct *task, u32 pid,
			u32 tid, bool awaits_exec);
struct pmusamp_thread *pmusamp_threads_find(struct pmusamp_threads *threads,
					    const struct task_struct *task);
void pmusamp_threads_remove(struct pmusamp_threads *threads, const struct task_struct *task);
unsigned int pmusamp_threads_count(const struct pmusamp_threads *threads);

#endif
