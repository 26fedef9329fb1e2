// SPDX-License-Identifier: GPL-2.0
#include "trace/compress.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include "trace/format.h"
#include "trace/record.h"

/* Records are packed in pieces that repay their entropy tables, and stay in the cache. A cut loses one at most. */
#define PIECE_SIZE	(1280 << 10)
#define WINDOW_LOG	19
/* Below this, a plane does not repay an entropy table of its own. */
#define LEAST_PLANE	192
/* From this on, it repays a zstd frame too. */
#define LARGE_PLANE	2048
/*
 * A plane is noise if so many of its bytes take so many values, which means about 6 bits
 * or more of 8. Huffman coding would take longest over it, and save least.
 */
#define NOISE_LOOKS	128
#define NOISE_VALUES	56

/*
 * Planes shrink by Huffman coding, and a search for matches in them takes
 * most of the time and gains little. A fast level skips through those.
 */
#define PLANES_LEVEL	(-200)
#define TEXT_LEVEL	1

#define MOST_THREADS	16
/* More than the blocks of a round, so that no node waits for its turn. */
#define MOST_JOBS	(2 * MAX_CPUS)

struct compressor {
	ZSTD_CCtx *zstd;
	u32 sample_size;
	GString *out;
	u8 packed[PIECE_SIZE];
};

static void *compressor_new(void *info)
{
	struct compressor *comp = g_new(struct compressor, 1);

	comp->zstd = ZSTD_createCCtx();
	if (!comp->zstd)
		g_error("out of memory");
	comp->sample_size = record_sample_size(((const struct capture_info *)info)->nr_counters);
	ZSTD_CCtx_setParameter(comp->zstd, ZSTD_c_checksumFlag, 1);
	ZSTD_CCtx_setParameter(comp->zstd, ZSTD_c_windowLog, WINDOW_LOG);
	return comp;
}

static void compressor_free(void *comp)
{
	ZSTD_freeCCtx(((struct compressor *)comp)->zstd);
	g_free(comp);
}

static bool compress(struct compressor *comp, const void *data, size_t size, ZSTD_EndDirective mode,
		     GError **error)
{
	ZSTD_inBuffer in = { data, size, 0 };
	size_t left;

	do {
		ZSTD_outBuffer out = { .pos = comp->out->len };

		out.size = out.pos + ZSTD_compressBound(size - in.pos) + ZSTD_CStreamOutSize();
		out.dst = g_string_set_size(comp->out, out.size)->str;
		left = ZSTD_compressStream2(comp->zstd, &out, &in, mode);
		comp->out->len = out.pos;
		if (ZSTD_isError(left))
			return fail(error, ERROR_FAILED, "cannot compress the trace: %s; record without -z",
				    ZSTD_getErrorName(left));
	} while (in.pos < in.size || (left && mode != ZSTD_e_continue));
	return true;
}

/* zstd takes this only between frames. 1 is "always" and 2 "never", which have had two names each. */
static void use_huffman(struct compressor *comp, bool wanted)
{
	ZSTD_CCtx_setParameter(comp->zstd, ZSTD_c_literalCompressionMode, wanted ? 1 : 2);
}

static bool is_noise(const u8 *plane, size_t size)
{
	bool seen[256] = {};
	unsigned int values = 0;

	for (size_t i = 0; i < NOISE_LOOKS; i++) {
		u8 byte = plane[i * (size / NOISE_LOOKS)];

		values += !seen[byte];
		seen[byte] = true;
	}
	return values >= NOISE_VALUES;
}

/* A flush after each plane gives the next a table that fits it. */
static bool put_plane(struct compressor *comp, const u8 *plane, size_t size, GError **error)
{
	bool ok;

	if (size < LARGE_PLANE)
		return compress(comp, plane, size, ZSTD_e_flush, error);
	use_huffman(comp, !is_noise(plane, size));
	ok = compress(comp, plane, size, ZSTD_e_end, error);
	use_huffman(comp, true);
	return ok;
}

/* Packs the next piece of *@records, and moves that and *@left past it. */
static bool put_piece(struct compressor *comp, u32 cpu, const u8 **records, size_t *left, GError **error)
{
	size_t size = MIN(*left, PIECE_SIZE);
	struct packing packing = trace_pack(*records, &size, comp->sample_size, comp->packed);
	struct frame frame = { FRAME_PACKED, cpu, sizeof(packing) + size };
	size_t plane = packing.nr_samples;
	size_t headers = size - plane * (packing.sample_size - sizeof(struct pmusamp_header));

	/* What is no record goes through as it is, for the reader to refuse. */
	if (!size) {
		frame = (struct frame){ FRAME_RECORDS, cpu, *left };
		*left = 0;
		return compress(comp, &frame, sizeof(frame), ZSTD_e_continue, error) &&
		       compress(comp, *records, frame.size, ZSTD_e_continue, error);
	}
	*records += size;
	*left -= size;
	if (!compress(comp, &frame, sizeof(frame), ZSTD_e_continue, error) ||
	    !compress(comp, &packing, sizeof(packing), ZSTD_e_continue, error))
		return false;
	if (plane < LEAST_PLANE)
		return compress(comp, comp->packed, size, ZSTD_e_continue, error);
	if (!compress(comp, comp->packed, headers, plane < LARGE_PLANE ? ZSTD_e_flush : ZSTD_e_end, error))
		return false;
	for (size_t done = headers; done < size; done += plane)
		if (!put_plane(comp, comp->packed + done, plane, error))
			return false;
	return true;
}

static bool put_records(struct compressor *comp, u32 cpu, const u8 *records, size_t left, GError **error)
{
	while (left)
		if (!put_piece(comp, cpu, &records, &left, error))
			return false;
	return true;
}

static bool put_blocks(struct compressor *comp, const u8 *blocks, size_t size, GError **error)
{
	for (const u8 *at = blocks, *next; at < blocks + size; at = next) {
		const struct frame *frame = (const void *)at;

		/* The trace's header has the size of a frame, and nothing behind it. */
		next = at + sizeof(*frame) + (memcmp(at, TRACE_MAGIC, strlen(TRACE_MAGIC)) ? frame->size : 0);
		if (!(frame->type == FRAME_RECORDS ?
		      put_records(comp, frame->cpu, at + sizeof(*frame), frame->size, error) :
		      compress(comp, at, next - at, ZSTD_e_continue, error)))
			return false;
	}
	return true;
}

static bool compress_job(void *state, struct job *job, GError **error)
{
	struct compressor *comp = state;
	const u8 *records = job->data;
	size_t left = job->size;

	comp->out = job->output;
	ZSTD_CCtx_reset(comp->zstd, ZSTD_reset_session_only);
	use_huffman(comp, true);
	ZSTD_CCtx_setParameter(comp->zstd, ZSTD_c_compressionLevel, job->cpu == NO_CPU ? TEXT_LEVEL : PLANES_LEVEL);
	if (job->cpu == NO_CPU)
		return put_blocks(comp, job->data, job->size, error) && compress(comp, "", 0, ZSTD_e_end, error);
	/* A frame for each piece, as zstd is slower once its window wraps around. */
	while (left)
		if (!put_piece(comp, job->cpu, &records, &left, error) || !compress(comp, "", 0, ZSTD_e_end, error))
			return false;
	return true;
}

struct workers *compressors_new(int fd, const char *name, const struct capture_info *info,
				const GPtrArray *nodes)
{
	return workers_new(&(struct workers_spec){
		fd, name, MOST_THREADS, MOST_JOBS, nodes,
		compressor_new, compressor_free, (void *)info, compress_job,
	});
}
