// SPDX-License-Identifier: GPL-2.0
#include "capture/history/history.h"

#include "capture/history/cursor.h"
#include "capture/history/processes.h"
#include "capture/history/replay.h"
#include "rows/regions.h"

/* About what the allocator and the queue add to a block. */
#define OVERHEAD	192
/* The mappings from before the kept time may take one part in this many of the memory. */
#define MAPPINGS_PARTS	4
/* When memory is short, at least one part in this many of the time is given up. */
#define SHORTAGE_PARTS	64

/* A block of records, or a watermark. */
struct held {
	struct block block;	/* its @ns is the last watermark, for records too */
	GBytes *data;
	size_t skipped;		/* bytes at its start */
};

struct held_cpu {
	struct cursor *cursor;
	u64 reached_ns;		/* the start of the kept time, once the cursor has got there */
};

struct history {
	const struct capture_info *info;
	u64 keep_ns;
	size_t most_bytes;

	GQueue blocks;		/* of struct held, as they came */
	size_t bytes;
	u64 watermark;
	u64 start_ns;		/* the rows that ended until then are gone; 0 at first */
	GHashTable *cpus;	/* of struct held_cpu */
	struct processes *processes;
	struct regions *regions;	/* as at @start_ns; NULL if there are no markers */
	GArray *events;			/* for those, from the cursors */
	u64 earlier_markers;
};

static void held_free(void *data)
{
	struct held *held = data;

	g_clear_pointer(&held->data, g_bytes_unref);
	g_free(held);
}

static void held_cpu_free(void *cpu)
{
	cursor_free(((struct held_cpu *)cpu)->cursor);
	g_free(cpu);
}

struct history *history_new(const struct capture_info *info, u64 keep_ns, size_t most_bytes, struct roots *roots)
{
	struct history *history = g_new(struct history, 1);

	*history = (struct history){
		info, keep_ns, most_bytes,
		.cpus = g_hash_table_new_full(NULL, NULL, NULL, held_cpu_free),
		.processes = processes_new(roots, most_bytes / MAPPINGS_PARTS),
		.regions = info->regions ? regions_new() : NULL,
		.events = g_array_new(false, false, sizeof(struct region_event)),
	};
	return history;
}

void history_free(struct history *history)
{
	g_queue_clear_full(&history->blocks, held_free);
	g_hash_table_unref(history->cpus);
	processes_free(history->processes);
	g_clear_pointer(&history->regions, regions_free);
	g_array_unref(history->events);
	g_free(history);
}

void history_add(struct history *history, const struct block *block)
{
	struct held *held;

	if (block->type == BLOCK_SIDEBAND)
		processes_add(history->processes, block);
	if (block->type == BLOCK_WATERMARK)
		history->watermark = MAX(history->watermark, block->ns);
	else if (block->type != BLOCK_RECORDS || !block->size)
		return;
	held = g_new(struct held, 1);
	*held = (struct held){ { block->type, block->cpu, history->watermark } };
	if (block->type == BLOCK_RECORDS) {
		held->data = g_bytes_new(block->data, block->size);
		held->block.size = block->size;
	}
	g_queue_push_tail(&history->blocks, held);
	history->bytes += held->block.size + OVERHEAD;
}

size_t history_size(const struct history *history)
{
	return history->bytes + processes_size(history->processes);
}

/* Returns whether nothing is left of @held. */
static bool skip_rows(struct history *history, struct held *held)
{
	struct held_cpu *cpu = g_hash_table_lookup(history->cpus, GUINT_TO_POINTER(held->block.cpu));
	const u8 *records = g_bytes_get_data(held->data, NULL);

	if (!cpu) {
		cpu = g_new0(struct held_cpu, 1);
		cpu->cursor = cursor_new(held->block.cpu, history->regions ? history->events : NULL);
		g_hash_table_insert(history->cpus, GUINT_TO_POINTER(held->block.cpu), cpu);
	}
	if (cpu->reached_ns == history->start_ns)
		return false;
	held->skipped += cursor_skip(cpu->cursor, records + held->skipped, held->block.size - held->skipped,
				     held->block.ns, history->start_ns);
	if (held->skipped == held->block.size)
		return true;
	cpu->reached_ns = history->start_ns;
	return false;
}

