/* SPDX-License-Identifier: GPL-2.0 */
/* A perf event that has no register, and bars all other hardware events from its CPU. */
#ifndef PMUSAMP_PLACEHOLDER_H
#define PMUSAMP_PLACEHOLDER_H

#include <linux/types.h>

struct mm_struct;

/* The type of @cpu's core PMU, or the error with which perf refuses its events. */
int pmusamp_placeholder_type(unsigned int cpu);

/* Fails with -EBUSY if a pinned event is there first. Remove it even if this fails. */
int pmusamp_placeholder_add(unsigned int cpu);
void pmusamp_placeholder_remove(unsigned int cpu);
bool pmusamp_placeholder_is_active(unsigned int cpu);

/* With interrupts off: whether this CPU has one, and whether perf has taken it off for good. */
bool pmusamp_placeholder_is_here(void);
bool pmusamp_placeholder_was_evicted(void);

/* Once @cpu has one. Fails with -ESRCH if @mm's last user has gone. */
int pmusamp_placeholder_clear_dirty(unsigned int cpu, struct mm_struct *mm);

#endif
