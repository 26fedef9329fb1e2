/* SPDX-License-Identifier: GPL-2.0 */
/* A feed yields the blocks of a capture, live or from a trace file. */
#ifndef PMUSAMP_TRACE_FEED_H
#define PMUSAMP_TRACE_FEED_H

#include "trace/info.h"
#include "util/notices.h"

#define NO_CPU		UINT32_MAX	/* the stream of rows that belong to no one CPU */
#define MAX_BLOCK_SIZE	(16 << 20)

enum block_type {
	BLOCK_RECORDS,		/* the next whole records of @cpu's stream */
	BLOCK_SIDEBAND,		/* MAP, FORK, EXEC, EXIT and CGROUP_PATH records, in any order */
	BLOCK_WATERMARK,	/* nothing that follows is earlier than @ns */
	BLOCK_END,		/* the last block */
};

struct block {
	enum block_type type;
	u32 cpu;
	u64 ns;
	const void *data;	/* 8-byte aligned, and valid until the next block */
	size_t size;
	bool more;		/* records follow at once, and @data lasts as long as theirs */
};

struct feed {
	const struct capture_info *info;
	/* Set by BLOCK_END. It stays NULL for a trace that was cut short. */
	const struct outcome *outcome;
	bool cut;		/* BLOCK_END came where the file broke off */
	bool piped;		/* it is a trace that cannot be read ahead, so its names are of no use */
	/* For the feed and its readers. It is the caller's, and may be NULL. */
	struct notices *notices;
	/* A live feed waits for data, and yields a watermark at every wake-up. */
	bool (*next)(struct feed *feed, struct block *block, GError **error);
	void (*free)(struct feed *feed);
	/* May be NULL. See feed_names(). */
	GByteArray *(*names)(struct feed *feed);
	/* NULL unless counting can be paused. For how much of the time between these two it was. */
	u64 (*disabled_ns)(struct feed *feed, u64 from_ns, u64 to_ns);
};

/* The records of symbols/names.h, or NULL. A file has them at any time, and a capture at its end. */
static inline GByteArray *feed_names(struct feed *feed)
{
	return feed->names ? feed->names(feed) : NULL;
}

static inline void feed_free(struct feed *feed)
{
	feed->free(feed);
}

DEFINE_OWNED(feed)

#endif
