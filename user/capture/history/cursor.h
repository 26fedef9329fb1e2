/* SPDX-License-Identifier: GPL-2.0 */
/* A place in one CPU's stream, and what a reader that starts there has to know of the records before it. */
#ifndef PMUSAMP_CAPTURE_HISTORY_CURSOR_H
#define PMUSAMP_CAPTURE_HISTORY_CURSOR_H

#include "util/base.h"

/* A row that begins or ends regions. */
struct region_event {
	u64 ns;
	u32 cpu;
	u32 tid;
	enum pmusamp_reason reason;
	char name[PMUSAMP_REGION_NAME_SIZE + 1];
};

struct cursor;

/* Adds a struct region_event to @events for each such row that it skips, unless that is NULL. */
struct cursor *cursor_new(u32 cpu, GArray *events);
void cursor_free(struct cursor *cursor);

/*
 * Skips the next @records up to the first row that ends after @until_ns, and returns their size.
 * @least_ns is the watermark that came before them.
 */
size_t cursor_skip(struct cursor *cursor, const u8 *records, size_t size, u64 least_ns, u64 until_ns);

/* Records that stand in for all that was skipped. They hold no row. */
GBytes *cursor_opening(const struct cursor *cursor);

#endif