static int compare_events(const void *left, const void *right)
{
	const struct region_event *a = left, *b = right;

	return compare_u64(&a->ns, &b->ns) ?: (a->cpu > b->cpu) - (a->cpu < b->cpu);
}

/* A thread may begin a region on one CPU and end it on another. The sort is stable. */
static void follow_regions(struct history *history)
{
	struct row row = {};

	g_array_sort(history->events, compare_events);
	for_each_element(const struct region_event, event, history->events) {
		row.time_ns = event->ns;
		row.tid = event->tid;
		row.reason = event->reason;
		regions_add(history->regions, &row, event->name, 0);
		history->earlier_markers += reason_is_marker(event->reason);
	}
	g_array_set_size(history->events, 0);
}

static void drop_until(struct history *history, u64 ns)
{
	if (ns <= history->info->epoch_ns)
		return;
	history->start_ns = MAX(history->start_ns, ns);
	for (GList *link = history->blocks.head, *next; link; link = next) {
		struct held *held = link->data;

		if (held->block.ns > history->start_ns)
			break;
		next = link->next;
		if (held->data && !skip_rows(history, held))
			continue;
		history->bytes -= held->block.size + OVERHEAD;
		g_queue_delete_link(&history->blocks, link);
		held_free(held);
	}
	follow_regions(history);
	processes_forget(history->processes, history->start_ns);
}

bool history_trim(struct history *history, u64 end_ns)
{
	u64 start_ns, step;

	drop_until(history, excess(end_ns, history->keep_ns));
	if (history_size(history) <= history->most_bytes)
		return true;
	start_ns = MAX(history->start_ns, history->info->epoch_ns);
	step = MAX(excess(history->watermark, start_ns) / SHORTAGE_PARTS, NSEC_PER_MSEC);
	for (; history_size(history) > history->most_bytes && step <= INT64_MAX; step *= 2)
		drop_until(history, start_ns + step);
	return false;
}

static void add_sideband(struct feed *feed, GByteArray *records)
{
	g_autoptr(GBytes) bytes = g_byte_array_free_to_bytes(records);
	size_t left, size;
	const u8 *data = g_bytes_get_data(bytes, &left);

	for (size_t at = 0; left; at += size, left -= size) {
		size = records_whole(data + at, MIN(left, MAX_BLOCK_SIZE));
		replay_add(feed, &(struct block){ BLOCK_SIDEBAND, NO_CPU }, g_bytes_new_from_bytes(bytes, at, size));
	}
}

static void add_opening(void *number, void *cpu, void *feed)
{
	replay_add(feed, &(struct block){ BLOCK_RECORDS, GPOINTER_TO_UINT(number) },
		   cursor_opening(((const struct held_cpu *)cpu)->cursor));
}

static struct feed *make_feed(struct history *history, u64 end_ns, const struct outcome *whole)
{
	u64 until_ns = whole ? UINT64_MAX : end_ns;
	GByteArray *sideband = g_byte_array_new();
	struct feed *feed;

	history_trim(history, end_ns);
	if (history->regions)
		regions_save(history->regions, sideband);
	feed = replay_new(&(struct replay_spec){
		history->info, MIN(history->start_ns, end_ns), history->keep_ns, end_ns, whole, history->earlier_markers,
		processes_lost(history->processes), processes_save(history->processes, until_ns, sideband),
	});
	add_sideband(feed, sideband);
	g_hash_table_foreach(history->cpus, add_opening, feed);
	for (const GList *link = history->blocks.head; link; link = link->next) {
		const struct held *held = link->data;

		if (held->block.ns > until_ns)
			break;
		replay_add(feed, &held->block, !held->data ? NULL :
			   g_bytes_new_from_bytes(held->data, held->skipped, held->block.size - held->skipped));
	}
	return feed;
}

struct feed *history_until(struct history *history, u64 end_ns)
{
	return make_feed(history, end_ns, NULL);
}

struct feed *history_end(struct history *history, const struct outcome *whole)
{
	return make_feed(history, whole->end_ns, whole);
}
