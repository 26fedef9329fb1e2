/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture's counts leave out or mix up. A trace keeps it, and each view repeats it. */
#ifndef PMUSAMP_TRACE_WARNINGS_H
#define PMUSAMP_TRACE_WARNINGS_H

#include "trace/feed.h"

/* Adds to @outcome's warnings, and takes @text, which may be NULL. */
void warnings_add(struct outcome *outcome, char *text);

/* What it means that a capture's rows are mixed, or NULL if they are not. */
const char *warnings_mixed_rows(const struct capture_info *info);

/* Appends copies of those of a feed that has been read to its end. */
void warnings_collect(const struct feed *feed, GPtrArray *messages);

#endif
