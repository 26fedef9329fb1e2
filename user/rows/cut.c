// SPDX-License-Identifier: GPL-2.0
#include "rows/cut.h"

#include "trace/emit.h"

#define ROUND_ROWS 16384

struct cut {
	struct feed feed;
	struct sink sink;
	struct capture_info info;	/* shares the strings of @whole's */
	struct outcome outcome;
	struct feed *whole;
	struct rows *rows;
	struct filtering *filtering;
	struct emitter *emitter;
	u64 to_ns;
	u64 now_ns;
	bool pending;		/* the emitter has records */
	bool ended;
	GByteArray *extra;	/* the records that go before the row at hand */
	const GArray *open;	/* its regions */
	GHashTable *told;	/* by tid: those that a reader of the cut takes to be open */
	bool told_any;
	GHashTable *cgroups;	/* the ids whose paths have been written */
};

static void put_region(GByteArray *out, unsigned int marker, unsigned int depth, const char *name)
{
	size_t size = offsetof(struct region_record, name) + (*name ? record_text_size(strlen(name)) : 0);
	struct region_record record = { { RECORD_REGION, marker, size }, depth };

	g_strlcpy(record.name, name, sizeof(record.name));
	g_byte_array_append(out, (const u8 *)&record, size);
}

/* Markers cannot say which regions are open, as those of the rows that are left out go with them. */
static void put_regions(struct cut *cut, const struct row *row, unsigned int marker)
{
	const GArray *open = cut->open;
	GArray *told = g_hash_table_lookup(cut->told, GUINT_TO_POINTER(row->tid));
	unsigned int depth = told ? open_regions_shared(told, open) : 0;
	bool changed = depth < open->len || (told && depth < told->len);

	if (depth == open->len && (changed || marker || !cut->told_any))
		put_region(cut->extra, marker, depth, "");
	for (; depth < open->len; depth++)
		put_region(cut->extra, marker, depth, g_array_index(open, struct open_region, depth).name);
	cut->told_any = true;
	if (!open->len || reason_ends_regions(row->reason))
		g_hash_table_remove(cut->told, GUINT_TO_POINTER(row->tid));
	else if (changed)
		g_hash_table_insert(cut->told, GUINT_TO_POINTER(row->tid), g_array_copy((GArray *)open));
}

/* A counter's raw count, with what it missed while it was being reloaded. */
static u64 whole_count(const struct capture_info *info, const struct recorded *recorded, int counter)
{
	u64 count = recorded->raw->counts[counter];

	for (int w = 0; w < PMUSAMP_NR_WORK && info->calibrated; w++)
		count += recorded->raw->work[w] * info->core_types[recorded->layout].costs[w][counter].missed;
	return count;
}

/*
 * Where a difference of two counters comes out negative, the thread's next rows make up for it.
 * Those may be left out, so the counts are written as they stand after that.
 */
static void settle_counts(const struct capture_info *info, const struct row *row, const struct recorded *recorded,
			  u64 *counts)
{
	memcpy(counts, recorded->raw->counts, info->nr_counters * sizeof(u64));
	for (u64 left = row->counted; left; left &= left - 1) {
		const struct column_info *column = &info->columns[__builtin_ctzll(left)];
		u64 shown = row->values[__builtin_ctzll(left)];

		if (column->sign <= 0)
			counts[column->a] = excess(recorded->raw->counts[column->a] + shown +
						   (column->sign ? whole_count(info, recorded, column->b) : 0),
						   whole_count(info, recorded, column->a));
	}
}

static void put_cgroup_path(struct cut *cut, u64 id, const char *path)
{
	g_autoptr(GByteArray) record = NULL;

	if (!id || !path || *path != '/' || !g_hash_table_add(cut->cgroups, GSIZE_TO_POINTER(id)))
		return;
	record = g_byte_array_new();
	record_put_cgroup_path(record, id, path);
	emitter_add_sideband(cut->emitter, (const void *)record->data);
}

static bool cut_row(struct sink *sink, const struct row *row, GError **error G_GNUC_UNUSED)
{
	struct cut *cut = container_of(sink, struct cut, sink);
	const struct capture_info *info = cut->feed.info;
	struct recorded recorded = rows_recorded(cut->rows);
	struct owner owner = { row->pid, row->tid };
	struct source_row copy = {
		.cpu = row->cpu,
		.layout = recorded.layout,
		.owner = &owner,
		.start_ns = row_start_ns(row),
		.end_ns = row->time_ns,
		.reason = row->reason,
		.flags = (row->user ? PMUSAMP_INFO_USER : 0) | (row->flags & ROW_GUEST ? PMUSAMP_INFO_GUEST : 0) |
			 (row->flags & ROW_THROTTLED ? PMUSAMP_INFO_THROTTLED : 0),
		.triggers = row->triggers,
		.interval = row->interval,
		.ip = row->ip,
		.dropped = row->dropped,
		.callers = row->callers,
		.nr_callers = row->nr_callers,
		.marker = recorded.marker,
		.access = recorded.access->header.size ? recorded.access : NULL,
		.times = row->times,
		.work = recorded.raw,
		.extra = cut->extra,
		.cgroup = recorded.cgroup,
	};

	memcpy(owner.comm, row->comm, sizeof(owner.comm));
	settle_counts(info, row, &recorded, copy.counts);
	g_byte_array_set_size(cut->extra, 0);
	if (recorded.entry)
		g_byte_array_append(cut->extra, (const u8 *)recorded.entry, sizeof(*recorded.entry));
	if (info->regions)
		put_regions(cut, row, recorded.last_marker);
	put_cgroup_path(cut, recorded.cgroup, row->cgroup);
	emitter_add(cut->emitter, &copy);
	cut->outcome.late += row_is_sample(row) && row->flags & ROW_LATE;
	cut->now_ns = row->time_ns;
	cut->pending = true;
	return true;
}

