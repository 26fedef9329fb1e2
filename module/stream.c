// SPDX-License-Identifier: GPL-2.0
#include <linux/math64.h>
#include <linux/timekeeping.h>
#include <asm/tsc.h>

#include "stream.h"

#define MAX_ROW_SIZE (sizeof(struct pmusamp_row) + PMUSAMP_MAX_COUNTERS * sizeof(u64))

/* The most that a quick path writes, but for callers. */
#define MAX_QUICK (MAX_ROW_SIZE + sizeof(struct pmusamp_context) + sizeof(struct pmusamp_cgroup))

/* The most that one call writes: a clock, a lost row, a row, and padding to wrap. */
#define MAX_WRITE(max_quick) (sizeof(struct pmusamp_clock) + 3 * (max_quick))

static_assert(PMUSAMP_ROUTINE * MAX_WRITE(MAX_QUICK) < PMUSAMP_MIN_RING_KB * 1024 / 2);
static_assert(PMUSAMP_ROUTINE * MAX_WRITE(MAX_QUICK + PMUSAMP_MAX_CHAIN_SIZE) <
	      PMUSAMP_MIN_CALLERS_RING_KB * 1024 / 2);

void pmusamp_stream_init(struct pmusamp_stream *stream, struct pmusamp_buffer *buffer,
			 unsigned int nr_counters, bool callers, bool with_cgroups)
{
	*stream = (struct pmusamp_stream){
		.published = &buffer->shared->head,
		.shared = buffer->shared,
		.buffer = buffer,
		.nr_counters = nr_counters,
		.sample_size = ALIGN(sizeof(struct pmusamp_sample) + nr_counters * sizeof(u32), 8),
		.max_quick = MAX_ROW_SIZE + pmusamp_context_size(with_cgroups) +
			     (callers ? PMUSAMP_MAX_CHAIN_SIZE : 0),
		.urgency = PMUSAMP_ROUTINE,
		.clock.header = { PMUSAMP_RECORD_CLOCK, 0, sizeof(stream->clock) },
		.context.header = { PMUSAMP_RECORD_CONTEXT, 0, sizeof(stream->context) },
		.context.stride = 1,
		.cgroup.header = { PMUSAMP_RECORD_CGROUP, 0, sizeof(stream->cgroup) },
		.with_cgroups = with_cgroups,
	};
	stream->nearly_full = buffer->size - pmusamp_stream_reserve(stream) - buffer->size / 8;
	memset(stream->shared, 0, sizeof(*stream->shared));
	stream->shared->watermark = U64_MAX;
}

/* The ring counts as full when no more than this is free. */
size_t pmusamp_stream_reserve(const struct pmusamp_stream *stream)
{
	return PMUSAMP_ROUTINE * MAX_WRITE(stream->max_quick);
}

static bool has_room(struct pmusamp_stream *stream)
{
	/* Pairs with the reader's release: it is done with the bytes before the tail. */
	u64 used = stream->head - smp_load_acquire(&stream->shared->tail);

	/* A tail that makes no sense makes the ring full. */
	used = min_t(u64, used, stream->buffer->size);
	stream->tail = stream->head - used;
	return stream->buffer->size - used >= stream->urgency * MAX_WRITE(stream->max_quick);
}

/* Whatever the tail says, this is where writes are kept inside the ring. */
static void *reserve(struct pmusamp_stream *stream, size_t size)
{
	const struct pmusamp_buffer *buffer = stream->buffer;
	size_t offset = stream->head & (buffer->size - 1);
	struct pmusamp_header *pad = buffer->data + offset;

	if (likely(offset + size <= buffer->size))
		return pad;
	*pad = (struct pmusamp_header){ PMUSAMP_RECORD_PAD, 0, buffer->size - offset };
	stream->head += buffer->size - offset;
	return buffer->data;
}

static void put_chain(struct pmusamp_stream *stream, const struct pmusamp_callchain *chain)
{
	memcpy(reserve(stream, chain->header.size), chain, chain->header.size);
	pmusamp_stream_commit(stream, chain->header.size);
}

static void put_wide(struct pmusamp_stream *stream, const struct pmusamp_span *span)
{
	struct pmusamp_row *row;
	size_t size = struct_size(row, counts, stream->nr_counters);
	unsigned int i;

	row = reserve(stream, size);
	row->header = (struct pmusamp_header){ PMUSAMP_RECORD_ROW, span->info, size };
	row->triggers = span->triggers;
	row->ticks = span->ticks;
	row->ip = span->ip;
	row->interval = span->interval;
	row->dropped = span->dropped;
	memcpy(row->work, span->work, sizeof(row->work));
	for (i = 0; i < stream->nr_counters; i++)
		row->counts[i] = span->counts[i];
	pmusamp_stream_commit(stream, size);
}

static bool is_sample(const struct pmusamp_span *span)
{
	return (span->info & PMUSAMP_INFO_REASON) <= PMUSAMP_REASON_TIMER;
}

