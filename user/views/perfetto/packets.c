// SPDX-License-Identifier: GPL-2.0
#include "views/perfetto/packets.h"

#include "util/text.h"

/*
 * Perfetto guesses a file's format from its start: a thread called "# tracer" in the first
 * 128 bytes makes it ftrace's text, and a tar file's magic lies at 257.
 */
#define PREAMBLE_SIZE	512

/* Field numbers, from protos/perfetto/trace in Perfetto's source. */
enum field {
	TRACE_PACKET		= 1,

	PACKET_CLOCKS		= 6,
	PACKET_TIMESTAMP	= 8,
	PACKET_SEQUENCE		= 10,	/* trusted_packet_sequence_id */
	PACKET_EVENT		= 11,
	PACKET_INTERNED		= 12,
	PACKET_FLAGS		= 13,
	PACKET_DEFAULTS		= 59,
	PACKET_TRACK		= 60,
	PACKET_SAMPLE		= 66,

	CLOCKS_CLOCK		= 1,
	CLOCKS_PRIMARY		= 2,
	CLOCK_ID		= 1,
	CLOCK_TIMESTAMP		= 2,

	DEFAULTS_SAMPLE		= 12,
	DEFAULTS_CLOCK		= 58,
	DEFAULTS_TIMEBASE	= 1,
	TIMEBASE_NAME		= 10,

	INTERNED_FUNCTION	= 5,
	INTERNED_FRAME		= 6,
	INTERNED_STACK		= 7,
	INTERNED_PATH		= 17,
	INTERNED_MAPPING	= 19,
	/* The fields of those. */
	INTERNED_ID		= 1,
	STRING_TEXT		= 2,
	MAPPING_PATH		= 7,
	FRAME_FUNCTION		= 2,
	FRAME_MAPPING		= 3,
	FRAME_ADDRESS		= 4,
	STACK_FRAME		= 2,

	SAMPLE_CPU		= 1,
	SAMPLE_PID		= 2,
	SAMPLE_TID		= 3,
	SAMPLE_STACK		= 4,
	SAMPLE_MODE		= 5,
	SAMPLE_COUNT		= 6,

	TRACK_UUID		= 1,
	TRACK_NAME		= 2,
	TRACK_PROCESS		= 3,
	TRACK_THREAD		= 4,
	TRACK_PARENT		= 5,
	TRACK_COUNTER		= 8,

	PROCESS_PID		= 1,
	PROCESS_NAME		= 6,

	THREAD_PID		= 1,
	THREAD_TID		= 2,
	THREAD_NAME		= 5,

	EVENT_ANNOTATION	= 4,
	EVENT_TYPE		= 9,
	EVENT_TRACK		= 11,
	EVENT_NAME		= 23,
	EVENT_DOUBLE_VALUE	= 44,

	ANNOTATION_UINT		= 3,
	ANNOTATION_NAME		= 10,
};

enum event_type {
	TYPE_SLICE_BEGIN	= 1,
	TYPE_SLICE_END		= 2,
	TYPE_COUNTER		= 4,
};

enum { ON_REALTIME = 1, ON_MONOTONIC = 3 };
enum { MODE_KERNEL = 1, MODE_USER = 2 };
/* A packet starts the state that a sequence builds up, or needs it. */
enum { STARTS_STATE = 1, NEEDS_STATE = 2 };

enum wire_type {
	WIRE_VARINT,
	WIRE_FIXED64,
	WIRE_LENGTH,
};

static void insert_varint(GString *out, size_t at, u64 value)
{
	for (; value >= 0x80; value >>= 7)
		g_string_insert_c(out, at++, (char)(value | 0x80));
	g_string_insert_c(out, at, (char)value);
}

static void put_key(GString *out, enum field field, enum wire_type type)
{
	insert_varint(out, out->len, field << 3 | type);
}

static void put_number(GString *out, enum field field, u64 value)
{
	put_key(out, field, WIRE_VARINT);
	insert_varint(out, out->len, value);
}

/* Starts a message or a string. Hand the result to leave(). */
static size_t enter(GString *out, enum field field)
{
	put_key(out, field, WIRE_LENGTH);
	return out->len;
}

static void leave(GString *out, size_t start)
{
	insert_varint(out, start, out->len - start);
}

