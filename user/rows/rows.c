// SPDX-License-Identifier: GPL-2.0
/* Merges the CPUs' streams by time, and follows each thread's carry among them. */
#include "rows/rows.h"

#include "rows/correct.h"
#include "rows/stream.h"
#include "rows/uncertainty.h"
#include "util/proc.h"
#include "util/units.h"

#define NR_STREAMS (MAX_CPUS + 1)	/* the last is NO_CPU's */

/* perf tells of a loss only with the first record after the ring has been drained. */
#define LOOKAHEAD_NS (50 * NSEC_PER_MSEC)

/* Orders the streams by their next rows: the time, the CPU, and the stream's index, from the top down. */
typedef unsigned __int128 rank_t;
#define NO_ROW (~(rank_t)0)

struct rows {
	struct feed *feed;
	struct corrector *corrector;
	struct correction corrections[MAX_CORE_TYPES];
	sideband_fn *on_sideband;
	void *sideband_data;
	loss_fn *on_loss;
	void *loss_data;

	GPtrArray *streams;		/* all that have been seen */
	struct stream *by_cpu[NR_STREAMS];
	/* A tournament tree from index 1: each node is the lesser of its two children, and the leaves are @streams. */
	rank_t *ranks;
	size_t nr_leaves;
	struct stream *given;		/* the one whose row is with the caller, or NULL */
	size_t held;			/* bytes of records that wait for a watermark */
	size_t most_held;

	u64 watermark;			/* the feed's */
	u64 due_ns;			/* earlier rows are given; it lags only for @on_loss */
	u64 next_due_ns;
	u64 lost_ns;			/* the end of the last lost row that has been left behind */
	bool pause_due;
	bool ended;
	GError *fault;			/* what ended it; the rows before are given first */
	GHashTable *carries;		/* by thread_key() */
	struct regions *regions;	/* NULL if there are no markers */
	GHashTable *cgroups;		/* interned paths, by id; NULL if rows have no cgroup */
	const char *unknown_cgroup;
	GArray *open_regions;
	bool filtered;			/* there has been a struct region_record */
	unsigned int last_marker;
	struct row row;
	struct totals raw;
	struct outcome seen;		/* the rows so far that were dropped or throttled */
	GArray *warnings;		/* the readers' */
};

struct rows *rows_new(struct feed *feed, bool raw)
{
	struct rows *rows = g_new0(struct rows, 1);

	rows->feed = feed;
	rows->corrector = corrector_new(feed->info, raw);
	for (unsigned int type = 0; type < feed->info->nr_core_types; type++)
		correction_init(&rows->corrections[type], rows->corrector, type);
	rows->ranks = g_new(rank_t, 2);
	rows->ranks[1] = NO_ROW;
	rows->nr_leaves = 1;
	rows->streams = g_ptr_array_new_with_free_func((GDestroyNotify)stream_free);
	rows->carries = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	rows->warnings = warnings_new();
	rows->regions = feed->info->regions ? regions_new() : NULL;
	rows->cgroups = feed->info->cgroups ? g_hash_table_new(NULL, NULL) : NULL;
	rows->unknown_cgroup = g_intern_static_string("[unknown]");
	rows->open_regions = g_array_new(FALSE, FALSE, sizeof(struct open_region));
	/* All rings together are a quarter of memory at most. */
	rows->most_held = proc_memory_bytes() / 2;
	if (raw && feed->info->corrected) {
		fail(&rows->fault, ERROR_USAGE, "a trace of --passes holds only corrected counts; drop --raw");
		rows->ended = true;
	}
	return rows;
}

void rows_free(struct rows *rows)
{
	g_array_unref(rows->warnings);
	g_clear_pointer(&rows->regions, regions_free);
	g_clear_pointer(&rows->cgroups, g_hash_table_unref);
	g_array_unref(rows->open_regions);
	g_hash_table_unref(rows->carries);
	g_ptr_array_unref(rows->streams);
	g_free(rows->ranks);
	corrector_free(rows->corrector);
	g_clear_error(&rows->fault);
	g_free(rows);
}

void rows_on_sideband(struct rows *rows, sideband_fn *fn, void *data)
{
	rows->on_sideband = fn;
	rows->sideband_data = data;
}

