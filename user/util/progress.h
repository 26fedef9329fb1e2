/* SPDX-License-Identifier: GPL-2.0 */
/* A meter on standard error, for work that takes a while. Only a terminal gets it. */
#ifndef PMUSAMP_UTIL_PROGRESS_H
#define PMUSAMP_UTIL_PROGRESS_H

#include "util/base.h"

/* A zeroed one shows nothing. */
struct progress {
	const char *label;
	u64 total;		/* in bytes; 0 if it is not known */
	u64 due_ns;
	bool drawn;
};

/* @label must outlive the meter. */
void progress_start(struct progress *progress, const char *label, u64 total);

/* Costs a look at the clock. */
void progress_update(struct progress *progress, u64 done);

/* Wipes the meter for good. */
void progress_end(struct progress *progress);

#endif
