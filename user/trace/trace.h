/* SPDX-License-Identifier: GPL-2.0 */
/* Trace files. Documentation/internals/formats.md describes them. */
#ifndef PMUSAMP_TRACE_TRACE_H
#define PMUSAMP_TRACE_TRACE_H

#include "trace/feed.h"

#define TRACE_DEFAULT_PATH "pmusamp.data"

/* Opens a trace, compressed or not; "-" is standard input. */
struct feed *trace_open(const char *path, GError **error);

/* Shows how far a feed of trace_open() has got, if standard error is a terminal. */
void trace_show_progress(struct feed *feed);

/* Writes all of @feed to @fd as it comes, without looking at the records. */
bool trace_write(struct feed *feed, int fd, const char *name, bool compressed, GError **error);

#endif
