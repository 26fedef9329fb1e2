/* SPDX-License-Identifier: GPL-2.0 */
/* Any number of queues in one scratch file. All are filled first, and then read in any order. */
#ifndef PMUSAMP_UTIL_SPOOL_H
#define PMUSAMP_UTIL_SPOOL_H

#include "util/base.h"

/* A private file with no name, so that nothing is left behind. Gives its descriptor, or -1. */
int scratch_open(const char *directory, GError **error);

struct spool {
	int fd;
	u64 size;
	GError *fault;		/* the first; from then on, queues are empty */
};

/* Where a part of a queue is in the file. Each part starts with the link to the next. */
struct spool_link {
	u64 offset;
	u64 size;
};

/* A zeroed queue is empty. It holds memory only while it is being filled or read. */
struct queue {
	struct spool_link first;
	u64 last_offset;
	GByteArray *buffer;
	size_t taken;
};

/* @size is a multiple of 8. */
void queue_put(struct spool *spool, struct queue *queue, const void *item, size_t size);
/* Call it after the last item. */
void queue_flush(struct spool *spool, struct queue *queue);

/* The first item, valid until the next call, or NULL. */
const void *queue_peek(struct spool *spool, struct queue *queue);

static inline void queue_pop(struct queue *queue, size_t size)
{
	queue->taken += size;
}

void queue_clear(struct queue *queue);

#endif
