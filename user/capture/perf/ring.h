/* SPDX-License-Identifier: GPL-2.0 */
/* Opening a perf event, and reading the rings that the kernel writes records to. */
#ifndef PMUSAMP_CAPTURE_PERF_RING_H
#define PMUSAMP_CAPTURE_PERF_RING_H

#include <sys/types.h>

#include "capture/perf/records.h"

/*
 * perf_event_open(), with close-on-exec and @attr's size filled in. It raises the
 * limit on descriptors when that is in the way. Gives -1 and errno on failure.
 */
int perf_open(struct perf_event_attr *attr, pid_t tid, int cpu, int group);
/* Likewise, for the cgroup whose directory @cgroup is a descriptor of. */
int perf_open_cgroup(struct perf_event_attr *attr, int cgroup, int cpu, int group);

/* A zeroed one is not mapped. Fields that start with k point into memory shared with the kernel. */
struct perf_ring {
	struct perf_event_mmap_page *kpage;
	const u8 *kdata;
	size_t size;
	int fd;			/* of the event that it was mapped from */
	u64 head;		/* as last seen */
	u64 tail;
	u64 until;		/* the latest time that a perf_record_fn may take a record of */
	u64 earlier_tail;	/* when the head was seen */
	bool nearly_full;	/* at some time, so a record may have found no room */
	u8 *joined;		/* a copy of a record that straddles the end */
	void *owner;		/* for the caller to set, once it is mapped */
};

/*
 * Maps the ring of the event @fd, which stays the caller's. It has @size bytes, a
 * power of two, or fewer if the limit on locked memory leaves no more.
 */
bool perf_ring_map(struct perf_ring *ring, int fd, size_t size, GError **error);
void perf_ring_unmap(struct perf_ring *ring);

/* The largest size at which @count rings fit in the locked memory that perf grants everyone. */
size_t perf_ring_allowance(unsigned int count);

/* The oldest record in one piece, or NULL. It is valid until it is consumed. */
const struct perf_event_header *perf_ring_peek(struct perf_ring *ring);
void perf_ring_consume(struct perf_ring *ring, const struct perf_event_header *record);

/* Rings, one for each CPU, that are read as one stream. Each stays where its owner has put it. */
struct perf_rings {
	int epoll;		/* readable when a ring is half full; others may add to it */
	GPtrArray *mapped;
};

/* Call the second even if the first fails. It unmaps every ring. */
bool perf_rings_init(struct perf_rings *rings, GError **error);
void perf_rings_uninit(struct perf_rings *rings);

/* Has the event @fd write to @ring. The first event maps it, with @size bytes at most. */
bool perf_rings_attach(struct perf_rings *rings, struct perf_ring *ring, int fd, size_t size,
		       GError **error);
void perf_rings_unmap(struct perf_rings *rings, struct perf_ring *ring);

typedef void perf_record_fn(struct perf_ring *ring, const struct perf_event_header *record, void *data);

/* A perf_record_fn may take more than its @record: the size of that and what follows it in one piece. */
static inline size_t perf_ring_contiguous(const struct perf_ring *ring, const struct perf_event_header *record)
{
	if ((const u8 *)record == ring->joined)
		return record->size;
	return MIN(ring->head - ring->tail, ring->size - (ring->tail & (ring->size - 1)));
}

/* It has then taken @size bytes of records beyond its own. */
static inline void perf_ring_skip(struct perf_ring *ring, size_t size)
{
	ring->tail += size;
}

/*
 * Gives @fn the records up to the time @until, oldest first. That time must have passed:
 * the fork before a later record could still go to a ring that has been looked at.
 */
void perf_rings_read(struct perf_rings *rings, u64 until, perf_record_fn *fn, void *data);

#endif
