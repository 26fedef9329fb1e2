// SPDX-License-Identifier: GPL-2.0
/* Every record of a long run passes through here, so this follows the times as rows/stream.c does, and reads no count. */
#include "capture/history/cursor.h"

#include "trace/record.h"

struct cursor {
	u32 cpu;
	GArray *events;
	struct pmusamp_clock clock;
	struct pmusamp_context context;	/* its ticks and interval move on with each row */
	u64 start_ns;		/* of the next row */
	u64 end_ns;		/* of the last */
	GByteArray *latest;	/* the last record of each type that outlasts a row, in the order of their coming */
	GByteArray *waiting;	/* those for the next row alone */
};

struct cursor *cursor_new(u32 cpu, GArray *events)
{
	struct cursor *cursor = g_new(struct cursor, 1);

	*cursor = (struct cursor){ cpu, events, .latest = g_byte_array_new(), .waiting = g_byte_array_new() };
	return cursor;
}

void cursor_free(struct cursor *cursor)
{
	g_byte_array_unref(cursor->latest);
	g_byte_array_unref(cursor->waiting);
	g_free(cursor);
}

/* Any other type is taken to hold until the next of its type. */
static bool is_for_next_row(u8 type)
{
	return type == PMUSAMP_RECORD_CALLCHAIN || type == PMUSAMP_RECORD_ENTRY || type == PMUSAMP_RECORD_ACCESS ||
	       type == PMUSAMP_RECORD_TIMES;
}

static struct pmusamp_header *find_record(const GByteArray *records, u8 type)
{
	for (size_t at = 0; at < records->len;) {
		struct pmusamp_header *record = (void *)(records->data + at);

		if (record->type == type)
			return record;
		at += record->size;
	}
	return NULL;
}

static void replace_record(GByteArray *records, const struct pmusamp_header *record)
{
	const struct pmusamp_header *old = find_record(records, record->type);

	if (old)
		g_byte_array_remove_range(records, (const u8 *)old - records->data, old->size);
	g_byte_array_append(records, (const u8 *)record, record->size);
}

static void skip_other(struct cursor *cursor, const struct pmusamp_header *record)
{
	const struct pmusamp_context *context = (const void *)record;

	if (record->type == PMUSAMP_RECORD_CONTEXT) {
		if (!cursor->context.header.size || context->ticks != cursor->context.ticks)
			cursor->start_ns = clock_ns(&cursor->clock, context->ticks);
		cursor->context = *context;
	}
	if (record->type == PMUSAMP_RECORD_CLOCK)
		cursor->clock = *(const struct pmusamp_clock *)record;
	else if (record->type != PMUSAMP_RECORD_PAD && !is_for_next_row(record->type))
		replace_record(cursor->latest, record);
}

static void note_event(const struct cursor *cursor, enum pmusamp_reason reason)
{
	const struct pmusamp_marker *marker = (const void *)find_record(cursor->latest, PMUSAMP_RECORD_MARKER);
	struct region_event event = { cursor->end_ns, cursor->cpu, cursor->context.tid, reason };

	if (marker)
		memcpy(event.name, marker + 1, MIN(marker->header.size - sizeof(*marker), PMUSAMP_REGION_NAME_SIZE));
	g_array_append_val(cursor->events, event);
}

static bool skip_row(struct cursor *cursor, const struct pmusamp_header *row, u64 least_ns, u64 until_ns)
{
	enum pmusamp_reason reason = row->info & PMUSAMP_INFO_REASON;
	bool usual = row->type == PMUSAMP_RECORD_SAMPLE;
	u64 ticks = usual ? cursor->context.ticks + ((const struct pmusamp_sample *)row)->ticks :
			    ((const struct pmusamp_row *)row)->ticks;
	u64 ns = clock_ns(&cursor->clock, ticks);

	ns = MAX(ns, MAX(cursor->end_ns, least_ns));
	if (ns > until_ns)
		return false;
	cursor->start_ns = ns;
	cursor->end_ns = ns;
	cursor->context.ticks = ticks;
	if (usual && reason_is_sample(reason))
		cursor->context.interval += cursor->context.stride;
	if (cursor->events && (reason_is_marker(reason) || reason_ends_regions(reason)))
		note_event(cursor, reason);
	return true;
}

size_t cursor_skip(struct cursor *cursor, const u8 *records, size_t size, u64 least_ns, u64 until_ns)
{
	size_t at = 0, after_row = 0, length;

	for (; (length = record_size(records + at, size - at)); at += length) {
		const struct pmusamp_header *record = (const void *)(records + at);

		if (record->type != PMUSAMP_RECORD_SAMPLE && record->type != PMUSAMP_RECORD_ROW)
			skip_other(cursor, record);
		else if (skip_row(cursor, record, least_ns, until_ns))
			after_row = at + length;
		else
			break;
	}
	if (after_row)
		g_byte_array_set_size(cursor->waiting, 0);
	while (after_row < at) {
		const struct pmusamp_header *record = (const void *)(records + after_row);

		if (is_for_next_row(record->type))
			replace_record(cursor->waiting, record);
		after_row += record->size;
	}
	return length ? at : size;
}

static void put_clock(GByteArray *out, struct pmusamp_clock clock)
{
	clock.header.size = sizeof(clock);
	g_byte_array_append(out, (const u8 *)&clock, sizeof(clock));
}

GBytes *cursor_opening(const struct cursor *cursor)
{
	GByteArray *out = g_byte_array_new();
	struct pmusamp_clock before = cursor->clock;
	struct pmusamp_context *context;

	/* The next row's start was set by an earlier clock, or by a watermark. This clock gives just that time. */
	before.ticks = cursor->context.ticks;
	before.ns = cursor->start_ns;
	if (cursor->context.header.size)
		put_clock(out, before);
	g_byte_array_append(out, cursor->latest->data, cursor->latest->len);
	context = (void *)find_record(out, PMUSAMP_RECORD_CONTEXT);
	if (context)
		*context = cursor->context;
	if (cursor->clock.header.size)
		put_clock(out, cursor->clock);
	g_byte_array_append(out, cursor->waiting->data, cursor->waiting->len);
	return g_byte_array_free_to_bytes(out);
}
