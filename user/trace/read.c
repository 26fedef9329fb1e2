// SPDX-License-Identifier: GPL-2.0
#include "trace/describe.h"
#include "trace/format.h"
#include "trace/input.h"
#include "trace/record.h"
#include "trace/trace.h"

#define MOST_NAMES (1 << 30)	/* bytes */

struct trace {
	struct feed feed;
	struct input *input;
	struct capture_info *info;
	struct outcome outcome;
	trace_progress_fn *progress;
	struct frame frame;
	GByteArray *payload;	/* shorter than @frame says if the file ends in it */
	GByteArray *unpacked;
	bool cut;
	bool ended;
};

static bool damaged(const struct trace *trace, const char *how, GError **error)
{
	return fail(error, ERROR_FAILED, "%s is damaged: %s; copy or record it again",
		    trace->input->name, how);
}

/* Reads the next block. At a cut, its type may be FRAME_NONE. */
static bool read_block(struct trace *trace, GError **error)
{
	struct frame *frame = &trace->frame;
	ssize_t got = input_read(trace->input, frame, sizeof(*frame), error);

	if (got < 0)
		return false;
	if (got < (ssize_t)sizeof(*frame) || frame->type == FRAME_NONE) {
		frame->type = FRAME_NONE;
		trace->cut = true;
		return true;
	}
	if (frame->size > MAX_BLOCK_SIZE || frame->size % 8)
		return damaged(trace, "a block has an impossible size", error);

	g_byte_array_set_size(trace->payload, frame->size);
	got = input_read(trace->input, trace->payload->data, frame->size, error);
	if (got < 0)
		return false;
	g_byte_array_set_size(trace->payload, got);
	trace->cut = (u64)got < frame->size;
	/* Only records are of use without the rest of their block. */
	if (trace->cut && frame->type != FRAME_RECORDS && frame->type != FRAME_SIDEBAND)
		frame->type = FRAME_NONE;
	return true;
}

static json_object *parse_json(struct trace *trace, GError **error)
{
	g_autofree char *text = g_strndup((char *)trace->payload->data, trace->payload->len);
	g_autoptr(json_object) json = json_tokener_parse(text);

	if (json_object_is_type(json, json_type_object))
		return g_steal_pointer(&json);
	damaged(trace, "its description or its outcome is not JSON", error);
	return NULL;
}

static bool read_outcome(struct trace *trace, GError **error)
{
	g_autoptr(json_object) json = parse_json(trace, error);
	g_autoptr(GError) fault = NULL;
	ssize_t more;
	char byte;

	if (!json)
		return false;
	if (!outcome_from_json(json, &trace->outcome, &fault))
		return damaged(trace, fault->message, error);
	/* Reading on makes zstd check its sum. */
	more = input_read(trace->input, &byte, 1, error);
	if (more < 0)
		return false;
	if (more)
		notices_add(trace->feed.notices,
			    "%s goes on after the end of its trace, and the rest is left unread; keep one trace in a file",
			    trace->input->name);
	trace->cut = !more && trace->input->in_frame;
	trace->feed.outcome = &trace->outcome;
	return true;
}

static bool unpack(struct trace *trace, GError **error)
{
	const GByteArray *payload = trace->payload;
	struct packing packing;

	if (payload->len >= sizeof(packing)) {
		memcpy(&packing, payload->data, sizeof(packing));
		g_byte_array_set_size(trace->unpacked, payload->len - sizeof(packing));
		if (trace_unpack(packing, payload->data + sizeof(packing), trace->unpacked->len,
				 trace->unpacked->data))
			return true;
	}
	return damaged(trace, "a packed block does not unpack", error);
}

static bool give(const struct trace *trace, enum block_type type, const GByteArray *records,
		 struct block *block)
{
	*block = (struct block){
		.type = type,
		.cpu = trace->frame.cpu,
		.data = records->data,
		.size = trace->cut ? records_whole(records->data, records->len) : records->len,
	};
	return true;
}

static bool next_block(struct trace *trace, struct block *block, GError **error)
{
	while (!trace->cut && !trace->feed.outcome) {
		if (!read_block(trace, error))
			return false;
		switch (trace->frame.type) {
		case FRAME_RECORDS:
			return give(trace, BLOCK_RECORDS, trace->payload, block);
		case FRAME_PACKED:
			return unpack(trace, error) && give(trace, BLOCK_RECORDS, trace->unpacked, block);
		case FRAME_SIDEBAND:
			return give(trace, BLOCK_SIDEBAND, trace->payload, block);
		case FRAME_WATERMARK:
			if (trace->payload->len < sizeof(block->ns))
				return damaged(trace, "a watermark has no time", error);
			*block = (struct block){ .type = BLOCK_WATERMARK };
			memcpy(&block->ns, trace->payload->data, sizeof(block->ns));
			return true;
		case FRAME_OUTCOME:
			if (!read_outcome(trace, error))
				return false;
			break;
		}
	}
	trace->feed.cut = trace->cut;
	trace->ended = true;
	*block = (struct block){ .type = BLOCK_END };
	return true;
}

static bool trace_next(struct feed *feed, struct block *block, GError **error)
{
	struct trace *trace = container_of(feed, struct trace, feed);
	bool ok = next_block(trace, block, error);

	if (trace->progress)
		trace->progress(ok && !trace->ended ? trace->input->position : TRACE_READ_ENDED,
				trace->input->length);
	return ok;
}