static void keep_sideband(const struct pmusamp_header *record, void *data)
{
	struct cut *cut = data;

	if (sideband_ns(record) > cut->to_ns)
		return;
	emitter_add_sideband(cut->emitter, record);
	cut->pending = true;
}

static bool has_warning(const GArray *warnings, const char *text)
{
	for_each_warning(warning, warnings)
		if (!strcmp(warning->text, text))
			return true;
	return false;
}

/* Those that do not follow from the cut's own outcome are kept as text. */
static void keep_warnings(struct cut *cut)
{
	g_autoptr(GArray) all = rows_warnings(cut->rows);
	g_autoptr(GArray) own = feed_warnings(&cut->feed, NULL);

	for_each_warning(warning, all)
		if (!has_warning(own, warning->text))
			warnings_add(&cut->outcome, g_strconcat("in the original trace, ", warning->text, NULL));
}

static bool cut_finish(struct sink *sink, u64 ns, GError **error G_GNUC_UNUSED)
{
	struct cut *cut = container_of(sink, struct cut, sink);
	const struct outcome *whole = cut->whole->outcome;
	struct outcome *outcome = &cut->outcome;

	emitter_finish(cut->emitter, outcome);
	outcome->end_ns = MAX(ns, cut->info.start_ns);
	/* Without the whole's totals, nothing says that there were none. */
	outcome->earlier_markers = !whole;
	/* What no row shows is kept whole, or else left unknown. */
	if (whole) {
		outcome_inherit(outcome, whole);
		outcome->delayed_markers = whole->delayed_markers;
		outcome->lost_markers = whole->lost_markers;
		outcome->warnings = g_strdupv(whole->warnings);
		outcome->join = whole->join;
		outcome->went_on = whole->went_on || ns < whole->end_ns;
		outcome->earlier_counts = whole->earlier_counts;
		outcome->earlier_markers = whole->earlier_markers;
		for (unsigned int t = 0; t < MAX_CORE_TYPES; t++)
			outcome->earlier_markers += totals_markers(&whole->totals[t]) - totals_markers(&outcome->totals[t]);
		memcpy(outcome->uncertainty, whole->uncertainty, sizeof(outcome->uncertainty));
	}
	return true;
}

static bool cut_next(struct feed *feed, struct block *block, GError **error)
{
	struct cut *cut = container_of(feed, struct cut, feed);

	while (!emitter_next(cut->emitter, block)) {
		enum rows_step step;

		if (cut->ended) {
			feed->outcome = &cut->outcome;
			keep_warnings(cut);
			*block = (struct block){ .type = BLOCK_END };
			break;
		}
		step = filtering_run(cut->filtering, ROUND_ROWS, error);
		if (step == ROWS_ERROR)
			return false;
		cut->ended = step == ROWS_END;
		if (cut->pending)
			emitter_seal(cut->emitter, cut->now_ns);
		cut->pending = false;
	}
	return true;
}

static GByteArray *cut_names(struct feed *feed)
{
	struct cut *cut = container_of(feed, struct cut, feed);

	if (cut->whole->piped)
		notices_add(feed->notices,
			    "a trace's own names cannot be read through a pipe, so the new trace stores none; name the file with -i");
	return feed_names(cut->whole);
}

static void cut_free(struct feed *feed)
{
	struct cut *cut = container_of(feed, struct cut, feed);

	g_free(cut->filtering);
	rows_free(cut->rows);
	emitter_free(cut->emitter);
	g_byte_array_unref(cut->extra);
	g_hash_table_unref(cut->told);
	g_hash_table_unref(cut->cgroups);
	outcome_uninit(&cut->outcome);
	g_free(cut);
}

struct feed *cut_feed_new(struct feed *whole, const struct filter *filter)
{
	struct cut *cut = g_new(struct cut, 1);

	*cut = (struct cut){
		.feed = { &cut->info, .notices = whole->notices, .next = cut_next, .free = cut_free, .names = cut_names },
		.sink = { .row = cut_row, .finish = cut_finish },
		.info = *whole->info,
		.whole = whole,
		.rows = rows_new(whole, !whole->info->corrected),
		.emitter = emitter_new(whole->info),
		.to_ns = moment_ns(whole->info, &filter->to, UINT64_MAX),
		.extra = g_byte_array_new(),
		.told = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
		.cgroups = g_hash_table_new(NULL, NULL),
	};
	cut->info.start_ns = MAX(whole->info->start_ns, moment_ns(whole->info, &filter->from, 0));
	cut->info.keep_ns = 0;
	cut->filtering = filtering_new(cut->rows, filter, &cut->sink);
	rows_on_sideband(cut->rows, keep_sideband, cut);
	cut->open = rows_open_regions(cut->rows);
	return &cut->feed;
}
