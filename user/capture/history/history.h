/* SPDX-License-Identifier: GPL-2.0 */
/* Holds the last moments of a feed in bounded memory, and gives them as a whole feed at any time. */
#ifndef PMUSAMP_CAPTURE_HISTORY_HISTORY_H
#define PMUSAMP_CAPTURE_HISTORY_HISTORY_H

#include "capture/mappings/roots.h"
#include "trace/feed.h"

struct history;

/* @info and @roots must outlive it and its feeds. @roots may be NULL, if no names are wanted. */
struct history *history_new(const struct capture_info *info, u64 keep_ns, size_t most_bytes, struct roots *roots);
void history_free(struct history *history);
DEFINE_OWNED(history)

/* Keeps a copy of @block. */
void history_add(struct history *history, const struct block *block);

/*
 * Drops what no feed that ends at @end_ns or later needs. Call it after each watermark, with
 * that time or an earlier one. It returns false if it had to drop more, to stay within its memory.
 */
bool history_trim(struct history *history, u64 end_ns);

/* In bytes. */
size_t history_size(const struct history *history);

/* The time up to @end_ns, which a watermark has passed. Any thread may read and free the feed. */
struct feed *history_until(struct history *history, u64 end_ns);

/* Likewise the end of a capture. Its outcome, @whole, must outlive the feed. */
struct feed *history_end(struct history *history, const struct outcome *whole);

#endif
