// SPDX-License-Identifier: GPL-2.0
#include <zstd.h>

#include "trace/describe.h"
#include "trace/format.h"
#include "trace/record.h"
#include "trace/trace.h"
#include "util/output.h"

/* Records are packed in pieces that stay in the cache. A cut loses one piece at most. */
#define PIECE_SIZE	(240 << 10)
/* Below this, a plane does not repay an entropy table of its own. */
#define LEAST_PLANE	192
#define ZSTD_LEVEL	1

struct trace_writer {
	int fd;
	const char *name;
	u32 sample_size;
	/* The rest is for compressed traces. */
	ZSTD_CCtx *zstd;
	ZSTD_outBuffer out;
	u8 *packed;
};

static bool write_compressed(struct trace_writer *writer, GError **error)
{
	struct iovec part = { writer->out.dst, writer->out.pos };

	writer->out.pos = 0;
	return !part.iov_len || write_parts(writer->fd, writer->name, &part, 1, error);
}

static bool compress(struct trace_writer *writer, const void *data, size_t size,
		     ZSTD_EndDirective mode, GError **error)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t left;

	do {
		left = ZSTD_compressStream2(writer->zstd, &writer->out, &in, mode);
		if (ZSTD_isError(left))
			return fail(error, ERROR_FAILED, "cannot compress %s: %s; record without -z",
				    writer->name, ZSTD_getErrorName(left));
		if (writer->out.pos == writer->out.size && !write_compressed(writer, error))
			return false;
	} while (in.pos < in.size || (left && mode != ZSTD_e_continue));
	return true;
}

/* All that is put reaches the file at once, so a capture that is killed can be read. */
static bool put(struct trace_writer *writer, const void *head, size_t head_size,
		const void *data, size_t size, GError **error)
{
	struct iovec parts[] = { { (void *)head, head_size }, { (void *)data, size } };

	if (!writer->zstd)
		return write_parts(writer->fd, writer->name, parts, G_N_ELEMENTS(parts), error);
	return compress(writer, head, head_size, ZSTD_e_continue, error) &&
	       compress(writer, data, size, ZSTD_e_flush, error) && write_compressed(writer, error);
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

static bool put_packed(struct trace_writer *writer, u32 cpu, const u8 *records, size_t size,
		       GError **error)
{
	struct packing packing = trace_pack(records, size, writer->sample_size, writer->packed);
	struct frame frame = { FRAME_PACKED, cpu, sizeof(packing) + size };
	size_t plane = packing.nr_samples;
	size_t step = size - plane * (packing.sample_size - sizeof(struct pmusamp_header));

	if (!compress(writer, &frame, sizeof(frame), ZSTD_e_continue, error) ||
	    !compress(writer, &packing, sizeof(packing), ZSTD_e_continue, error))
		return false;
	if (plane < LEAST_PLANE)
		step = size;
	/* A flush after each plane gives the next a table that fits it. */
	for (size_t done = 0; done < size; done += step, step = plane)
		if (!compress(writer, writer->packed + done, step, ZSTD_e_flush, error))
			return false;
	return write_compressed(writer, error);
}

static bool put_records(struct trace_writer *writer, const struct block *block, GError **error)
{
	const u8 *records = block->data;
	size_t left = block->size, piece;

	while (writer->zstd && (piece = records_whole(records, MIN(left, PIECE_SIZE)))) {
		if (!put_packed(writer, block->cpu, records, piece, error))
			return false;
		records += piece;
		left -= piece;
	}
	return !left || put_block(writer, FRAME_RECORDS, block->cpu, records, left, error);
}

static bool put_feed(struct trace_writer *writer, struct feed *feed, GError **error)
{
	struct trace_header header = { TRACE_MAGIC, TRACE_VERSION };
	struct block block;
	bool ok;

	ok = put(writer, &header, sizeof(header), "", 0, error) &&
	     put_json(writer, FRAME_DESCRIPTION, info_to_json(feed->info), error);
	while (ok && feed->next(feed, &block, error)) {
		switch (block.type) {
		case BLOCK_RECORDS:
			ok = put_records(writer, &block, error);
			break;
		case BLOCK_SIDEBAND:
			ok = put_block(writer, FRAME_SIDEBAND, 0, block.data, block.size, error);
			break;
		case BLOCK_WATERMARK:
			ok = put_block(writer, FRAME_WATERMARK, 0, &block.ns, sizeof(block.ns), error);
			break;
		case BLOCK_END:
			return !feed->outcome ||
			       put_json(writer, FRAME_OUTCOME,
					outcome_to_json(feed->info, feed->outcome), error);
		}
	}
	return false;
}

bool trace_write(struct feed *feed, int fd, const char *name, bool compressed, GError **error)
{
	struct trace_writer writer = { fd, name, record_sample_size(feed->info->nr_counters) };
	bool ok;

	if (!compressed)
		return put_feed(&writer, feed, error);

	writer.zstd = ZSTD_createCCtx();
	if (!writer.zstd)
		return fail(error, ERROR_FAILED, "no memory to compress %s; record without -z", name);
	ZSTD_CCtx_setParameter(writer.zstd, ZSTD_c_compressionLevel, ZSTD_LEVEL);
	ZSTD_CCtx_setParameter(writer.zstd, ZSTD_c_checksumFlag, 1);
	writer.packed = g_malloc(PIECE_SIZE);
	writer.out.size = ZSTD_CStreamOutSize();
	writer.out.dst = g_malloc(writer.out.size);

	ok = put_feed(&writer, feed, error) && compress(&writer, "", 0, ZSTD_e_end, error) &&
	     write_compressed(&writer, error);
	ZSTD_freeCCtx(writer.zstd);
	g_free(writer.out.dst);
	g_free(writer.packed);
	return ok;
}