void rows_on_loss(struct rows *rows, loss_fn *fn, void *data)
{
	rows->on_loss = fn;
	rows->loss_data = data;
}

void rows_on_call(struct rows *rows, call_fn *fn, void *data)
{
	if (rows->regions)
		regions_on_call(rows->regions, fn, data);
}

bool rows_lost_during(const struct rows *rows, u64 from_ns, u64 to_ns)
{
	for_each_pointer(const struct stream, stream, rows->streams) {
		u64 start_ns = stream == rows->given ? row_start_ns(&rows->row) : stream->start_ns;

		if (stream_head_is_lost(stream) && start_ns < to_ns && stream->time_ns > from_ns)
			return true;
	}
	return rows->lost_ns > from_ns;
}

struct feed *rows_feed(const struct rows *rows)
{
	return rows->feed;
}

u64 rows_watermark(const struct rows *rows)
{
	return rows->due_ns;
}

struct recorded rows_recorded(const struct rows *rows)
{
	const struct stream *stream = rows->given;

	return (struct recorded){ &rows->raw, stream->clock.layout, stream->marker, rows->last_marker,
				  rows->row.entry ? &stream->last_entry : NULL, &stream->taken_access, stream->cgroup };
}

const GArray *rows_open_regions(struct rows *rows)
{
	if (rows->regions)
		regions_list_in(rows->regions, rows->open_regions);
	return rows->open_regions;
}

void rows_warn(struct rows *rows, const char *text)
{
	warnings_append(rows->warnings, WARNING_OTHER, "%s", text);
}

/* A trace that was cut short has no totals of its own. Those of its rows are corrected by the calibration alone. */
static void find_total(const struct rows *rows, bool raw, struct row *total)
{
	const struct capture_info *info = rows->feed->info;
	struct outcome seen = rows->seen;

	if (rows->feed->outcome) {
		rows_total(info, rows->feed->outcome, raw, total);
		return;
	}
	for_each_pointer(const struct stream, stream, rows->streams) {
		struct totals *totals = &seen.totals[stream->estimate->type];

		for (unsigned int i = 0; i < info->nr_counters; i++)
			totals->counts[i] += stream->sums[i];
		estimate_add_work(stream->estimate, totals->work);
		totals->markers[MARKER_PRIVATE] += stream->estimate->markers;
	}
	rows_total(info, &seen, raw, total);
}

void rows_uncertainty(const struct rows *rows, u64 uncertainty[MAX_EVENTS])
{
	const struct capture_info *info = rows->feed->info;
	const struct outcome *outcome = rows->feed->outcome;
	struct row raw;

	/* The truth lies between 0 and the raw count. A joined trace has no raw counts, and is limited so already. */
	find_total(rows, true, &raw);
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		u64 sum = 0;

		if (info->passes) {
			uncertainty[i] = outcome ? outcome->uncertainty[i] : 0;
			continue;
		}
		for_each_pointer(const struct stream, stream, rows->streams)
			sum += uncertainty_of_rows(stream->estimate, i);
		uncertainty[i] = MIN(sum, raw.values[i]);
	}
}

GArray *rows_warnings(const struct rows *rows)
{
	GArray *warnings = feed_warnings(rows->feed, &rows->seen);
	const struct capture_info *info = rows->feed->info;
	u64 uncertainty[MAX_EVENTS];
	struct row total;

	rows_uncertainty(rows, uncertainty);
	find_total(rows, false, &total);
	warn_of_uncertainty(info, &total, !rows->feed->outcome, uncertainty, warnings);
	if (rows->regions)
		regions_warn(rows->regions, warnings);
	for_each_warning(warning, rows->warnings)
		warnings_append(warnings, warning->kind, "%s", warning->text);
	return warnings;
}

/* Unlike a heap's, this path is known from the start, so it has no branch to mispredict. */
static inline void set_rank(struct rows *rows, const struct stream *stream)
{
	rank_t rank = stream->head ? (rank_t)stream->time_ns << 64 | (u64)stream->cpu << 32 | stream->index : NO_ROW;
	rank_t *ranks = rows->ranks;

	for (size_t at = rows->nr_leaves + stream->index; at > 1; at /= 2) {
		ranks[at] = rank;
		rank = MIN(rank, ranks[at ^ 1]);
	}
	ranks[1] = rank;
}

