/* SPDX-License-Identifier: GPL-2.0 */
/* Plays a part of a capture from memory as a feed of its own, whose outcome is of just the rows in it. */
#ifndef PMUSAMP_CAPTURE_HISTORY_REPLAY_H
#define PMUSAMP_CAPTURE_HISTORY_REPLAY_H

#include "trace/feed.h"

struct replay_spec {
	const struct capture_info *info;	/* must outlive the feed */
	u64 start_ns;		/* these two as in the description */
	u64 keep_ns;
	u64 end_ns;
	/* The capture's, which must outlive the feed. With NULL it goes on, and rows after @end_ns are left out. */
	const struct outcome *whole;
	u64 earlier_markers;
	u64 lost_mappings;
	GPtrArray *held;	/* is freed with the feed */
};

/* Once its blocks are added, any thread may read and free it. */
struct feed *replay_new(const struct replay_spec *spec);

/* Takes @data, which is NULL for a watermark, in place of the block's own. */
void replay_add(struct feed *feed, const struct block *block, GBytes *data);

#endif
