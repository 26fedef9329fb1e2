// SPDX-License-Identifier: GPL-2.0
#include "trace/compress.h"
#include "trace/describe.h"
#include "trace/format.h"
#include "trace/record.h"
#include "trace/trace.h"
#include "util/output.h"
#include "util/proc.h"

/* Smaller blocks share a job, and so a zstd frame. */
#define JOB_SIZE (32 << 10)

struct trace_writer {
	int fd;
	const char *name;
	struct workers *workers;	/* NULL unless the trace is compressed */
	bool borrowed;			/* they have blocks that are still the feed's */
};

static bool put(struct trace_writer *writer, const void *head, size_t head_size,
		const void *data, size_t size, GError **error)
{
	struct iovec parts[] = { { (void *)head, head_size }, { (void *)data, size } };
	struct job *job;

	if (!writer->workers)
		return write_parts(writer->fd, writer->name, parts, G_N_ELEMENTS(parts), error);
	job = workers_job(writer->workers);
	g_string_append_len(job->copy, head, head_size);
	g_string_append_len(job->copy, data, size);
	job->data = job->copy->str;
	job->size = job->copy->len;
	return job->size < JOB_SIZE || workers_submit(writer->workers, error);
}

/* All of a round reaches the file before the next, so a capture that is killed can be read. */
static bool flush(struct trace_writer *writer, GError **error)
{
	writer->borrowed = false;
	return !writer->workers || workers_flush(writer->workers, error);
}

static bool put_block(struct trace_writer *writer, enum frame_type type, u32 cpu,
		      const void *data, size_t size, GError **error)
{
	struct frame frame = { type, cpu, size };

	return put(writer, &frame, sizeof(frame), data, size, error);
}

/* Takes @json. */
static bool put_json(struct trace_writer *writer, enum frame_type type, json_object *json,
		     GError **error)
{
	g_autoptr(GString) text = g_string_new(json_object_to_json_string_ext(json,
			JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE));

	json_object_put(json);
	while (text->len % 8)
		g_string_append_c(text, ' ');
	return put_block(writer, type, 0, text->str, text->len, error);
}

/* If the block lasts, it is read in its ring, by a thread near that. */
static bool put_large(struct trace_writer *writer, const struct block *block, GError **error)
{
	struct job *job;

	if (!workers_submit(writer->workers, error))
		return false;
	writer->borrowed |= block->more;
	job = workers_job(writer->workers);
	job->cpu = block->cpu;
	job->size = block->size;
	job->data = writer->borrowed ? block->data : g_string_append_len(job->copy, block->data, block->size)->str;
	return workers_submit(writer->workers, error);
}

static bool put_records(struct trace_writer *writer, const struct block *block, GError **error)
{
	bool large = writer->workers && block->size >= JOB_SIZE && block->cpu != NO_CPU;

	if (!(large ? put_large(writer, block, error) :
		      put_block(writer, FRAME_RECORDS, block->cpu, block->data, block->size, error)))
		return false;
	return block->more || !writer->borrowed || flush(writer, error);
}

static bool put_names(struct trace_writer *writer, struct feed *feed, GError **error)
{
	g_autoptr(GByteArray) names = feed_names(feed);
	size_t size;

	for (size_t at = 0; names && (size = records_whole(names->data + at, MIN(names->len - at, MAX_BLOCK_SIZE)));
	     at += size)
		if (!put_block(writer, FRAME_NAMES, 0, names->data + at, size, error))
			return false;
	return true;
}

static bool put_feed(struct trace_writer *writer, struct feed *feed, GError **error)
{
	struct trace_header header = { TRACE_MAGIC, TRACE_VERSION };
	struct block block;
	bool ok;

	ok = put(writer, &header, sizeof(header), "", 0, error) &&
	     put_json(writer, FRAME_DESCRIPTION, info_to_json(feed->info), error) && flush(writer, error);
	while (ok && feed->next(feed, &block, error)) {
		switch (block.type) {
		case BLOCK_RECORDS:
			ok = put_records(writer, &block, error);
			break;
		case BLOCK_SIDEBAND:
			ok = put_block(writer, FRAME_SIDEBAND, 0, block.data, block.size, error);
			break;
		case BLOCK_WATERMARK:
			ok = put_block(writer, FRAME_WATERMARK, 0, &block.ns, sizeof(block.ns), error) &&
			     flush(writer, error);
			break;
		case BLOCK_END:
			if (!put_names(writer, feed, error))
				return false;
			return !feed->outcome ||
			       put_json(writer, FRAME_OUTCOME,
					outcome_to_json(feed->info, feed->outcome), error);
		}
	}
	return false;
}

bool trace_write(struct feed *feed, int fd, const char *name, bool compressed, GError **error)
{
	g_autoptr(GPtrArray) nodes = compressed ? proc_nodes() : NULL;
	OWNED(workers) *workers = compressed ? compressors_new(fd, name, feed->info, nodes) : NULL;
	struct trace_writer writer = { fd, name, workers };

	return put_feed(&writer, feed, error) && flush(&writer, error);
}
