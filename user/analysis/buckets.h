/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fixed number of equal buckets over a range whose length is not known ahead.
 * When the range outgrows them, neighbours merge in pairs.
 */
#ifndef PMUSAMP_ANALYSIS_BUCKETS_H
#define PMUSAMP_ANALYSIS_BUCKETS_H

#include "util/base.h"

/* A bucket is the caller's struct. All zeros means empty. */
typedef void bucket_merge_fn(void *into, const void *from);

struct buckets {
	char *memory;
	size_t size;		/* of one */
	unsigned int capacity;
	unsigned int shift;	/* each is 1 << @shift wide */
	u64 end;		/* of the range, which starts at 0 */
	bucket_merge_fn *merge;
};

void buckets_init(struct buckets *buckets, unsigned int capacity, size_t size,
		  bucket_merge_fn *merge);
void buckets_uninit(struct buckets *buckets);

/* Makes the range at least @end long. */
void buckets_extend(struct buckets *buckets, u64 end);
unsigned int buckets_used(const struct buckets *buckets);

static inline void *buckets_at(const struct buckets *buckets, unsigned int index)
{
	return buckets->memory + index * buckets->size;
}

/* Where bucket @index starts; for buckets_used(), where the range ends. */
u64 buckets_edge(const struct buckets *buckets, unsigned int index);

/* A walk over the buckets that a stretch of the range touches. */
struct span {
	const struct buckets *buckets;
	u64 from;
	u64 to;
	unsigned int index;
	unsigned int last;
	double share;		/* of the stretch, in the bucket that was last given */
};

/* Extends the range to @to. A stretch of no length lies in the bucket that it ends. */
struct span buckets_span(struct buckets *buckets, u64 from, u64 to);
void *span_next(struct span *span);

#endif
