/* SPDX-License-Identifier: GPL-2.0 */
/* The mappings of the measured processes, for symbols later, and the paths of cgroups. It takes no counter. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_SIDEBAND_H
#define PMUSAMP_CAPTURE_MAPPINGS_SIDEBAND_H

#include "capture/source.h"

struct sideband;

/* Starts watching, then takes a snapshot of the kernel and of what already runs. */
struct sideband *sideband_new(const struct target *target, bool with_data, struct notices *notices,
			      GError **error);

/* Frees it, and gives the number of records that were lost. */
u64 sideband_finish(struct sideband *sideband);

/* Readable when it is time to drain. */
int sideband_fd(const struct sideband *sideband);

/* Gives the next BLOCK_SIDEBAND without waiting; false once all so far has been given. */
bool sideband_next(struct sideband *sideband, struct block *block);

#endif
