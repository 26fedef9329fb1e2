/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf event, and reading the ring that the kernel writes its records to. */
#ifndef PMUSAMP_CAPTURE_PERF_RING_H
#define PMUSAMP_CAPTURE_PERF_RING_H

#include <sys/types.h>

#include "events/perf-abi.h"
#include "util/base.h"

/*
 * perf_event_open(), with close-on-exec and @attr's size filled in. It raises the
 * limit on descriptors when that is in the way. Gives -1 and errno on failure.
 */
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group);

struct perf_ring;

/*
 * Maps the ring of the event @fd, which stays the caller's. It has @size bytes, a
 * power of two, or fewer if the limit on locked memory leaves no more. Unless the
 * event says otherwise, @fd is readable when the ring is half full.
 */
struct perf_ring *perf_ring_new(int fd, size_t size, GError **error);
void perf_ring_free(struct perf_ring *ring);

/* The largest size at which @count rings fit in the locked memory that perf grants everyone. */
size_t perf_ring_allowance(unsigned int count);

/*
 * The next record in one piece, valid until the next call. NULL ends a pass, which
 * holds what had been written when it began.
 */
const struct perf_event_header *perf_ring_next(struct perf_ring *ring);

/* In place of that, for a reader that merges rings: the oldest record or NULL, and its end. */
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring);
void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *record);

/* Whether it may have been too full for a record at some time. */
bool perf_ring_was_nearly_full(const struct perf_ring *ring);

#endif
