/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Asks for fewer samples while the reader is behind, so that a ring fills ever
 * more slowly and loses no row. All of this can run in NMI context.
 */
#ifndef PMUSAMP_BACKLOG_H
#define PMUSAMP_BACKLOG_H

#include "stream.h"

/* It starts as zeroes. */
struct pmusamp_backlog {
	u32 shift;		/* take one sample in 2 to this power, at most */
	u32 behind;		/* periodic checks that found the reader behind, less the others */
	u64 head;		/* at the last review */
};

/* Called at a steady rate. */
void pmusamp_backlog_check(struct pmusamp_backlog *backlog, const struct pmusamp_buffer *buffer);

/* Returns the least stride. Samples have taken @sampled bytes since the last call. */
u32 pmusamp_backlog_review(struct pmusamp_backlog *backlog, const struct pmusamp_stream *stream,
			   u64 sampled);

#endif
