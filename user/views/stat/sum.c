// SPDX-License-Identifier: GPL-2.0
#include "views/stat/sum.h"

#include "rows/rows.h"
#include "rows/uncertainty.h"
#include "views/stat/regions.h"

/* CPUs take one tick at slightly different times, so its interval is held open this long. */
#define MAX_SLACK_NS	(20 * NSEC_PER_MSEC)
/* An interval that ends no more than this part of its length late is shown at its tick. */
#define ON_TIME_PARTS	100

/* The rows of everything, of one CPU or of one thread. */
struct row_sum {
	struct row row;
	bool has_rows;		/* or may have had some, which were lost */
	struct pmusamp_time times[MAX_EVENTS];	/* by counter */
};

struct interval {
	GTree *sums;		/* of struct row_sum, by CPU or thread */
	u64 last_row_ns;
};

struct summer {
	struct feed *feed;
	const struct capture_info *info;
	const struct corrector *corrector;
	struct rows *rows;
	struct region_sums *regions;
	enum stat_by by;
	const struct topology *topology;
	stat_interval_fn *fn;
	void *data;
	u64 slack_ns;
	u64 tick;		/* the one that ends the oldest open interval, from 1 */
	u64 start_ns;		/* of that interval */
	u64 last_row_ns;
	struct interval open[2];	/* that interval, and the next */
};

static int compare_ids(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return (a > b) - (a < b);
}

static struct row_sum *sum_of(GTree *sums, u32 id)
{
	struct row_sum *sum = g_tree_lookup(sums, GUINT_TO_POINTER(id));

	if (!sum) {
		sum = g_new0(struct row_sum, 1);
		g_tree_insert(sums, GUINT_TO_POINTER(id), sum);
	}
	return sum;
}

static u32 id_of(const struct summer *summer, const struct row *row)
{
	if (summer->by == STAT_BY_GROUP)
		return topology_group_of(summer->topology, row->cpu);
	return summer->by == STAT_BY_CPU ? row->cpu : summer->by == STAT_BY_THREAD ? row->tid : PMUSAMP_NO_ID;
}

static void add_row(const struct summer *summer, struct interval *interval, const struct row *row)
{
	struct row_sum *sum = sum_of(interval->sums, id_of(summer, row));

	interval->last_row_ns = row->time_ns;
	sum->has_rows = true;
	row_add(&sum->row, row);
	memcpy(sum->row.comm, row->comm, sizeof(row->comm));
	for (unsigned int i = 0; i < summer->info->nr_counters; i++) {
		sum->times[i].enabled_ns += row->times ? row->times[i].enabled_ns : row->dur_ns;
		sum->times[i].running_ns += row->times ? row->times[i].running_ns : row->dur_ns;
	}
}

struct stat_count stat_describe_column(const struct column_info *column)
{
	bool renamed = strcasestr(column->event, "name=");
	g_autofree char *head = g_ascii_strdown(column->event, strcspn(column->event, "/:"));
	bool clock = !strcmp(head, "task-clock") || !strcmp(head, "cpu-clock");
	struct stat_count count = stat_count_of(column->base, clock ? UNIT_NS : UNIT_COUNT, 0);

	if (!renamed)
		count.event = g_intern_string(column->event);
	if (clock)
		count.generic = "task-clock";
	else if (column->quantity != QUANTITY_OTHER)
		count.generic = column->quantity == QUANTITY_CYCLES ? "cycles" : "instructions";
	else if (renamed)
		count.generic = g_intern_string(head);
	count.time = g_strv_contains((const char *[]){ DURATION_TIME, USER_TIME, SYSTEM_TIME, NULL }, head);
	count.modes = column->modes;
	count.group = column->group;
	count.supported = column->a >= 0;
	return count;
}

static struct stat_count read_column(const struct capture_info *info, unsigned int index,
				     const struct row_sum *sum)
{
	struct stat_count count = stat_describe_column(&info->columns[index]);
	struct pmusamp_time time;

	/* With no row at all, nothing ran, and 0 is the truth. */
	count.counted = count.supported && (!sum->has_rows || sum->row.counted & BIT(index));
	if (!count.counted)
		return count;
	time = sum->times[info->columns[index].a];
	count.running_ns = time.running_ns;
	if (time.running_ns < time.enabled_ns)
		count.share = (double)time.running_ns / time.enabled_ns;
	count.counted = count.share > 0;
	count.value = count.counted ? (long double)sum->row.values[index] / count.share : 0;
	return count;
}