/* They come last, and are needed first. What is wrong with the file is for the first reader to say. */
static GByteArray *trace_names(struct feed *feed)
{
	OWNED(input) *input = input_reopen(container_of(feed, struct trace, feed)->input);
	g_autoptr(GByteArray) names = g_byte_array_new();
	struct frame frame;

	if (!input || !input_skip(input, sizeof(struct trace_header)))
		return NULL;
	while (input_read(input, &frame, sizeof(frame), NULL) == sizeof(frame) && frame.type != FRAME_NONE &&
	       frame.size <= MAX_BLOCK_SIZE && !(frame.size % 8) && names->len < MOST_NAMES) {
		size_t had = names->len;

		if (frame.type == FRAME_OUTCOME)
			return g_steal_pointer(&names);
		if (frame.type != FRAME_NAMES) {
			if (!input_skip(input, frame.size))
				break;
		} else if (frame.size) {
			g_byte_array_set_size(names, had + frame.size);
			if (input_read(input, names->data + had, frame.size, NULL) < (ssize_t)frame.size)
				break;
		}
	}
	return NULL;
}

static void trace_free(struct feed *feed)
{
	struct trace *trace = container_of(feed, struct trace, feed);

	if (trace->progress)
		trace->progress(TRACE_READ_ENDED, 0);
	input_free(trace->input);
	if (trace->info)
		capture_info_free(trace->info);
	outcome_uninit(&trace->outcome);
	g_byte_array_unref(trace->payload);
	g_byte_array_unref(trace->unpacked);
	g_free(trace);
}

/* What a file that starts with @start is, and what to do about it. */
static const char *identify(const char *start, size_t size)
{
	static const struct {
		const char *start;
		const char *verdict;
	} kinds[] = {
		{ "PERFILE2", "is a perf.data file, not a pmusamp trace; read it with 'perf script'" },
		{ "\x7f" "ELF", "is a program, not a trace; measure it with 'pmusamp record'" },
		{ "\x1f\x8b", "is compressed with gzip; unpack it, or pipe it in through zcat" },
		{ "\xfd" "7zXZ", "is compressed with xz; unpack it, or pipe it in through xzcat" },
		{ "{", "is JSON, not a trace; make a trace with 'pmusamp record -o NAME.data'" },
	};

	if (!size)
		return "is empty; make a trace with 'pmusamp record'";
	for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
		if (g_str_has_prefix(start, kinds[i].start))
			return kinds[i].verdict;
	if (!g_utf8_validate(start, size, NULL))
		return "is not a pmusamp trace; make one with 'pmusamp record'";
	if (strpbrk(start, ",;"))
		return "is CSV, not a trace; make a trace with 'pmusamp record -o NAME.data'";
	return "is text, not a pmusamp trace; make one with 'pmusamp record'";
}

static bool cut_at_start(const struct trace *trace, GError **error)
{
	return fail(error, ERROR_FAILED,
		    "%s was cut short before its first record, and holds no rows; record it again",
		    trace->input->name);
}

static bool read_header(struct trace *trace, GError **error)
{
	const char *name = trace->input->name;
	char start[sizeof(struct trace_header) + 1] = {};
	struct trace_header header;
	ssize_t got = input_read(trace->input, start, sizeof(header), error);

	if (got < 0)
		return false;
	memcpy(&header, start, sizeof(header));
	if (!trace->input->position ||
	    memcmp(header.magic, TRACE_MAGIC, MIN((size_t)got, sizeof(header.magic))))
		return fail(error, ERROR_FAILED, "%s %s", name, identify(start, got));
	if (got < (ssize_t)sizeof(header))
		return cut_at_start(trace, error);
	if (header.version == GUINT32_SWAP_LE_BE(TRACE_VERSION))
		return fail(error, ERROR_FAILED,
			    "%s is from a machine of the other byte order; export it there", name);
	if (header.version > TRACE_VERSION)
		return fail(error, ERROR_FAILED,
			    "%s is a trace of version %u, newer than the %u that this pmusamp reads; upgrade pmusamp",
			    name, header.version, TRACE_VERSION);
	return header.version || damaged(trace, "its version is 0", error);
}

static bool read_description(struct trace *trace, GError **error)
{
	g_autoptr(json_object) json = NULL;
	g_autoptr(GError) fault = NULL;

	do {
		if (!read_block(trace, error))
			return false;
		if (trace->cut)
			return cut_at_start(trace, error);
	} while (trace->frame.type > FRAME_PACKED);
	if (trace->frame.type != FRAME_DESCRIPTION)
		return damaged(trace, "it does not start with a description", error);
	json = parse_json(trace, error);
	if (!json)
		return false;
	trace->feed.info = trace->info = info_from_json(json, &fault);
	return trace->info || damaged(trace, fault->message, error);
}

struct feed *trace_open(const char *path, struct notices *notices, GError **error)
{
	struct input *input = input_open(path, error);
	struct trace *trace;

	if (!input)
		return NULL;
	trace = g_new0(struct trace, 1);
	trace->feed.next = trace_next;
	trace->feed.free = trace_free;
	trace->feed.names = trace_names;
	trace->feed.piped = !input->length;
	trace->feed.notices = notices;
	trace->input = input;
	trace->payload = g_byte_array_sized_new(4096);
	trace->unpacked = g_byte_array_sized_new(4096);
	if (read_header(trace, error) && read_description(trace, error))
		return &trace->feed;
	trace_free(&trace->feed);
	return NULL;
}

void trace_on_progress(struct feed *feed, trace_progress_fn *progress)
{
	container_of(feed, struct trace, feed)->progress = progress;
}
