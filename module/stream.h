/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Writes one CPU's records into its ring, and keeps what finds no room. Setting
 * the clock aside, this can run in NMI context; sampler.h says who may call it when.
 */
#ifndef PMUSAMP_STREAM_H
#define PMUSAMP_STREAM_H

#include "buffer.h"

#define PMUSAMP_MAX_CHAIN_SIZE \
	(sizeof(struct pmusamp_callchain) + PMUSAMP_MAX_CALLERS * sizeof(u64))

/* A row before it is a record. */
struct pmusamp_span {
	u8 info;
	u32 triggers;
	u64 ticks;
	u64 ip;
	const struct pmusamp_callchain *chain;	/* or NULL */
	struct pmusamp_entry entry;	/* or zeroes */
	u64 interval;
	u64 dropped;
	u64 work[PMUSAMP_NR_WORK];
	u64 counts[PMUSAMP_MAX_COUNTERS];
};

/* How much of the ring must be free for a write, in multiples of the largest. */
enum pmusamp_urgency {
	PMUSAMP_FINAL,		/* the capture's last records, which always fit */
	PMUSAMP_PAUSING = 2,	/* the last before a CPU goes offline or to sleep */
	PMUSAMP_ROUTINE = 4,
};

/*
 * While the ring is full, the quick paths write to a scratch area instead, so that they
 * cost what they always do. The ring is looked at again each time that is used up,
 * which with the default events is no more often than the governor is due.
 */
#define PMUSAMP_SCRATCH_SIZE 11264

struct pmusamp_stream {
	u64 head;
	u64 limit;		/* the quick path may write a sample while @head is below it */
	unsigned long base;	/* plus @head, the next record's address */
	u64 *published;		/* the ring's head, or @unpublished */
	u64 ticks;		/* where the open row starts */
	u64 sample_size;
	u64 room;		/* below it, @max_quick bytes fit at @head with no more checks */

	struct pmusamp_ring *shared;
	struct pmusamp_buffer *buffer;
	unsigned int nr_counters;
	size_t max_quick;	/* the most that a quick path writes */
	enum pmusamp_urgency urgency;
	u64 tail;		/* as last read, and made plausible */
	u64 nearly_full;	/* in bytes used; more than the threshold */
	u64 next_wake;
	u64 dropped;

	/* As the reader has them, unless they are due. */
	struct pmusamp_clock clock;
	struct pmusamp_context context;
	struct pmusamp_cgroup cgroup;
	bool clock_due;
	bool context_due;
	bool with_cgroups;	/* @cgroup is written after each @context */

	struct pmusamp_context lost_context;
	struct pmusamp_span lost;

	u64 ring_head;		/* while @head runs over the scratch area */
	u64 unpublished;
	u64 scratch[PMUSAMP_SCRATCH_SIZE / sizeof(u64)];
};

void pmusamp_stream_init(struct pmusamp_stream *stream, struct pmusamp_buffer *buffer,
			 unsigned int nr_counters, bool callers, bool with_cgroups);
void pmusamp_stream_start(struct pmusamp_stream *stream, u32 layout, u64 epoch);
void pmusamp_stream_set_clock(struct pmusamp_stream *stream, u32 layout);
void pmusamp_stream_write(struct pmusamp_stream *stream, const struct pmusamp_span *row);
bool pmusamp_stream_put(struct pmusamp_stream *stream, const struct pmusamp_header *record);
void pmusamp_stream_make_way(struct pmusamp_stream *stream);
void pmusamp_stream_leave_scratch(struct pmusamp_stream *stream, const struct pmusamp_span *sum);
size_t pmusamp_stream_reserve(const struct pmusamp_stream *stream);
void pmusamp_stream_wake(struct pmusamp_stream *stream);
void pmusamp_stream_promise(struct pmusamp_stream *stream, u64 ns);

static inline void pmusamp_stream_set_urgency(struct pmusamp_stream *stream,
					      enum pmusamp_urgency urgency)
{
	stream->urgency = urgency;
}

/* @comm has room for 16 bytes, and is padded with NULs. */
static __always_inline void pmusamp_stream_set_thread(struct pmusamp_stream *stream, u32 pid,
						      u32 tid, const char *comm)
{
	stream->context.pid = pid;
	stream->context.tid = tid;
	memcpy(stream->context.comm, comm, sizeof(stream->context.comm));
	stream->context_due = true;
}

/* Along with the thread. */
static inline void pmusamp_stream_set_cgroup(struct pmusamp_stream *stream, u64 id)
{
	stream->cgroup.id = id;
}

/* If so, pmusamp_stream_leave_scratch() has to come before any call but the inlines below. */
static inline bool pmusamp_stream_in_scratch(const struct pmusamp_stream *stream)
{
	return stream->published == &stream->unpublished;
}

/* By the tail as it was last read. What is left is for rows, which cannot wait. */
static inline bool pmusamp_stream_nearly_full(const struct pmusamp_stream *stream)
{
	return stream->head - stream->tail >= stream->nearly_full;
}

/* Where the next record goes, once way has been made. */
static __always_inline void *pmusamp_stream_next(const struct pmusamp_stream *stream)
{
	return (void *)(stream->base + stream->head);
}

/* Hands the @size bytes at the head to the reader. */
static __always_inline void pmusamp_stream_commit(struct pmusamp_stream *stream, u64 size)
{
	u64 head = stream->head + size;

	stream->head = head;
	/* Pairs with the reader's acquire: the record is whole before it is seen. */
	smp_store_release(stream->published, head);
}

/* What announcing a context writes. */
static __always_inline size_t pmusamp_context_size(bool with_cgroups)
{
	return sizeof(struct pmusamp_context) + (with_cgroups ? sizeof(struct pmusamp_cgroup) : 0);
}

/* Writes the context to @record, which is at the head. The next row is in @interval. */
static __always_inline void pmusamp_stream_announce(struct pmusamp_stream *stream,
						    struct pmusamp_context *record, u64 interval,
						    bool with_cgroups)
{
	stream->context.ticks = stream->ticks;
	stream->context.interval = interval;
	stream->context_due = false;
	*record = stream->context;
	if (with_cgroups)
		*(struct pmusamp_cgroup *)(record + 1) = stream->cgroup;
	pmusamp_stream_commit(stream, pmusamp_context_size(with_cgroups));
}

#endif