static void add_sampler(struct stat_part *part, const char *name, u64 value, u64 running_ns)
{
	struct stat_count count = stat_count_of(name, UNIT_COUNT, value);

	count.implied = true;
	count.overhead = true;
	count.running_ns = running_ns;
	g_array_append_val(part->counts, count);
}

static void fill_part(struct stat_part *part, const struct corrector *corrector,
		      const struct row_sum *sum)
{
	const struct capture_info *info = corrector->info;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		struct stat_count count = read_column(info, i, sum);

		count.uncertainty = uncertainty_of_calibration(corrector, i, sum->row.work, sum->times->running_ns) +
				    uncertainty_of_markers(corrector, i, sum->row.markers, sum->row.lone_markers);
		g_array_append_val(part->counts, count);
	}
	if (sum->row.has_sampler_cycles)
		add_sampler(part, "sampler-cycles", sum->row.sampler_cycles, sum->times->running_ns);
	if (sum->row.has_sampler_instructions)
		add_sampler(part, "sampler-instructions", sum->row.sampler_instructions,
			    sum->times->running_ns);
}

static struct stat_part *add_region_part(struct stat_result *result, const struct corrector *corrector,
					 const struct region_sum *region, const struct row *row)
{
	struct stat_part *part = stat_add_part(result, region->tid, region->all.comm);
	struct row_sum sum = { *row, row->counted };

	for (unsigned int i = 0; i < corrector->info->nr_counters; i++)
		sum.times[i] = (struct pmusamp_time){ row->dur_ns, row->dur_ns };
	fill_part(part, corrector, &sum);
	part->region = region->region;
	return part;
}

static void add_regions(struct stat_result *result, const struct summer *summer)
{
	g_autoptr(GPtrArray) regions = region_sums_list(summer->regions);

	result->has_regions = summer->info->regions;
	for_each_pointer(const struct region_sum, region, regions) {
		struct stat_part *part = add_region_part(result, summer->corrector, region, &region->all);

		part->calls = stat_count_of("calls", UNIT_COUNT, region->calls);
		part->elapsed = stat_count_of(STAT_ELAPSED, UNIT_NS, region->all.dur_ns);
		part->spreads = g_array_ref(region->spreads);
		add_region_part(result, summer->corrector, region, &region->self)->self = true;
	}
}

/* Rates are over the time for which counting was enabled. With none, a 0 is no count. */
static void leave_out_pauses(struct stat_result *result, struct feed *feed, u64 start_ns, u64 end_ns)
{
	u64 disabled_ns = feed->disabled_ns(feed, start_ns, end_ns);

	result->disabled = stat_count_of("time", UNIT_NS, disabled_ns);
	result->elapsed.value -= disabled_ns;
	if (result->elapsed.value > 0)
		return;
	for_each_part(part, result)
		for_each_count(count, part)
			count->counted &= count->value > 0;
}

/* Ends the oldest open interval at the time @end_ns. */
static struct stat_result *end_interval(struct summer *summer, u64 end_ns)
{
	struct stat_result *result = stat_result_new(summer->by, summer->info->source);
	GTree *sums = summer->open[0].sums;
	g_autoptr(GPtrArray) ids = NULL;
	bool lost;

	end_ns = MAX(end_ns, summer->start_ns + 1);
	lost = summer->info->interval_ns && rows_lost_during(summer->rows, summer->start_ns, end_ns);
	if (lost)
		notices_add(summer->feed->notices,
			    "a ring was full in the interval that ends at %.3f s, so counts are missing from it or have moved into it",
			    (end_ns - summer->info->epoch_ns) / 1e9);
	result->time_ns = summer->info->interval_ns ? end_ns - summer->info->epoch_ns : 0;
	result->elapsed = stat_count_of("time", UNIT_NS, end_ns - summer->start_ns);
	if (summer->by == STAT_BY_ALL)
		sum_of(sums, PMUSAMP_NO_ID)->has_rows |= lost;
	ids = tree_keys(sums);
	for (unsigned int i = 0; i < ids->len; i++) {
		u32 id = GPOINTER_TO_UINT(ids->pdata[i]);
		const struct row_sum *sum = sum_of(sums, id);
		struct stat_part *part = stat_add_part(result, id, sum->row.comm);

		if (summer->topology && id != PMUSAMP_NO_ID)
			part->group = g_array_index(summer->topology->groups, struct cpu_group, id);
		fill_part(part, summer->corrector, sum);
		g_tree_remove(sums, ids->pdata[i]);
	}
	add_regions(result, summer);
	result->level = summer->topology ? summer->topology->level : NULL;
	if (summer->feed->disabled_ns)
		leave_out_pauses(result, summer->feed, summer->start_ns, end_ns);

