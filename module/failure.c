// SPDX-License-Identifier: GPL-2.0
#include "failure.h"

void pmusamp_failure_init(struct pmusamp_failure *failure, work_func_t stop)
{
	raw_spin_lock_init(&failure->lock);
	INIT_WORK(&failure->stop, stop);
}

void pmusamp_failure_uninit(struct pmusamp_failure *failure)
{
	cancel_work_sync(&failure->stop);
}

void pmusamp_failure_report(struct pmusamp_failure *failure, const struct pmusamp_cause *cause)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&failure->lock, flags);
	if (!failure->cause.code)
		failure->cause = *cause;
	raw_spin_unlock_irqrestore(&failure->lock, flags);
	schedule_work(&failure->stop);
}

void pmusamp_failure_set(struct pmusamp_failure *failure, const struct pmusamp_cause *cause)
{
	raw_spin_lock_irq(&failure->lock);
	failure->cause = *cause;
	raw_spin_unlock_irq(&failure->lock);
}

struct pmusamp_cause pmusamp_failure_cause(struct pmusamp_failure *failure)
{
	struct pmusamp_cause cause;

	raw_spin_lock_irq(&failure->lock);
	cause = failure->cause;
	raw_spin_unlock_irq(&failure->lock);
	return cause;
}

int pmusamp_failure_errno(struct pmusamp_failure *failure)
{
	switch (pmusamp_failure_cause(failure).code) {
	case PMUSAMP_CAUSE_NONE:
		return 0;
	case PMUSAMP_CAUSE_PERF:
	case PMUSAMP_CAUSE_FIRMWARE:
	case PMUSAMP_CAUSE_RDPMC:
		return -EBUSY;
	case PMUSAMP_CAUSE_THREADS:
		return -ENOSPC;
	default:
		return -ENODEV;
	}
}
