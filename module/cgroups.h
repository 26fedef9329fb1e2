/* SPDX-License-Identifier: GPL-2.0 */
/* Which cgroup (v2) a task is in, and telling a CPU that its task may have been moved. */
#ifndef PMUSAMP_CGROUPS_H
#define PMUSAMP_CGROUPS_H

#include <linux/cgroup.h>
#include <linux/smp.h>

struct pmusamp_moves {
	const struct cpumask *cpus;
	/* Runs with interrupts off, on each of @cpus where a task that was moved may be running. */
	void (*check)(struct pmusamp_moves *moves);
};

#ifdef CONFIG_CGROUPS

/* @fd is one of current's descriptors. */
static inline struct cgroup *pmusamp_cgroup_get(int fd)
{
	return cgroup_get_from_fd(fd);
}

static inline void pmusamp_cgroup_put(struct cgroup *cgroup)
{
	if (cgroup)
		cgroup_put(cgroup);
}

/* It lasts for as long as interrupts stay off. */
static __always_inline struct cgroup *pmusamp_cgroup_of(struct task_struct *task)
{
	return rcu_dereference_sched(task->cgroups)->dfl_cgrp;
}

static inline bool pmusamp_cgroup_is_within(struct cgroup *cgroup, struct cgroup *ancestor)
{
	return cgroup_is_descendant(cgroup, ancestor);
}

/* One capture at a time registers this on cgroup_attach_task, with its @moves as the data. */
void pmusamp_moves_probe(void *moves, struct cgroup *to, const char *path,
			 struct task_struct *task, bool whole_process);

/* Before the probe is registered, and once it can no longer be running. */
void pmusamp_moves_begin(struct pmusamp_moves *moves);
void pmusamp_moves_end(void);

#else

static inline struct cgroup *pmusamp_cgroup_get(int fd) { return ERR_PTR(-EOPNOTSUPP); }
static inline void pmusamp_cgroup_put(struct cgroup *cgroup) {}
static inline struct cgroup *pmusamp_cgroup_of(struct task_struct *task) { return NULL; }
static inline bool pmusamp_cgroup_is_within(struct cgroup *a, struct cgroup *b) { return false; }
#define pmusamp_moves_probe NULL
static inline void pmusamp_moves_begin(struct pmusamp_moves *moves) {}
static inline void pmusamp_moves_end(void) {}

#endif

#endif