	summer->open[0] = summer->open[1];
	summer->open[1] = (struct interval){ sums };
	summer->start_ns = end_ns;
	summer->tick++;
	return result;
}

static bool end_intervals_before(struct summer *summer, u64 tick, GError **error)
{
	const struct capture_info *info = summer->info;

	while (summer->tick < tick) {
		u64 due_ns = summer->tick * info->interval_ns;
		OWNED(stat_result) *result =
			end_interval(summer, MAX(info->epoch_ns + due_ns, summer->open[0].last_row_ns));

		if (result->time_ns - due_ns <= info->interval_ns / ON_TIME_PARTS)
			result->time_ns = due_ns;
		if (!summer->fn(result, summer->data, error))
			return false;
	}
	return true;
}

/* The first tick after the time @ns. */
static u64 tick_after(const struct capture_info *info, u64 ns)
{
	return info->interval_ns ? (ns - MIN(ns, info->epoch_ns)) / info->interval_ns + 1 : 1;
}

static bool take_row(struct summer *summer, const struct row *row, GError **error)
{
	u64 last = row->interval ?: tick_after(summer->info, row->time_ns - 1);
	u64 first = tick_after(summer->info, row->time_ns - row->dur_ns + summer->slack_ns);

	if (!end_intervals_before(summer, first < last ? first : last - 1, error))
		return false;
	/* Nothing was read at the ticks that a row spans, so those end no interval. */
	if (first < last && !g_tree_nnodes(summer->open[1].sums))
		summer->tick = MAX(summer->tick, last);
	if (!end_intervals_before(summer, last - 1, error))
		return false;
	summer->last_row_ns = row->time_ns;
	region_sums_add(summer->regions, row);
	add_row(summer, &summer->open[last > summer->tick], row);
	return true;
}

static bool read_rows(struct summer *summer, GError **error)
{
	struct rows *rows = summer->rows;
	g_autoptr(GArray) warnings = NULL;
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, error)) > ROWS_END) {
		u64 settled_ns = rows_watermark(rows) - MIN(rows_watermark(rows), summer->slack_ns);

		if (step == ROWS_ROW ? !take_row(summer, row, error) :
				       !end_intervals_before(summer, tick_after(summer->info, settled_ns), error))
			return false;
	}
	warnings = rows_warnings(rows);
	for_each_warning(warning, warnings)
		if (warning->kind != WARNING_START)
			notices_add(summer->feed->notices, "%s", warning->text);
	return step == ROWS_END;
}

/* Giving the PMU back takes a while, which is no part of the time elapsed. */
static u64 find_end(const struct summer *summer, const struct request *request, u64 stopped_ns)
{
	/* Only running processes may sleep through the end, and leave no row there; or any, through a pause. */
	if (summer->last_row_ns && !request->pids->len && !request->tids->len && !summer->feed->disabled_ns)
		return summer->last_row_ns;
	return MAX(stopped_ns, summer->last_row_ns);
}

struct stat_result *stat_sum(struct feed *feed, const struct request *request, const struct topology *topology,
			     stat_interval_fn *fn, void *data, GError **error)
{
	g_autoptr(GTree) first = g_tree_new_full(compare_ids, NULL, NULL, g_free);
	g_autoptr(GTree) second = g_tree_new_full(compare_ids, NULL, NULL, g_free);
	OWNED(rows) *rows = rows_new(feed, false);
	OWNED(corrector) *corrector = corrector_new(feed->info, false);
	OWNED(region_sums) *regions = region_sums_new(rows, request->by_thread);
	struct summer summer = {
		.feed = feed,
		.info = feed->info,
		.corrector = corrector,
		.rows = rows,
		.regions = regions,
		.by = topology		 ? STAT_BY_GROUP :
		      request->by_cpu	 ? STAT_BY_CPU :
		      request->by_thread ? STAT_BY_THREAD : STAT_BY_ALL,
		.topology = topology,
		.fn = fn,
		.data = data,
		.slack_ns = MIN(feed->info->interval_ns / 2, MAX_SLACK_NS),
		.tick = 1,
		.start_ns = feed->info->epoch_ns,
		.open = { { first }, { second } },
	};
	u64 end_ns, last;

	if (!read_rows(&summer, error))
		return NULL;
	end_ns = find_end(&summer, request, feed->outcome->end_ns);
	last = MAX(summer.tick + (g_tree_nnodes(summer.open[1].sums) > 0),
		   end_ns > summer.last_row_ns ? tick_after(feed->info, end_ns - summer.slack_ns) : 0);
	return end_intervals_before(&summer, last, error) ? end_interval(&summer, end_ns) : NULL;
}