static struct stream *add_stream(struct rows *rows, u32 cpu)
{
	struct stream *added = stream_new(rows->feed->info, cpu, &rows->held);

	added->estimate = estimate_new(rows->corrector);
	added->index = rows->streams->len;
	g_ptr_array_add(rows->streams, added);
	if (added->index < rows->nr_leaves)
		return added;
	rows->nr_leaves *= 2;
	rows->ranks = g_renew(rank_t, rows->ranks, 2 * rows->nr_leaves);
	for (size_t at = 1; at < 2 * rows->nr_leaves; at++)
		rows->ranks[at] = NO_ROW;
	for_each_pointer(const struct stream, stream, rows->streams)
		set_rank(rows, stream);
	return added;
}

static void announce_loss(const struct rows *rows, const struct stream *stream)
{
	/* perf counts each thread apart, and the others that lost rows tell of it only later. */
	bool anyone = !g_strcmp0(rows->feed->info->source, "perf");

	rows->on_loss(&(struct row){
		.time_ns = stream->time_ns,
		.dur_ns = stream->time_ns - MIN(stream->start_ns, stream->time_ns),
		.cpu = stream->cpu,
		.pid = anyone ? PMUSAMP_NO_ID : stream->context.pid,
		.tid = anyone ? PMUSAMP_NO_ID : stream->context.tid,
		.reason = PMUSAMP_REASON_LOST,
	}, rows->loss_data);
}

static inline bool advance(struct rows *rows, struct stream *stream, GError **error)
{
	bool ok = stream_advance(stream, error);

	if (rows->on_loss && stream_head_is_lost(stream))
		announce_loss(rows, stream);
	set_rank(rows, stream);
	return ok;
}

static bool add_records(struct rows *rows, const struct block *block, GError **error)
{
	struct stream **slot = &rows->by_cpu[MIN(block->cpu, MAX_CPUS)];

	if (block->cpu >= MAX_CPUS && block->cpu != NO_CPU)
		return fail_damaged(error, "a CPU's number is out of range");
	if (!block->size)
		return true;
	if (rows->held > rows->most_held)
		return fail(error, ERROR_FAILED,
			    "sorting these rows would take half of this machine's memory; use a larger one");
	if (!*slot)
		*slot = add_stream(rows, block->cpu);
	estimate_look_ahead((*slot)->estimate, block);
	stream_append(*slot, block->data, block->size, rows->watermark);
	return (*slot)->head || advance(rows, *slot, error);
}

static bool map_is_sound(const struct pmusamp_map *map)
{
	return map->header.size > sizeof(*map) && map->build_id_size <= sizeof(map->build_id) &&
	       memchr(map->path, '\0', map->header.size - sizeof(*map));
}

static bool add_cgroup_path(struct rows *rows, const struct pmusamp_cgroup_path *record, GError **error)
{
	if (record->header.size <= sizeof(*record) || !memchr(record->path, '\0', record->header.size - sizeof(*record)))
		return fail_damaged(error, "a record of a cgroup is not whole");
	if (rows->cgroups && record->id)
		g_hash_table_insert(rows->cgroups, GSIZE_TO_POINTER(record->id), (void *)g_intern_string(record->path));
	return true;
}

static bool add_sideband(struct rows *rows, const struct block *block, GError **error)
{
	for (size_t at = 0, size; at < block->size; at += size) {
		const struct pmusamp_header *header = (const void *)((const u8 *)block->data + at);

		size = record_size(header, block->size - at);
		if (!size)
			return fail_damaged(error, "a record has an impossible size");
		if (header->type == RECORD_OPEN_CALL && size >= sizeof(struct open_call_record) && rows->regions)
			regions_restore(rows->regions, (const void *)header);
		if (header->type == PMUSAMP_RECORD_CGROUP_PATH && !add_cgroup_path(rows, (const void *)header, error))
			return false;
		if (header->type < PMUSAMP_RECORD_MAP || header->type > PMUSAMP_RECORD_EXIT)
			continue;
		if (header->type == PMUSAMP_RECORD_MAP ? !map_is_sound((const void *)header) :
							 size < sizeof(struct pmusamp_process))
			return fail_damaged(error, "a record of a process or a mapping is not whole");
		if (rows->on_sideband)
			rows->on_sideband(header, rows->sideband_data);
	}
	return true;
}