static void put_text(GString *out, enum field field, const char *bytes)
{
	g_autofree char *text = text_utf8(bytes);
	size_t start = enter(out, field);

	g_string_append(out, text);
	leave(out, start);
}

struct packet {
	size_t start;
	size_t body;
};

static void leave_packet(GString *out, struct packet packet)
{
	leave(out, packet.body);
	put_number(out, PACKET_SEQUENCE, 1);
	leave(out, packet.start);
}

static struct packet enter_track(GString *out, u64 track, u64 parent, const char *name)
{
	struct packet packet = { .start = enter(out, TRACE_PACKET) };

	packet.body = enter(out, PACKET_TRACK);
	put_number(out, TRACK_UUID, track);
	if (parent)
		put_number(out, TRACK_PARENT, parent);
	if (name)
		put_text(out, TRACK_NAME, name);
	return packet;
}

static struct packet enter_event(GString *out, u64 track, u64 ns, enum event_type type)
{
	struct packet packet = { .start = enter(out, TRACE_PACKET) };

	put_number(out, PACKET_TIMESTAMP, ns);
	packet.body = enter(out, PACKET_EVENT);
	put_number(out, EVENT_TYPE, type);
	put_number(out, EVENT_TRACK, track);
	return packet;
}

void packet_preamble(GString *out)
{
	while (out->len < PREAMBLE_SIZE) {
		size_t packet = enter(out, TRACE_PACKET);

		put_number(out, PACKET_SEQUENCE, 1);
		leave(out, packet);
	}
}

static void put_clock(GString *out, unsigned int id, u64 ns)
{
	size_t clock = enter(out, CLOCKS_CLOCK);

	put_number(out, CLOCK_ID, id);
	put_number(out, CLOCK_TIMESTAMP, ns);
	leave(out, clock);
}

void packet_clocks(GString *out, const struct capture_info *info)
{
	struct packet packet = { .start = enter(out, TRACE_PACKET) };
	size_t sample, timebase;

	packet.body = enter(out, PACKET_CLOCKS);
	put_clock(out, ON_MONOTONIC, info->epoch_ns);
	if (info->realtime_ns)
		put_clock(out, ON_REALTIME, info->realtime_ns);
	put_number(out, CLOCKS_PRIMARY, ON_MONOTONIC);
	leave_packet(out, packet);

	packet.start = enter(out, TRACE_PACKET);
	put_number(out, PACKET_FLAGS, STARTS_STATE);
	packet.body = enter(out, PACKET_DEFAULTS);
	put_number(out, DEFAULTS_CLOCK, ON_MONOTONIC);
	sample = enter(out, DEFAULTS_SAMPLE);
	timebase = enter(out, DEFAULTS_TIMEBASE);
	put_text(out, TIMEBASE_NAME, "samples");
	leave(out, timebase);
	leave(out, sample);
	leave_packet(out, packet);
}

void packet_track(GString *out, u64 track, u64 parent, const char *name)
{
	leave_packet(out, enter_track(out, track, parent, name));
}

void packet_counter_track(GString *out, u64 track, u64 parent, const char *name)
{
	struct packet packet = enter_track(out, track, parent, name);

	leave(out, enter(out, TRACK_COUNTER));
	leave_packet(out, packet);
}

void packet_process_track(GString *out, u64 track, u32 pid, const char *name)
{
	struct packet packet = enter_track(out, track, 0, NULL);
	size_t process = enter(out, TRACK_PROCESS);

	put_number(out, PROCESS_PID, pid);
	put_text(out, PROCESS_NAME, name);
	leave(out, process);
	leave_packet(out, packet);
}

void packet_thread_track(GString *out, u64 track, u32 pid, u32 tid, const char *name)
{
	struct packet packet = enter_track(out, track, 0, NULL);
	size_t thread = enter(out, TRACK_THREAD);

	put_number(out, THREAD_PID, pid);
	put_number(out, THREAD_TID, tid);
	put_text(out, THREAD_NAME, name);
	leave(out, thread);
	leave_packet(out, packet);
}

void packet_value(GString *out, u64 track, u64 ns, double value)
{
	struct packet packet = enter_event(out, track, ns, TYPE_COUNTER);
	u64 bits;

	memcpy(&bits, &value, sizeof(bits));
	bits = GUINT64_TO_LE(bits);
	put_key(out, EVENT_DOUBLE_VALUE, WIRE_FIXED64);
	g_string_append_len(out, (const char *)&bits, sizeof(bits));
	leave_packet(out, packet);
}

