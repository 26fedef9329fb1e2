// SPDX-License-Identifier: GPL-2.0
#include "analysis/buckets.h"

void buckets_init(struct buckets *buckets, unsigned int capacity, size_t size,
		  bucket_merge_fn *merge)
{
	*buckets = (struct buckets){
		.size = size,
		.capacity = MAX(capacity & ~1U, 2),
		.merge = merge,
	};
	buckets->memory = g_malloc0_n(buckets->capacity, size);
}

void buckets_uninit(struct buckets *buckets)
{
	g_free(buckets->memory);
}

static void widen(struct buckets *buckets)
{
	unsigned int half = buckets->capacity / 2;

	for (unsigned int i = 0; i < half; i++) {
		memmove(buckets_at(buckets, i), buckets_at(buckets, 2 * i), buckets->size);
		buckets->merge(buckets_at(buckets, i), buckets_at(buckets, 2 * i + 1));
	}
	memset(buckets_at(buckets, half), 0, half * buckets->size);
	buckets->shift++;
}

/* The index of the bucket that holds the last unit before @end. */
static u64 index_before(const struct buckets *buckets, u64 end)
{
	return end ? (end - 1) >> buckets->shift : 0;
}

void buckets_extend(struct buckets *buckets, u64 end)
{
	while (index_before(buckets, end) >= buckets->capacity)
		widen(buckets);
	buckets->end = MAX(buckets->end, end);
}

unsigned int buckets_used(const struct buckets *buckets)
{
	return index_before(buckets, buckets->end) + 1;
}

u64 buckets_edge(const struct buckets *buckets, unsigned int index)
{
	return index < buckets_used(buckets) ? (u64)index << buckets->shift : buckets->end;
}

struct span buckets_span(struct buckets *buckets, u64 from, u64 to)
{
	struct span span = { .buckets = buckets, .from = from, .to = to };

	buckets_extend(buckets, to);
	span.last = index_before(buckets, to);
	span.index = from < to ? from >> buckets->shift : span.last;
	return span;
}

void *span_next(struct span *span)
{
	unsigned int shift = span->buckets->shift;
	u64 from, to;

	if (span->index > span->last)
		return NULL;
	from = MAX(span->from, (u64)span->index << shift);
	to = span->index == span->last ? span->to : (u64)(span->index + 1) << shift;
	if (from == span->from && to == span->to)
		span->share = 1;
	else
		span->share = (double)(to - from) / (span->to - span->from);
	return buckets_at(span->buckets, span->index++);
}