static void set_watermark(struct rows *rows, u64 ns)
{
	rows->watermark = MAX(rows->watermark, ns);
	if (!rows->on_loss) {
		rows->due_ns = rows->watermark;
	} else if (rows->watermark >= rows->next_due_ns + LOOKAHEAD_NS) {
		rows->due_ns = rows->next_due_ns;
		rows->next_due_ns = rows->watermark;
	}
}

static bool read_block(struct rows *rows, GError **error)
{
	struct block block;

	if (!rows->feed->next(rows->feed, &block, error))
		return false;
	switch (block.type) {
	case BLOCK_RECORDS:
		return add_records(rows, &block, error);
	case BLOCK_SIDEBAND:
		return add_sideband(rows, &block, error);
	case BLOCK_WATERMARK:
		/* No row is later than this, so it would move all that follow to the end of time. */
		if (block.ns < INT64_MAX)
			set_watermark(rows, block.ns);
		rows->pause_due = true;
		break;
	case BLOCK_END:
		rows->ended = true;
		break;
	}
	return true;
}

/* Each CPU has an idle thread of its own, and counts as one for threads that have no id. */
static void *thread_key(const struct row *row)
{
	bool of_cpu = !row->tid || row->tid == PMUSAMP_NO_ID;

	return GSIZE_TO_POINTER(row->tid | (of_cpu ? ((u64)row->cpu + 1) << 32 : 0));
}

static struct carry *find_carry(struct rows *rows)
{
	struct carry *carry = g_hash_table_lookup(rows->carries, thread_key(&rows->row));

	if (!carry) {
		carry = carry_new(rows->corrector);
		g_hash_table_insert(rows->carries, thread_key(&rows->row), carry);
	}
	return carry;
}

static void drop_carry(struct rows *rows, const struct carry *carry)
{
	for (unsigned int i = 0; i < rows->streams->len; i++) {
		struct stream *stream = rows->streams->pdata[i];

		if (stream->carry == carry)
			stream->carry = NULL;
	}
	g_hash_table_remove(rows->carries, thread_key(&rows->row));
}

/* In a joined row, a counter that never ran stands for an empty cell. */
static void empty_cells(const struct capture_info *info, struct row *row)
{
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (info->columns[i].a >= 0 && !row->times[info->columns[i].a].running_ns)
			row->counted &= ~BIT(i);
}

static const char *find_cgroup(const struct rows *rows, struct stream *stream)
{
	if (!stream->cgroup_path)
		stream->cgroup_path = g_hash_table_lookup(rows->cgroups, GSIZE_TO_POINTER(stream->cgroup));
	return stream->cgroup_path ?: rows->unknown_cgroup;
}

/* A marker's cost is owed by the row after it, and a filter may have parted the two. */
static void find_last_marker(struct rows *rows, const struct stream *stream)
{
	const struct region_record *records = (const void *)stream->regions->data;

	rows->filtered |= stream->regions->len;
	if (rows->filtered)
		carry_set_marker(rows->corrector, stream->clock.layout, stream->carry,
				 stream->regions->len ? records->header.info : 0);
	rows->last_marker = carry_marker(stream->carry);
}

static void find_region(struct rows *rows, struct stream *stream)
{
	for_each_element(const struct region_record, record, stream->regions)
		regions_follow(rows->regions, &rows->row, record);
	g_array_set_size(stream->regions, 0);
	regions_add(rows->regions, &rows->row, stream->marker,
		    rows->feed->info->core_types[stream->clock.layout].marker_ns[stream->marker_kind]);
}

