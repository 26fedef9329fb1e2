/* SPDX-License-Identifier: GPL-2.0 */
/* The job of a compressed trace's workers: blocks in, zstd frames out. */
#ifndef PMUSAMP_TRACE_COMPRESS_H
#define PMUSAMP_TRACE_COMPRESS_H

#include "trace/feed.h"
#include "util/workers.h"

/*
 * Workers that write to @fd. A job with a CPU holds records of that CPU. Any other
 * holds a stretch of a plain trace, in whole blocks. @nodes outlives the workers.
 */
struct workers *compressors_new(int fd, const char *name, const struct capture_info *info,
				const GPtrArray *nodes);

#endif