static bool fits_narrow(const struct pmusamp_stream *stream, const struct pmusamp_span *span)
{
	enum pmusamp_work implied = PMUSAMP_WORK_SWITCH;
	u64 bits = span->ticks - stream->ticks;
	unsigned int i;

	if (is_sample(span))
		implied = span->info & PMUSAMP_INFO_USER ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL;
	for (i = 0; i < stream->nr_counters; i++)
		bits |= span->counts[i];
	return bits <= U32_MAX && span->triggers <= 1 && span->work[implied] &&
	       span->work[0] + span->work[1] + span->work[2] == 1;
}

static void put_narrow(struct pmusamp_stream *stream, const struct pmusamp_span *span)
{
	struct pmusamp_sample *sample = reserve(stream, stream->sample_size);
	unsigned int i;

	sample->header = (struct pmusamp_header){
		PMUSAMP_RECORD_SAMPLE, span->info, stream->sample_size,
	};
	sample->ticks = span->ticks - stream->ticks;
	sample->ip = span->ip;
	for (i = 0; i < stream->nr_counters; i++)
		sample->counts[i] = span->counts[i];
	pmusamp_stream_commit(stream, stream->sample_size);
	if (is_sample(span))
		stream->context.interval += stream->context.stride;
}

/* Notes whose row is about to be lost. Returns false once the lost rows are of several threads. */
static bool lose_thread(struct pmusamp_stream *stream, const struct pmusamp_context *thread,
			u64 start)
{
	struct pmusamp_context *context = &stream->lost_context;

	if (!context->header.size) {
		*context = *thread;
		context->ticks = start;
	} else if (context->tid != thread->tid) {
		context->pid = PMUSAMP_NO_ID;
		context->tid = PMUSAMP_NO_ID;
		memset(context->comm, 0, sizeof(context->comm));
		return false;
	}
	return true;
}

static void lose(struct pmusamp_stream *stream, const struct pmusamp_span *span, u64 rows)
{
	struct pmusamp_span *lost = &stream->lost;
	unsigned int i;

	lost->info |= PMUSAMP_REASON_LOST | (span->info & PMUSAMP_INFO_THROTTLED);
	lost->ticks = span->ticks;
	lost->interval = span->interval;
	lost->dropped += rows;
	for (i = 0; i < PMUSAMP_NR_WORK; i++)
		lost->work[i] += span->work[i];
	for (i = 0; i < stream->nr_counters; i++)
		lost->counts[i] += span->counts[i];
	stream->dropped += rows;
}

/* Writes what was held back. Returns false if there is no room for that and a row. */
static bool catch_up(struct pmusamp_stream *stream)
{
	if (unlikely(!has_room(stream)))
		return false;
	if (unlikely(stream->clock_due)) {
		*(struct pmusamp_clock *)reserve(stream, sizeof(stream->clock)) = stream->clock;
		pmusamp_stream_commit(stream, sizeof(stream->clock));
		stream->clock_due = false;
	}
	if (unlikely(stream->lost.dropped)) {
		struct pmusamp_context *context = reserve(stream, sizeof(*context));

		*context = stream->lost_context;
		pmusamp_stream_commit(stream, sizeof(*context));
		put_wide(stream, &stream->lost);
		memset(&stream->lost, 0, sizeof(stream->lost));
		stream->lost_context.header.size = 0;
		stream->context_due = true;
	}
	return true;
}

void pmusamp_stream_write(struct pmusamp_stream *stream, const struct pmusamp_span *row)
{
	if (likely(catch_up(stream))) {
		size_t size = pmusamp_context_size(stream->with_cgroups);
		bool narrow = fits_narrow(stream, row);

		if (stream->context_due || (narrow && stream->context.interval != row->interval))
			pmusamp_stream_announce(stream, reserve(stream, size), row->interval,
						stream->with_cgroups);
		if (row->chain)
			put_chain(stream, row->chain);
		if (row->entry.header.size) {
			*(struct pmusamp_entry *)reserve(stream, sizeof(row->entry)) = row->entry;
			pmusamp_stream_commit(stream, sizeof(row->entry));
		}
		if (narrow)
			put_narrow(stream, row);
		else
			put_wide(stream, row);
	} else {
		lose_thread(stream, &stream->context, stream->ticks);
		lose(stream, row, 1);
	}
	stream->ticks = row->ticks;
}

static void enter_scratch(struct pmusamp_stream *stream)
{
	stream->ring_head = stream->head;
	stream->published = &stream->unpublished;
	stream->base = (unsigned long)stream->scratch - stream->head;
	/* No callers are written there. */
	stream->room = stream->head + sizeof(stream->scratch) - MAX_ROW_SIZE -
		       pmusamp_context_size(stream->with_cgroups);
	/* Whose the rows were is read from there. */
	stream->context_due = true;
}