static void make_row(struct rows *rows, struct stream *stream)
{
	stream_take(stream, &rows->row, &rows->raw);
	rows->seen.dropped += rows->row.dropped;
	if (rows->row.flags & ROW_THROTTLED)
		rows->seen.throttled += row_is_sample(&rows->row);
	if (!stream->carry)
		stream->carry = find_carry(rows);
	if (rows->regions)
		find_last_marker(rows, stream);
	correct(&rows->corrections[stream->clock.layout], &rows->raw, stream->estimate, stream->carry, &rows->row);
	if (rows->row.times && rows->feed->info->passes)
		empty_cells(rows->feed->info, &rows->row);
	if (rows->cgroups)
		rows->row.cgroup = find_cgroup(rows, stream);
	if (rows->regions)
		find_region(rows, stream);
	if (rows->row.reason == PMUSAMP_REASON_EXIT)
		drop_carry(rows, stream->carry);
}

static bool check_total(const char *what, u64 found, u64 recorded, GError **error)
{
	g_autofree char *how = NULL;

	if (found == recorded)
		return true;
	how = g_strdup_printf("its rows add up to %s %s, but the capture counted %s",
			      format_count(found).text, what, format_count(recorded).text);
	return fail_damaged(error, how);
}

/* A source keeps its totals apart from its records, so they show a changed count or a missing row. */
static bool check_totals(const struct rows *rows, GError **error)
{
	const struct capture_info *info = rows->feed->info;
	const struct outcome *outcome = rows->feed->outcome;

	/* A capture that failed may have had its counters overwritten, and says so itself. */
	if (!outcome || outcome->failure)
		return true;
	for (unsigned int i = 0; i < info->nr_counters; i++) {
		u64 found = 0, recorded = 0;

		for (unsigned int k = 0; k < rows->streams->len; k++)
			found += ((const struct stream *)rows->streams->pdata[k])->sums[i];
		for (unsigned int type = 0; type < MAX_CORE_TYPES; type++)
			recorded += outcome->totals[type].counts[i];
		if (!check_total(info->counters[i].event, found, recorded, error))
			return false;
	}
	return check_total("lost rows", rows->seen.dropped, outcome->dropped, error);
}

/* A row at the watermark waits: one from a lower CPU may yet come at the same time. */
static inline bool row_is_due(const struct rows *rows)
{
	return (u64)(rows->ranks[1] >> 64) < rows->due_ns || (rows->ended && rows->ranks[1] != NO_ROW);
}

/* Gives ROWS_ROW once one is due. */
static __attribute__((noinline)) enum rows_step read_blocks(struct rows *rows, GError **error)
{
	while (!row_is_due(rows)) {
		if (rows->fault) {
			g_propagate_error(error, g_error_copy(rows->fault));
			return ROWS_ERROR;
		}
		if (rows->ended && rows->regions && !(rows->feed->outcome && rows->feed->outcome->went_on))
			regions_finish(rows->regions);
		if (rows->ended)
			return check_totals(rows, error) ? ROWS_END : ROWS_ERROR;
		if (rows->pause_due) {
			rows->pause_due = false;
			return ROWS_PAUSE;
		}
		if (!read_block(rows, &rows->fault))
			rows->ended = true;
	}
	return ROWS_ROW;
}

static inline enum rows_step next_row(struct rows *rows, const struct row **row, GError **error)
{
	struct stream *stream = g_steal_pointer(&rows->given);
	enum rows_step step;

	if (stream) {
		if (rows->row.reason == PMUSAMP_REASON_LOST)
			rows->lost_ns = rows->row.time_ns;
		if (!advance(rows, stream, rows->fault ? NULL : &rows->fault))
			rows->ended = true;
	}
	step = row_is_due(rows) ? ROWS_ROW : read_blocks(rows, error);
	if (step != ROWS_ROW)
		return step;
	stream = rows->streams->pdata[(u32)rows->ranks[1]];
	make_row(rows, stream);
	rows->given = stream;
	*row = &rows->row;
	return ROWS_ROW;
}

enum rows_step rows_next(struct rows *rows, const struct row **row, GError **error)
{
	enum rows_step step;

	/* A row that several threads have lost may be partly in a region. */
	do
		step = next_row(rows, row, error);
	while (rows->feed->info->only_regions && step == ROWS_ROW && !rows->row.region &&
	       !(rows->row.dropped && rows->row.tid == PMUSAMP_NO_ID));
	return step;
}