static void put_counts(GString *out, const struct capture_info *info, const struct row *counts)
{
	for (unsigned int i = 0; counts && i < info->nr_columns; i++) {
		if (counts->counted >> i & 1) {
			size_t annotation = enter(out, EVENT_ANNOTATION);

			put_text(out, ANNOTATION_NAME, info->columns[i].name);
			put_number(out, ANNOTATION_UINT, counts->values[i]);
			leave(out, annotation);
		}
	}
}

void packet_begin(GString *out, u64 track, u64 ns, const char *name)
{
	struct packet packet = enter_event(out, track, ns, TYPE_SLICE_BEGIN);

	put_text(out, EVENT_NAME, name);
	leave_packet(out, packet);
}

void packet_end(GString *out, u64 track, u64 ns, const struct capture_info *info, const struct row *counts)
{
	struct packet packet = enter_event(out, track, ns, TYPE_SLICE_END);

	put_counts(out, info, counts);
	leave_packet(out, packet);
}

void packet_slice(GString *out, u64 track, u64 from_ns, u64 to_ns, const char *name,
		  const struct capture_info *info, const struct row *counts)
{
	struct packet packet = enter_event(out, track, from_ns, TYPE_SLICE_BEGIN);

	put_text(out, EVENT_NAME, name);
	put_counts(out, info, counts);
	leave_packet(out, packet);
	packet_end(out, track, to_ns, NULL, NULL);
}

static struct packet enter_interned(GString *out)
{
	struct packet packet = { .start = enter(out, TRACE_PACKET) };

	put_number(out, PACKET_FLAGS, NEEDS_STATE);
	packet.body = enter(out, PACKET_INTERNED);
	return packet;
}

static size_t enter_entry(GString *out, enum field table, u64 id)
{
	size_t entry = enter(out, table);

	put_number(out, INTERNED_ID, id);
	return entry;
}

static void put_string(GString *out, enum field table, u64 id, const char *bytes)
{
	size_t entry = enter_entry(out, table, id);

	put_text(out, STRING_TEXT, bytes);
	leave(out, entry);
}

void packet_file(GString *out, u64 id, const char *name)
{
	struct packet packet = enter_interned(out);
	size_t mapping;

	put_string(out, INTERNED_PATH, id, name);
	mapping = enter_entry(out, INTERNED_MAPPING, id);
	put_number(out, MAPPING_PATH, id);
	leave(out, mapping);
	leave_packet(out, packet);
}

void packet_frame(GString *out, u64 id, u64 file, const char *function)
{
	struct packet packet = enter_interned(out);
	size_t frame;

	put_string(out, INTERNED_FUNCTION, id, function);
	frame = enter_entry(out, INTERNED_FRAME, id);
	put_number(out, FRAME_FUNCTION, id);
	put_number(out, FRAME_MAPPING, file);
	/* The format wants one, but a frame is a whole function here. */
	put_number(out, FRAME_ADDRESS, 0);
	leave(out, frame);
	leave_packet(out, packet);
}

void packet_stack(GString *out, u64 id, const GArray *frames)
{
	struct packet packet = enter_interned(out);
	size_t stack = enter_entry(out, INTERNED_STACK, id);

	for_each_element(const u64, frame, frames)
		put_number(out, STACK_FRAME, *frame);
	leave(out, stack);
	leave_packet(out, packet);
}

void packet_sample(GString *out, const struct row *row, u64 stack, u64 count)
{
	struct packet packet = { .start = enter(out, TRACE_PACKET) };

	put_number(out, PACKET_TIMESTAMP, row->time_ns);
	put_number(out, PACKET_FLAGS, NEEDS_STATE);
	packet.body = enter(out, PACKET_SAMPLE);
	put_number(out, SAMPLE_CPU, row->cpu);
	put_number(out, SAMPLE_PID, row->pid);
	put_number(out, SAMPLE_TID, row->tid);
	put_number(out, SAMPLE_STACK, stack);
	put_number(out, SAMPLE_MODE, row->user ? MODE_USER : MODE_KERNEL);
	put_number(out, SAMPLE_COUNT, count);
	leave_packet(out, packet);
}
