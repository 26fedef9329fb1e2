// SPDX-License-Identifier: GPL-2.0
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/sizes.h>

#include "backlog.h"

/* In periodic checks. A reader that is late once costs no samples. */
#define PATIENCE	2
#define MEMORY		50

#define MAX_SHIFT	16
/* With less room than this, rows are being lost already, and longer ones would save none. */
#define LEAST_ROOM	SZ_4K

/* The reader can write both of these, and so slow its own capture down. */
static size_t ring_used(const struct pmusamp_buffer *buffer)
{
	u64 used = READ_ONCE(buffer->shared->head) - READ_ONCE(buffer->shared->tail);

	return min_t(u64, used, buffer->size);
}

void pmusamp_backlog_check(struct pmusamp_backlog *backlog, const struct pmusamp_buffer *buffer)
{
	size_t used = ring_used(buffer);

	if (used >= pmusamp_buffer_threshold(buffer))
		backlog->behind = min_t(u32, backlog->behind + 1, MEMORY);
	else if (backlog->behind && !backlog->shift)
		backlog->behind--;
	if (backlog->shift && used < pmusamp_buffer_threshold(buffer) / 2)
		backlog->shift--;
}

u32 pmusamp_backlog_review(struct pmusamp_backlog *backlog, const struct pmusamp_stream *stream,
			   u64 sampled)
{
	const struct pmusamp_buffer *buffer = stream->buffer;
	size_t least = max_t(size_t, LEAST_ROOM, pmusamp_stream_reserve(stream) + 1);
	size_t room = buffer->size - ring_used(buffer);
	u64 head = READ_ONCE(buffer->shared->head);

	/*
	 * Each time that the room halves, the stride grows fourfold, so the rest lasts twice
	 * as long. That is no use if it is context switches that fill the ring.
	 */
	if (backlog->behind >= PATIENCE && room >= least && room <= buffer->size / 2 &&
	    sampled >= (head - backlog->head) / 4)
		backlog->shift = clamp_t(u32, 2 * ilog2(buffer->size / room) - 1, backlog->shift,
					 MAX_SHIFT);
	backlog->head = head;
	return 1U << backlog->shift;
}
