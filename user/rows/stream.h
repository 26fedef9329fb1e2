/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's records, held as they came and decoded a row at a time. */
#ifndef PMUSAMP_ROWS_STREAM_H
#define PMUSAMP_ROWS_STREAM_H

#include "rows/row.h"

/* What each row needs comes first, as the streams of many CPUs take turns in the cache. */
struct stream {
	u64 time_ns;		/* the end of @head */
	u64 start_ns;		/* and its start */
	u32 cpu;
	unsigned int index;	/* among the merger's streams */
	const struct pmusamp_header *head;	/* the next row, or NULL if none is held */
	struct carry *carry;	/* the merger's note of the thread; a CONTEXT clears it */
	struct cost_estimate *estimate;	/* the merger's too; freed with the stream */

	const struct capture_info *info;
	const u8 *next;		/* in the first chunk */
	const u8 *end;
	u32 sample_size;
	bool no_callers;	/* there is a @head, and it has none */
	bool bare;		/* @head is a SAMPLE that follows another row at once */
	struct pmusamp_clock clock;
	struct pmusamp_context context;	/* its ticks and interval move on with each row */
	u64 sums[MAX_EVENTS];	/* the raw counts of all that was taken */

	GQueue chunks;		/* of GBytes */
	size_t *held;		/* counts the bytes in chunks */
	u64 cgroup;		/* its id, or 0 */
	const char *cgroup_path;	/* the merger's note of that */
	GArray *callers;
	const char *entry;	/* for @head, or NULL */
	struct pmusamp_access access;	/* likewise, or zeroes */
	GArray *regions;	/* likewise, of struct region_record; whoever takes them empties it */
	struct pmusamp_entry last_entry;
	struct pmusamp_access taken_access;	/* that of the last row that was taken */
	bool has_times;		/* for @head */
	struct pmusamp_time times[MAX_EVENTS];
	enum marker_kind marker_kind;
	char marker[PMUSAMP_REGION_NAME_SIZE + 1];	/* the last one's name */
};

struct stream *stream_new(const struct capture_info *info, u32 cpu, size_t *held);
void stream_free(struct stream *stream);

/* Keeps a copy of @size bytes of records. No row in them will end before @least_ns. */
void stream_append(struct stream *stream, const void *records, size_t size, u64 least_ns);

/* stream_advance() for records of any kind. */
bool stream_walk(struct stream *stream, GError **error);

static inline void stream_set_head(struct stream *stream, const struct pmusamp_header *header, u64 ticks)
{
	u64 ns = clock_ns(&stream->clock, ticks);

	stream->head = header;
	stream->context.ticks = ticks;
	stream->time_ns = MAX(stream->time_ns, ns);
}

/* Moves @head to the next row. As a rule that is a sample, with no record before it. */
static inline bool stream_advance(struct stream *stream, GError **error)
{
	const struct pmusamp_sample *sample = (const void *)stream->next;

	if (G_UNLIKELY(!stream->no_callers || (size_t)(stream->end - stream->next) < stream->sample_size ||
		       sample->header.type != PMUSAMP_RECORD_SAMPLE || sample->header.size != stream->sample_size))
		return stream_walk(stream, error);
	stream->next += stream->sample_size;
	__builtin_prefetch(stream->next + stream->sample_size);
	stream->bare = true;
	stream_set_head(stream, &sample->header, stream->context.ticks + sample->ticks);
	return true;
}

static inline bool stream_head_is_lost(const struct stream *stream)
{
	return stream->head && (stream->head->info & PMUSAMP_INFO_REASON) == PMUSAMP_REASON_LOST;
}

/* Gives @head's raw counts, and all of its row that does not follow from them. */
void stream_take(struct stream *stream, struct row *row, struct totals *raw);

/* Fails with a message about records that no source would write. */
bool fail_damaged(GError **error, const char *how);

#endif
