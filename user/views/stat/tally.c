// SPDX-License-Identifier: GPL-2.0
#include "views/stat/tally.h"

#include <sys/resource.h>

#include "capture/target.h"
#include "rows/rows.h"

/* CPUs take one tick at slightly different times, so its interval is held open this long. */
#define MAX_TICK_SLACK_NS (20 * NSEC_PER_MSEC)

/* The sums of everything, of one CPU or of one thread. */
struct sums {
	struct row row;
	u64 nr_rows;
	u64 switches;
	u64 migrations;
};

struct tally {
	struct counting *counting;
	const struct capture_info *info;
	readout_fn *fn;
	void *data;
	u64 interval;		/* the oldest that is open, from 1 */
	u64 end_ns;		/* of the latest row, and in the end of the capture */
	GTree *open[2];		/* of struct sums by id: that interval, and the next */
	GHashTable *last_cpus;	/* of the live threads, by tid; each is one too high */
	struct rusage before;
};

static int compare_ids(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return (a > b) - (a < b);
}

static struct sums *sums_of(GTree *tree, u32 id)
{
	struct sums *sums = g_tree_lookup(tree, GUINT_TO_POINTER(id));

	if (!sums) {
		sums = g_new0(struct sums, 1);
		g_tree_insert(tree, GUINT_TO_POINTER(id), sums);
	}
	return sums;
}

static bool migrated(struct tally *tally, const struct row *row)
{
	void *tid = GUINT_TO_POINTER(row->tid);
	u32 last = GPOINTER_TO_UINT(g_hash_table_lookup(tally->last_cpus, tid));

	if (!row->tid || row->tid == PMUSAMP_NO_ID)
		return false;
	if (row->reason == PMUSAMP_REASON_EXIT)
		g_hash_table_remove(tally->last_cpus, tid);
	else
		g_hash_table_insert(tally->last_cpus, tid, GUINT_TO_POINTER(row->cpu + 1));
	return last && last != row->cpu + 1;
}

static void add_row(struct tally *tally, GTree *tree, const struct row *row)
{
	enum stat_by by = tally->counting->by;
	struct sums *sums = sums_of(tree, by == STAT_BY_CPU    ? row->cpu :
					  by == STAT_BY_THREAD ? row->tid : PMUSAMP_NO_ID);

	row_add(&sums->row, row);
	sums->nr_rows++;
	sums->row.dur_ns += row->dur_ns;
	memcpy(sums->row.comm, row->comm, sizeof(row->comm));
	sums->switches += row->reason == PMUSAMP_REASON_SWITCH;
	sums->migrations += migrated(tally, row);
}

/* Scales up what was counted for only a part of the time. */
static void set_count(struct figure *figure, struct count count)
{
	figure->value = count.value;
	if (count.running_ns >= count.enabled_ns)
		return;
	figure->share = (double)count.running_ns / count.enabled_ns;
	figure->counted &= count.running_ns > 0;
	figure->value = figure->counted ? figure->value / figure->share : 0;
}

static void read_column(struct figure *figure, const struct tally *tally, unsigned int index,
			const struct sums *sums)
{
	const struct row *sum = &sums->row;
	const struct outcome *outcome = tally->counting->feed->outcome;
	int counter = tally->info->columns[index].a;

	/* With no row at all, nothing ran, and 0 is the truth. */
	figure->counted &= !sums->nr_rows || sum->counted >> index & 1;
	figure->value = sum->values[index];
	if (counter >= 0 && outcome)
		set_count(figure, (struct count){ sum->values[index], outcome->enabled_ns[counter],
						  outcome->running_ns[counter] });
}

static struct figure read_item(const struct tally *tally, const struct item *item, u32 id,
			       const struct sums *sums)
{
	struct figure figure = item->blank;

	figure.counted = figure.supported;
	switch (item->origin) {
	case FROM_COLUMN:
		read_column(&figure, tally, item->index, sums);
		break;
	case FROM_BESIDE:
		set_count(&figure, beside_count(tally->counting->beside, item->index, id));
		break;
	case FROM_DURATIONS:
		figure.value = sums->row.dur_ns;
		break;
	case FROM_SWITCHES:
		figure.value = sums->switches;
		break;
	case FROM_MIGRATIONS:
		figure.value = sums->migrations;
		break;
	case FROM_NOWHERE:
		break;
	}
	return figure;
}

static void add_sampler(struct sheet *sheet, const char *name, bool known, u64 value)
{
	struct figure figure = figure_of(name, UNIT_COUNT, value);

	figure.implied = true;
	figure.overhead = true;
	if (known)
		g_array_append_val(sheet->figures, figure);
}

static void fill_sheet(const struct tally *tally, struct sheet *sheet, const struct sums *sums)
{
	const GArray *items = tally->counting->items;
	double running_ns = sums->row.dur_ns;

	for (unsigned int i = 0; i < items->len; i++) {
		struct figure figure = read_item(tally, &g_array_index(items, struct item, i), sheet->id, sums);

		if (figure.unit == UNIT_NS && figure.counted)
			running_ns = figure.value;
		g_array_append_val(sheet->figures, figure);
	}
	add_sampler(sheet, "sampler-cycles", sums->row.has_sampler_cycles, sums->row.sampler_cycles);
	add_sampler(sheet, "sampler-instructions", sums->row.has_sampler_instructions,
		    sums->row.sampler_instructions);
	for_each_figure(figure, sheet)
		figure->running_ns = figure->counted ? running_ns * figure->share : 0;
}

