// SPDX-License-Identifier: GPL-2.0
#include "capture/history/replay.h"

#include "rows/overhead.h"
#include "rows/stream.h"
#include "rows/uncertainty.h"
#include "trace/warnings.h"

struct queued {
	struct block block;
	GBytes *data;
};

struct replay {
	struct feed feed;
	struct replay_spec spec;
	struct capture_info info;	/* shares its strings with the capture's */
	struct outcome outcome;
	GArray *blocks;			/* of struct queued */
	unsigned int played;
	u64 watermark;
	bool by_module;
	struct corrector *corrector;
	GHashTable *streams;		/* by CPU. One that has a head has passed the end. */
	GPtrArray *estimates;		/* theirs */
	size_t stream_bytes;
};

static struct replay *to_replay(struct feed *feed)
{
	return container_of(feed, struct replay, feed);
}

static void queued_clear(void *queued)
{
	g_clear_pointer(&((struct queued *)queued)->data, g_bytes_unref);
}

void replay_add(struct feed *feed, const struct block *block, GBytes *data)
{
	struct queued queued = { { block->type, block->cpu, block->ns }, data };

	if (data)
		queued.block.data = g_bytes_get_data(data, &queued.block.size);
	g_array_append_val(to_replay(feed)->blocks, queued);
}

/* perf tells only at the end what it has counted for threads beyond their rows. */
static bool is_remainder(const struct replay *replay, const struct row *row)
{
	if (replay->by_module || row_is_sample(row))
		return false;
	return replay->info.period_rows ||
	       (!replay->info.whole_cpus && row->reason == PMUSAMP_REASON_STOP && row->tid == PMUSAMP_NO_ID);
}

static void add_row(struct replay *replay, struct stream *stream)
{
	struct outcome *outcome = &replay->outcome;
	struct totals *totals = &outcome->totals[stream->clock.layout], raw;
	struct row row;

	stream_take(stream, &row, &raw);
	for (unsigned int i = 0; i < replay->info.nr_counters; i++)
		totals->counts[i] += raw.counts[i];
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		totals->work[w] += raw.work[w];
	for (int kind = 0; kind < NR_MARKER_KINDS; kind++)
		totals->markers[kind] += raw.markers[kind];
	/* The module's lost rows include switches. */
	outcome->samples += row_is_sample(&row) +
			    excess(row.dropped, replay->by_module ? raw.work[PMUSAMP_WORK_SWITCH] : 0);
	outcome->throttled += row_is_sample(&row) && row.flags & ROW_THROTTLED;
	outcome->late += row_is_sample(&row) && row.flags & ROW_LATE;
	outcome->dropped += row.dropped;
	outcome->earlier_counts |= replay->info.start_ns && is_remainder(replay, &row);
	if (replay->by_module)
		outcome->counted_ns += row.dur_ns;
	estimate_update(stream->estimate, stream->clock.layout, &raw, 1);
	stream->estimate->ns += row.dur_ns;
}

static struct stream *stream_of(struct replay *replay, u32 cpu)
{
	struct stream *stream = g_hash_table_lookup(replay->streams, GUINT_TO_POINTER(cpu));

	if (!stream) {
		stream = stream_new(&replay->info, cpu, &replay->stream_bytes);
		stream->estimate = estimate_new(replay->corrector);
		g_hash_table_insert(replay->streams, GUINT_TO_POINTER(cpu), stream);
		g_ptr_array_add(replay->estimates, stream->estimate);
	}
	return stream;
}

/* Adds the rows of @block to the outcome, and cuts it short at the first that is past the end. */
static bool add_records(struct replay *replay, struct block *block, GError **error)
{
	struct stream *stream = stream_of(replay, block->cpu);

	if (stream->head || !block->size) {
		block->size = 0;
		return true;
	}
	estimate_look_ahead(stream->estimate, block);
	stream_append(stream, block->data, block->size, replay->watermark);
	while (stream_advance(stream, error)) {
		if (!stream->head)
			return true;
		if (!replay->spec.whole && stream->time_ns > replay->spec.end_ns) {
			block->size -= stream->end - (const u8 *)stream->head;
			return true;
		}
		add_row(replay, stream);
	}
	return false;
}

static void find_costs(struct replay *replay)
{
	struct outcome *outcome = &replay->outcome;

	overhead_set_costs(outcome, replay->corrector, replay->estimates);
	for_each_pointer(const struct cost_estimate, estimate, replay->estimates)
		for (unsigned int i = 0; i < replay->info.nr_columns; i++)
			outcome->uncertainty[i] += uncertainty_of_rows(estimate, i);
}

/* What only the source knows, and tells only at its end. */
static void inherit(struct outcome *outcome, const struct outcome *whole)
{
	outcome_inherit(outcome, whole);
	outcome->callers_ns = (double)whole->callers_ns * outcome->samples / MAX(whole->samples, 1);
	warnings_inherit(outcome, whole);
}

static const struct outcome *finish(struct replay *replay)
{
	const struct replay_spec *spec = &replay->spec;

	if (spec->whole && !spec->start_ns && !spec->whole->failure && !spec->lost_mappings)
		return spec->whole;
	find_costs(replay);
	if (spec->whole)
		inherit(&replay->outcome, spec->whole);
	return &replay->outcome;
}

static bool replay_next(struct feed *feed, struct block *block, GError **error)
{
	struct replay *replay = to_replay(feed);

	while (replay->played < replay->blocks->len) {
		/* The capture may have dropped it long since. */
		if (replay->played)
			queued_clear(&g_array_index(replay->blocks, struct queued, replay->played - 1));
		*block = g_array_index(replay->blocks, struct queued, replay->played++).block;
		if (block->type == BLOCK_WATERMARK) {
			replay->watermark = MAX(replay->watermark, block->ns);
			return true;
		}
		if (block->type == BLOCK_RECORDS && !add_records(replay, block, error))
			return false;
		if (block->size)
			return true;
	}
	if (!feed->outcome)
		feed->outcome = finish(replay);
	*block = (struct block){ .type = BLOCK_END };
	return true;
}

static void replay_free(struct feed *feed)
{
	struct replay *replay = to_replay(feed);

	g_ptr_array_unref(replay->estimates);
	g_hash_table_unref(replay->streams);
	corrector_free(replay->corrector);
	g_array_unref(replay->blocks);
	g_ptr_array_unref(replay->spec.held);
	outcome_uninit(&replay->outcome);
	g_free(replay);
}

struct feed *replay_new(const struct replay_spec *spec)
{
	struct replay *replay = g_new0(struct replay, 1);

	replay->feed = (struct feed){ &replay->info, .next = replay_next, .free = replay_free };
	replay->spec = *spec;
	replay->info = *spec->info;
	replay->info.start_ns = spec->start_ns;
	replay->info.keep_ns = spec->keep_ns;
	replay->outcome.end_ns = spec->end_ns;
	replay->outcome.went_on = !spec->whole;
	replay->outcome.earlier_markers = spec->earlier_markers;
	replay->outcome.lost_mappings = spec->lost_mappings;
	replay->blocks = g_array_new(false, false, sizeof(struct queued));
	g_array_set_clear_func(replay->blocks, queued_clear);
	replay->by_module = !g_strcmp0(spec->info->source, "module");
	replay->corrector = corrector_new(&replay->info, false);
	replay->streams = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)stream_free);
	replay->estimates = g_ptr_array_new();
	return &replay->feed;
}
