/* SPDX-License-Identifier: GPL-2.0 */
/* Why a capture was refused or has to end, and the work item that ends it. */
#ifndef PMUSAMP_FAILURE_H
#define PMUSAMP_FAILURE_H

#include <linux/pmusamp.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

struct pmusamp_failure {
	raw_spinlock_t lock; /* @cause */
	struct pmusamp_cause cause;
	struct work_struct stop;
};

void pmusamp_failure_init(struct pmusamp_failure *failure, work_func_t stop);
void pmusamp_failure_uninit(struct pmusamp_failure *failure);

/* Has the capture stopped soon, for @cause if it is the first. Any context but NMI. */
void pmusamp_failure_report(struct pmusamp_failure *failure, const struct pmusamp_cause *cause);

void pmusamp_failure_set(struct pmusamp_failure *failure, const struct pmusamp_cause *cause);
struct pmusamp_cause pmusamp_failure_cause(struct pmusamp_failure *failure);

/* The error number for the cause, or 0 if there is none. */
int pmusamp_failure_errno(struct pmusamp_failure *failure);

#endif