static struct figure time_since(const struct timeval *before, const struct timeval *after)
{
	return figure_of("time", UNIT_NS,
			 (after->tv_sec - before->tv_sec) * 1e9L + (after->tv_usec - before->tv_usec) * 1e3L);
}

/* Gives out the oldest open interval. It ends at its tick, or with the capture if it is the @last. */
static bool close_interval(struct tally *tally, bool last, GError **error)
{
	struct counting *counting = tally->counting;
	const struct capture_info *info = tally->info;
	struct readout *readout = readout_new(counting->by, info->source);
	u64 start = (tally->interval - 1) * info->interval_ns;
	u64 end = last ? MAX(tally->end_ns - info->epoch_ns, start + 1) : start + info->interval_ns;
	GTree *tree = tally->open[0];
	g_autoptr(GPtrArray) ids = NULL;
	struct rusage after;

	readout->time_ns = info->interval_ns ? end : 0;
	readout->elapsed = figure_of("time", UNIT_NS, end - start);
	if (!info->interval_ns && request_measures_command(counting->wanted) &&
	    !getrusage(RUSAGE_CHILDREN, &after)) {
		readout->user = time_since(&tally->before.ru_utime, &after.ru_utime);
		readout->system = time_since(&tally->before.ru_stime, &after.ru_stime);
	}
	if (counting->beside)
		beside_advance(counting->beside, last);
	if (counting->by == STAT_BY_ALL)
		sums_of(tree, PMUSAMP_NO_ID);
	ids = tree_keys(tree);
	for (unsigned int i = 0; i < ids->len; i++) {
		u32 id = GPOINTER_TO_UINT(ids->pdata[i]);
		const struct sums *sums = sums_of(tree, id);

		fill_sheet(tally, readout_add_sheet(readout, id, sums->row.comm), sums);
		g_tree_remove(tree, ids->pdata[i]);
	}

	tally->open[0] = tally->open[1];
	tally->open[1] = tree;
	tally->interval++;
	return tally->fn(readout, last, tally->data, error);
}

/* Closes the intervals before @interval. */
static bool close_before(struct tally *tally, u64 interval, GError **error)
{
	while (tally->interval < interval)
		if (!close_interval(tally, false, error))
			return false;
	return true;
}

/* The interval that was running @slack before the time @ns. */
static u64 interval_at(const struct capture_info *info, u64 ns, u64 slack)
{
	return info->interval_ns ? (ns - MIN(ns, info->epoch_ns + slack)) / info->interval_ns + 1 : 1;
}

static bool take_row(struct tally *tally, const struct row *row, GError **error)
{
	u64 interval = row->interval ?: interval_at(tally->info, row->time_ns, 1);

	if (!close_before(tally, interval - 1, error))
		return false;
	tally->end_ns = row->time_ns;
	add_row(tally, tally->open[interval > tally->interval], row);
	return true;
}

/* Giving the PMU back takes a while, which is no part of the time elapsed. */
static u64 find_end(const struct tally *tally)
{
	const struct request *wanted = tally->counting->wanted;
	u64 end_ns = tally->counting->feed->outcome->end_ns;

	/* Only running processes may sleep through the end, and leave no row there. */
	if (tally->end_ns && !wanted->pids->len && !wanted->tids->len)
		return tally->end_ns;
	return wanted->timeout_ns ? MIN(end_ns, MAX(tally->info->epoch_ns + wanted->timeout_ns, tally->end_ns)) :
				    end_ns;
}

static bool read_rows(struct tally *tally, GError **error)
{
	const struct capture_info *info = tally->info;
	struct feed *feed = tally->counting->feed;
	OWNED(rows) *rows = rows_new(feed, false);
	u64 slack = MIN(info->interval_ns / 2, MAX_TICK_SLACK_NS), last;
	const struct row *row;

	for (enum rows_step step; (step = rows_next(rows, &row, error)) != ROWS_END;) {
		if (step == ROWS_ERROR || (step == ROWS_ROW && !take_row(tally, row, error)))
			return false;
		/* The last watermark lies beyond any time. */
		if (step == ROWS_PAUSE && rows_watermark(rows) <= monotonic_ns() &&
		    !close_before(tally, interval_at(info, rows_watermark(rows), slack), error))
			return false;
	}
	tally->end_ns = find_end(tally);
	last = tally->interval + (g_tree_nnodes(tally->open[1]) > 0);
	return close_before(tally, MAX(last, interval_at(info, tally->end_ns, slack)), error) &&
	       close_interval(tally, true, error);
}

bool tally_capture(struct counting *counting, readout_fn *fn, void *data, GError **error)
{
	g_autoptr(GTree) first = g_tree_new_full(compare_ids, NULL, NULL, g_free);
	g_autoptr(GTree) second = g_tree_new_full(compare_ids, NULL, NULL, g_free);
	g_autoptr(GHashTable) last_cpus = g_hash_table_new(NULL, NULL);
	struct tally tally = {
		counting, counting->feed->info, fn, data, 1, 0, { first, second }, last_cpus,
	};

	getrusage(RUSAGE_CHILDREN, &tally.before);
	if (!read_rows(&tally, error))
		return false;
	if (counting->feed->outcome->dropped && counting->source == SOURCE_MODULE)
		notice("a ring was full, so clocks, switches and migrations are inexact; raise --ring-kb");
	return true;
}
