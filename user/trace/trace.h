/* SPDX-License-Identifier: GPL-2.0 */
/* Trace files. Documentation/internals/formats.md describes them. */
#ifndef PMUSAMP_TRACE_TRACE_H
#define PMUSAMP_TRACE_TRACE_H

#include "trace/feed.h"

#define TRACE_DEFAULT_PATH "pmusamp.data"

/* Opens a trace, compressed or not; "-" is standard input. */
struct feed *trace_open(const char *path, struct notices *notices, GError **error);

#define TRACE_READ_ENDED UINT64_MAX

/* In bytes. @total is 0 if it is not known, and @done is TRACE_READ_ENDED once reading is over. */
typedef void trace_progress_fn(u64 done, u64 total);

/* Has @progress called after each block of a feed of trace_open(). */
void trace_on_progress(struct feed *feed, trace_progress_fn *progress);

/* Writes all of @feed to @fd as it comes, without looking at the records. */
bool trace_write(struct feed *feed, int fd, const char *name, bool compressed, GError **error);

#endif