/* Writes a record that is no longer than a row can be, unless the ring is nearly full. */
bool pmusamp_stream_put(struct pmusamp_stream *stream, const struct pmusamp_header *record)
{
	if (!catch_up(stream) || pmusamp_stream_nearly_full(stream))
		return false;
	memcpy(reserve(stream, record->size), record, record->size);
	pmusamp_stream_commit(stream, record->size);
	return true;
}

/* The rows in the scratch area are lost. @sum has their counts, and as @dropped their number. */
void pmusamp_stream_leave_scratch(struct pmusamp_stream *stream, const struct pmusamp_span *sum)
{
	const void *record = stream->scratch, *end = pmusamp_stream_next(stream);
	const struct pmusamp_context *context;

	for (; record < end; record += ((const struct pmusamp_header *)record)->size) {
		if (((const struct pmusamp_header *)record)->type != PMUSAMP_RECORD_CONTEXT)
			continue;
		context = record;
		/* The last context may have no row yet, and only a switch brings another. */
		if (record + pmusamp_context_size(stream->with_cgroups) == end ||
		    !lose_thread(stream, context, context->ticks) ||
		    !sum->work[PMUSAMP_WORK_SWITCH])
			break;
	}
	if (sum->dropped)
		lose(stream, sum, sum->dropped);
	stream->head = stream->ring_head;
	stream->published = &stream->shared->head;
	stream->context_due = true;
}

/*
 * Readies the stream for the quick paths, and leaves space for a context whatever @room is.
 * That is short of a full ring, of the ring's end and of the next wake-up, so that one
 * comparison covers them all.
 */
void pmusamp_stream_make_way(struct pmusamp_stream *stream)
{
	const struct pmusamp_buffer *buffer = stream->buffer;
	bool full = !catch_up(stream);
	u64 lap, room;

	pmusamp_stream_wake(stream);
	if (full) {
		enter_scratch(stream);
		return;
	}
	reserve(stream, stream->max_quick);
	lap = round_down(stream->head, buffer->size);
	stream->base = (unsigned long)buffer->data - lap;

	room = max(stream->tail + pmusamp_buffer_threshold(buffer), stream->next_wake);
	room = min_t(u64, room,
		     stream->tail + buffer->size - pmusamp_stream_reserve(stream));
	stream->room = min_t(u64, room, lap + buffer->size - stream->max_quick + 1);
}

/* An irq_work costs an interrupt, so there is one for each quarter of the ring at most. */
void pmusamp_stream_wake(struct pmusamp_stream *stream)
{
	size_t threshold = pmusamp_buffer_threshold(stream->buffer);

	if (stream->head - stream->tail >= threshold && stream->head >= stream->next_wake) {
		stream->next_wake = stream->head + threshold;
		irq_work_queue(&stream->buffer->wake);
	}
}

/*
 * Samples carry TSC stamps, which are far cheaper than the clock. This ties the
 * two together again, and follows NTP's slew. Not for NMI context.
 */
void pmusamp_stream_set_clock(struct pmusamp_stream *stream, u32 layout)
{
	u64 nominal = div_u64((u64)NSEC_PER_MSEC << 32, tsc_khz);
	struct pmusamp_clock *clock = &stream->clock;
	u64 ticks, ns, mult = nominal;
	int tries = 3;

	/* An NMI between the two reads would spoil the pair. */
	do {
		ticks = rdtsc_ordered();
		ns = ktime_get_ns();
	} while (rdtsc_ordered() - ticks > tsc_khz / 2000 && --tries);

	if (ns - clock->ns <= U32_MAX && ticks > clock->ticks)
		mult = div64_u64((ns - clock->ns) << 32, ticks - clock->ticks);
	clock->mult = abs((s64)(mult - nominal)) < nominal / 256 ? mult : nominal;
	clock->layout = layout;
	clock->ticks = ticks;
	clock->ns = ns;
	stream->clock_due = true;
}

/* Tells the reader that no row to come ends before @ns, unless one is held back. */
void pmusamp_stream_promise(struct pmusamp_stream *stream, u64 ns)
{
	if (catch_up(stream) || !stream->lost.dropped)
		/* Pairs with the reader's acquire, which comes before it loads the head. */
		smp_store_release(&stream->shared->watermark, ns);
}

/* Each time that the CPU starts to count. Not for NMI context. */
void pmusamp_stream_start(struct pmusamp_stream *stream, u32 layout, u64 epoch)
{
	/* Hold the reader back before taking the time that rows will start from. */
	pmusamp_stream_promise(stream, max(epoch, stream->clock.ns));
	smp_mb(); /* The reader reads the clock, then the watermarks. */
	pmusamp_stream_set_clock(stream, layout);
	/* A suspend may have set the TSC back. */
	stream->ticks = stream->clock.ticks;
	stream->limit = 0;
	stream->room = 0;
}
