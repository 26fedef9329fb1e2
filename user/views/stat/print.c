// SPDX-License-Identifier: GPL-2.0
#include "views/stat/print.h"

#include <json.h>

#include "rows/ratio.h"
#include "trace/describe.h"
#include "util/text.h"
#include "util/units.h"
#include "views/table.h"

/* The least widths, so that the tables of intervals line up. */
#define TIME_WIDTH	11
#define CPU_WIDTH	6
#define GROUP_WIDTH	11
#define THREAD_WIDTH	23
#define NAME_WIDTH	24
#define COUNT_WIDTH	15

/* The table has a column for each of these, in this order. */
#define for_each_mode(modes) \
	for (unsigned int modes = PMUSAMP_RING_USER; modes <= PMUSAMP_RING_BOTH; modes++)

static struct formatted G_GNUC_PRINTF(1, 2) print(const char *format, ...)
{
	struct formatted result;
	va_list args;

	va_start(args, format);
	g_vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

static u64 whole(long double value)
{
	return MIN(value + 0.5L, UINT64_MAX);
}

/* As perf gives it: milliseconds for a clock. */
static double real_value(const struct stat_count *count)
{
	return count->value / (count->unit == UNIT_NS ? NSEC_PER_MSEC : 1);
}

static const char *unit_name(const struct stat_count *count)
{
	return count->unit == UNIT_NS ? "msec" : count->time ? "ns" : count->percent ? "%" : "";
}

static struct formatted metric_text(double value)
{
	char text[RATIO_TEXT_SIZE] = "";

	if (!isnan(value))
		ratio_format(text, value);
	return print("%s", text);
}

static struct formatted plain_value(const struct stat_count *count)
{
	if (!count->counted)
		return print("<not %s>", count->supported ? "counted" : "supported");
	if (count->unit == UNIT_METRIC)
		return metric_text(count->value);
	if (count->unit == UNIT_COUNT)
		return print("%" PRIu64, whole(count->value));
	return print("%.2f", real_value(count));
}

static struct formatted who(const struct stat_result *result, const struct stat_part *part)
{
	if (part->id == PMUSAMP_NO_ID)
		return print("(unknown)");
	if (result->by == STAT_BY_CPU)
		return print("CPU%u", part->id);
	if (result->by == STAT_BY_GROUP)
		return print("%s", part->group.name);
	return print("%s-%u", part->comm, part->id);
}

static struct formatted seconds(u64 ns)
{
	return print("%" PRIu64 ".%09" PRIu64, ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

/* Scaling errs in much the same way in every run, so their spread says nothing of its error. */
static bool has_error_bar(const struct stat_count *count)
{
	return count->share >= 1 && count->unit != UNIT_METRIC;
}

static struct formatted table_count(const struct stat_result *result, long double value)
{
	return result->no_big_num ? print("%" PRIu64, whole(value)) : format_count(whole(value));
}

static struct formatted table_value(const struct stat_result *result, const struct stat_count *count)
{
	if (count->unit == UNIT_METRIC && stat_has_value(count))
		return ratio_round(count->value, count->percent);
	if (count->counted && count->unit == UNIT_COUNT)
		return print("%s%s", table_count(result, count->value).text, count->time ? " ns" : "");
	return print("%s%s", plain_value(count).text, count->counted && count->unit == UNIT_NS ? " ms" : "");
}

static struct formatted table_uncertainty(const struct stat_result *result, const struct stat_count *count)
{
	if (count->unit != UNIT_METRIC)
		return print("+/- %s", table_count(result, count->uncertainty).text);
	if (isinf(count->uncertainty))
		return print("unbounded");
	return print("+/- %s", ratio_round(count->uncertainty, count->percent).text);
}

/* An event's line, and under it those for its errors, its ratio and its share of time. */
static void add_event(struct table *table, const struct stat_result *result,
		      const struct stat_part *part, const struct stat_count *const by_mode[])
{
	enum { VALUE, UNCERTAINTY, RATIO, ERROR, SHARE, NR_LINES };
	const struct stat_count *kernel = by_mode[PMUSAMP_RING_KERNEL], *total = by_mode[PMUSAMP_RING_BOTH];
	struct formatted cells[NR_LINES][PMUSAMP_RING_BOTH + 1] = {};
	g_autoptr(GString) remark = g_string_new(NULL);
	const char *names[NR_LINES] = {};

	for_each_mode(modes) {
		const struct stat_count *count = by_mode[modes];
		struct stat_metric metric;

		if (!count || (count->implied && !count->counted))
			continue;
		names[VALUE] = count->base;
		cells[VALUE][modes] = table_value(result, count);
		if (!count->counted)
			continue;
		/* Cycles are the one count that the sampler's work always makes uncertain. */
		if (count->uncertainty > (strcmp(count->generic, "cycles") ? fabsl(count->value) / 100 : 0))
			names[UNCERTAINTY] = "uncertainty";
		if (count->uncertainty)
			cells[UNCERTAINTY][modes] = table_uncertainty(result, count);
		metric = stat_metric(count, part, result);
		if (metric.per_mode) {
			names[RATIO] = metric.unit;
			cells[RATIO][modes] = print("%.2f%s", metric.value, metric.percent ? "%" : "");
		} else if (metric.unit && count->unit != UNIT_METRIC) {
			g_string_printf(remark, "%.3f %s", metric.value, metric.unit);
		}
		if (result->runs > 1 && count->unit < UNIT_MEAN)
			names[ERROR] = "standard error";
		cells[ERROR][modes] = has_error_bar(count) ? print("+- %.2f%%", stat_error_percent(count, result->runs)) :
							     print("unknown");
		if (count->share < 1)
			names[SHARE] = "scaled up from";
		cells[SHARE][modes] = print("%.1f%% of time", 100 * count->share);
	}
	if (kernel && kernel->counted && total && total->counted && total->value > 0 && total->unit != UNIT_METRIC)
		g_string_append_printf(remark, "%s%.1f%% kernel", remark->len ? ", " : "",
				       percent_of(kernel->value, total->value));

	for (int line = 0; line < NR_LINES; line++) {
		if (!names[line])
			continue;
		table_add_line(table);
		if (result->time_ns)
			table_put_real(table, result->time_ns / 1e9, 3, " s");
		if (result->by != STAT_BY_ALL)
			table_put(table, who(result, part).text);
		if (result->by == STAT_BY_GROUP)
			table_putf(table, "%u", part->group.nr_cpus);
		table_putf(table, "%s%s", line == VALUE ? "" : "  ", names[line]);
		for_each_mode(modes)
			table_put(table, cells[line][modes].text);
		table_put(table, line == VALUE ? remark->str : NULL);
	}
}

/* Counts that differ only in their modes share a line. An event in two groups has two. */
static void add_part(struct table *table, const struct stat_result *result, const struct stat_part *part)
{
	g_autoptr(GHashTable) shown = g_hash_table_new(NULL, NULL);

	for_each_count(first, part) {
		const struct stat_count *by_mode[PMUSAMP_RING_BOTH + 1] = {};

		if (g_hash_table_contains(shown, first))
			continue;
		for_each_count(count, part)
			if (count->base == first->base && !by_mode[count->modes] &&
			    g_hash_table_add(shown, count))
				by_mode[count->modes] = count;
		add_event(table, result, part, by_mode);
	}
}

/* What is told of a region's count besides its value. */
enum { SELF, LEAST, MEDIAN, P99, NR_DETAILS };

static struct stat_count detail_of(const struct stat_part *part, const struct stat_count *count, int detail)
{
	static const unsigned int percents[] = { [LEAST] = 0, [MEDIAN] = 50, [P99] = 99 };
	const struct stat_count *self;

	if (detail != SELF)
		return stat_percentile(part, count, percents[detail]);
	self = stat_find(part + 1, count->base, count->modes, count->group);
	return self ? *self : (struct stat_count){};
}

static bool is_region(const struct stat_part *part)
{
	return part->region && !part->self;
}

/* A call may take less than a microsecond. */
static struct formatted region_value(const struct stat_result *result, const struct stat_count *count,
				     bool for_table)
{
	if (!count->counted || count->unit != UNIT_NS)
		return for_table ? table_value(result, count) : plain_value(count);
	return for_table ? format_duration(whole(count->value)) : print("%.6f", real_value(count));
}

static void add_region_line(struct table *table, const struct stat_result *result, const struct stat_part *part,
			    const struct stat_count *count)
{
	struct stat_metric metric = stat_metric(count, part, result);
	struct stat_count bound = *count;

	table_add_line(table);
	table_put(table, count->event);
	table_put(table, region_value(result, count, true).text);
	bound.value = count->uncertainty;
	if (!count->counted || !(bound.value > fabsl(count->value) / 100))
		table_put(table, NULL);
	else if (count->unit == UNIT_NS)
		table_putf(table, "+/- %s", region_value(result, &bound, true).text);
	else
		table_put(table, table_uncertainty(result, count).text);
	for (int detail = 0; detail < NR_DETAILS; detail++) {
		struct stat_count value = detail_of(part, count, detail);

		table_put(table, value.counted ? region_value(result, &value, true).text : NULL);
	}
	if (result->runs > 1)
		table_put(table, has_error_bar(count) && count->counted ?
				 print("+- %.2f%%", stat_error_percent(count, result->runs)).text : NULL);
	if (metric.per_mode)
		table_putf(table, "%.2f%s %s", metric.value, metric.percent ? "%" : "", metric.unit);
}

static void add_region(GString *out, const struct stat_result *result, const struct stat_part *part)
{
	static const char *const headings[] = { "total", NULL, "self", "least", "median", "99th pct" };
	g_autofree char *name = text_terminal(part->region);
	g_autofree char *thread = text_terminal(who(result, part).text);
	bool by_thread = result->by == STAT_BY_THREAD;
	OWNED(table) *table = table_new(0);

	g_string_append_printf(out, "\nRegion '%s'%s%s, %s call%s:\n\n", name, by_thread ? " in " : "",
			       by_thread ? thread : "",
			       part->calls.value == whole(part->calls.value) ? table_value(result, &part->calls).text :
									       print("%.2Lf", part->calls.value).text,
			       part->calls.value == 1 ? "" : "s");
	table_add_column(table, "event", ALIGN_LEFT, NAME_WIDTH);
	for (size_t i = 0; i < G_N_ELEMENTS(headings) + (result->runs > 1); i++)
		table_add_column(table, i < G_N_ELEMENTS(headings) ? headings[i] : "error", ALIGN_RIGHT, i ? 0 : COUNT_WIDTH);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	add_region_line(table, result, part, &part->elapsed);
	for_each_count(count, part)
		if (!count->overhead && count->supported && (count->counted || !count->implied))
			add_region_line(table, result, part, count);
	table_print(table, out);
}

static void add_time(GString *out, const struct stat_count *time, unsigned int runs, const char *what)
{
	if (!time->counted)
		return;
	g_string_append_printf(out, "%16s seconds %s", seconds(whole(time->value)).text, what);
	if (runs > 1)
		g_string_append_printf(out, " (+- %.2f%%)", stat_error_percent(time, runs));
	g_string_append_c(out, '\n');
}

void stat_print_table(GString *out, const struct stat_result *result, const char *subject)
{
	static const char *const headings[] = { NULL, "user", "kernel", "total" };
	OWNED(table) *table = table_new(0);

	if (subject) {
		g_autofree char *text = text_terminal(subject);

		g_string_append_printf(out, "\nCounts for %s", text);
		if (result->runs > 1)
			g_string_append_printf(out, ", the mean of %u runs", result->runs);
		g_string_append(out, ":\n\n");
	}
	if (result->time_ns)
		table_add_column(table, subject ? "time" : NULL, ALIGN_RIGHT, TIME_WIDTH);
	if (result->by == STAT_BY_GROUP) {
		table_add_column(table, subject ? result->level : NULL, ALIGN_LEFT, GROUP_WIDTH);
		table_add_column(table, subject ? "CPUs" : NULL, ALIGN_RIGHT, strlen("CPUs"));
	} else if (result->by != STAT_BY_ALL) {
		table_add_column(table, NULL, ALIGN_LEFT, result->by == STAT_BY_CPU ? CPU_WIDTH : THREAD_WIDTH);
	}
	table_add_column(table, subject ? "event" : NULL, ALIGN_LEFT, NAME_WIDTH);
	for_each_mode(modes)
		table_add_column(table, subject ? headings[modes] : NULL, ALIGN_RIGHT, COUNT_WIDTH);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for_each_part(part, result)
		if (!part->region)
			add_part(table, result, part);
	if (result->parts->len != 1 || g_array_index(result->parts, struct stat_part, 0).counts->len)
		table_print(table, out);
	for_each_part(part, result)
		if (is_region(part))
			add_region(out, result, part);
	if (result->time_ns)
		return;
	g_string_append_c(out, '\n');
	add_time(out, &result->elapsed, result->runs, "time elapsed");
	add_time(out, &result->disabled, result->runs, "more with counting disabled");
	add_time(out, &result->user, result->runs, "user");
	add_time(out, &result->system, result->runs, "sys");
	if (result->passes > 1)
		g_string_append_printf(out, "%16u passes, whose user instructions differ by %s (%.4f%%)\n", result->passes,
				       table_count(result, result->passes_difference).text,
				       percent_of(result->passes_difference, MAX(result->passes_instructions, 1)));
}

enum field {
	TIME, WHO, NR_CPUS, VALUE, UNIT, EVENT, ERROR, RUN_TIME, SHARE, METRIC, METRIC_UNIT,
	/* These follow perf's, with --regions. */
	REGION, CALLS, DETAILS, NR_FIELDS = DETAILS + NR_DETAILS
};

static void add_fields(GString *out, const struct stat_result *result, const char *separator,
		       const char *const fields[NR_FIELDS])
{
	enum field last = result->has_regions ? NR_FIELDS - 1 : METRIC_UNIT;

	for (enum field field = 0; field <= last; field++) {
		const char *bytes = fields[field] ?: "", *quote;
		g_autofree char *cell = text_csv(bytes);
		int quoted = *cell == '"';

		if ((field == TIME && !result->time_ns) || (field == WHO && result->by == STAT_BY_ALL) ||
		    (field == NR_CPUS && result->by != STAT_BY_GROUP) || (field == ERROR && result->runs == 1))
			continue;
		/* A comma needs no quotes between other separators, and scripts for perf expect none. */
		quote = strstr(cell, separator) || strpbrk(bytes, "\"\r\n") ? "\"" : "";
		g_string_append_printf(out, "%s%.*s%s%s", quote, (int)strlen(cell) - 2 * quoted,
				       cell + quoted, quote, field == last ? "\n" : separator);
	}
}

void stat_print_separated(GString *out, const struct stat_result *result, const char *separator,
			  const GList *notices)
{
	for_each_part(part, result) {
		for_each_count(count, part) {
			struct stat_metric metric = stat_metric(count, part, result);
			struct formatted value = print("%.3f", metric.value), details[NR_DETAILS] = {};
			struct formatted error = print("%.2f%%", stat_error_percent(count, result->runs));

			if (count->implied || part->self)
				continue;
			for (int detail = 0; part->region && detail < NR_DETAILS; detail++) {
				struct stat_count found = detail_of(part, count, detail);

				if (found.counted)
					details[detail] = region_value(result, &found, false);
			}
			add_fields(out, result, separator, (const char *[NR_FIELDS]){
				[TIME] = seconds(result->time_ns).text,
				[WHO] = who(result, part).text,
				[NR_CPUS] = print("%u", part->group.nr_cpus).text,
				[VALUE] = part->region ? region_value(result, count, false).text : plain_value(count).text,
				[UNIT] = unit_name(count),
				[EVENT] = count->event,
				[ERROR] = has_error_bar(count) ? error.text : NULL,
				[RUN_TIME] = print("%.0f", count->running_ns).text,
				[SHARE] = print("%.2f", 100 * count->share).text,
				[METRIC] = metric.unit ? value.text : NULL,
				[METRIC_UNIT] = metric.unit,
				[REGION] = part->region,
				[CALLS] = part->region ? print("%.15Lg", part->calls.value).text : NULL,
				details[SELF].text, details[LEAST].text, details[MEDIAN].text, details[P99].text,
			});
		}
	}
	for (; notices; notices = notices->next)
		add_fields(out, result, separator, (const char *[NR_FIELDS]){
			[TIME] = seconds(result->time_ns).text,
			[EVENT] = "warning",
			[METRIC_UNIT] = notices->data,
		});
}

static void put_text(json_object *object, const char *key, const char *bytes)
{
	json_object_object_add(object, key, text_to_json(bytes));
}

static void put_whole(json_object *object, const char *key, bool known, long double value)
{
	json_object_object_add(object, key, known ? json_object_new_uint64(whole(value)) : NULL);
}

static void put_real(json_object *object, const char *key, bool known, double value)
{
	json_object_object_add(object, key,
			       known ? json_object_new_double_s(value, print("%.6f", value).text) : NULL);
}

/* The keys are those of "perf stat -j", where it has one. */
static json_object *count_json(const struct stat_count *count, const struct stat_part *part,
			       const struct stat_result *result)
{
	static const char *const mode_names[] = { NULL, "user", "kernel", "both" };
	struct stat_metric metric = stat_metric(count, part, result);
	json_object *object = json_object_new_object();

	if (result->by == STAT_BY_GROUP) {
		put_text(object, result->level, part->group.name);
		put_whole(object, "aggregate-number", part->group.name, part->group.nr_cpus);
	} else if (result->by != STAT_BY_ALL) {
		put_whole(object, result->by == STAT_BY_CPU ? "cpu" : "tid", part->id != PMUSAMP_NO_ID,
			  part->id);
	}
	if (result->by == STAT_BY_THREAD)
		put_text(object, "comm", part->comm);
	put_text(object, "event", count->event);
	put_text(object, "rings", mode_names[count->modes]);
	if (count->unit == UNIT_COUNT)
		put_whole(object, "counter-value", count->counted, count->value);
	else
		put_real(object, "counter-value", stat_has_value(count), real_value(count));
	if (count->unit == UNIT_METRIC)
		put_real(object, "uncertainty", isnormal(count->uncertainty), count->uncertainty);
	else
		put_whole(object, "uncertainty", count->counted && count->uncertainty, count->uncertainty);
	put_text(object, "unit", unit_name(count));
	if (result->runs > 1)
		put_real(object, "variance", count->counted && has_error_bar(count),
			 stat_error_percent(count, result->runs));
	put_whole(object, "event-runtime", true, count->running_ns);
	put_real(object, "pcnt-running", true, 100 * count->share);
	put_real(object, "metric-value", metric.unit, metric.value);
	put_text(object, "metric-unit", metric.unit);
	return object;
}

static json_object *detailed_json(const struct stat_count *count, const struct stat_part *part, json_object *object)
{
	static const char *const keys[NR_DETAILS] = { "self", "least", "median", "p99" };

	for (int detail = 0; detail < NR_DETAILS; detail++) {
		struct stat_count value = detail_of(part, count, detail);

		if (count->unit == UNIT_COUNT)
			put_whole(object, keys[detail], value.counted, value.value);
		else
			put_real(object, keys[detail], stat_has_value(&value), real_value(&value));
	}
	return object;
}

static json_object *region_json(const struct stat_part *part, const struct stat_result *result)
{
	json_object *object = json_object_new_object(), *counters = json_object_new_array();
	json_object *elapsed = json_object_new_object();

	put_text(object, "region", part->region);
	if (result->by == STAT_BY_THREAD) {
		put_whole(object, "tid", true, part->id);
		put_text(object, "comm", part->comm);
	}
	if (result->runs > 1)
		put_real(object, "calls", true, part->calls.value);
	else
		put_whole(object, "calls", true, part->calls.value);
	put_real(elapsed, "total", true, real_value(&part->elapsed));
	json_object_object_add(object, "elapsed_ms", detailed_json(&part->elapsed, part, elapsed));
	for_each_count(count, part)
		json_object_array_add(counters, detailed_json(count, part, count_json(count, part, result)));
	json_object_object_add(object, "counters", counters);
	return object;
}

static json_object *regions_json(const struct stat_result *result)
{
	json_object *regions = json_object_new_array();

	for_each_part(part, result)
		if (is_region(part))
			json_object_array_add(regions, region_json(part, result));
	return regions;
}

void stat_print_json(GString *out, const struct stat_result *result, const char *subject,
		     const GList *notices)
{
	json_object *root = json_object_new_object(), *counters = json_object_new_array();
	json_object *texts = json_object_new_array();

	put_text(root, "subject", subject);
	put_text(root, "source", result->source);
	put_whole(root, "runs", true, result->runs);
	if (result->passes) {
		put_whole(root, "passes", true, result->passes);
		put_whole(root, "passes_difference", true, result->passes_difference);
	}
	if (result->time_ns)
		put_real(root, "interval", true, result->time_ns / 1e9);
	put_whole(root, "elapsed_ns", true, result->elapsed.value);
	if (result->disabled.counted)
		put_whole(root, "disabled_ns", true, result->disabled.value);
	put_whole(root, "user_ns", result->user.counted, result->user.value);
	put_whole(root, "system_ns", result->system.counted, result->system.value);
	for_each_part(part, result)
		for_each_count(count, part)
			if (!part->region)
				json_object_array_add(counters, count_json(count, part, result));
	json_object_object_add(root, "counters", counters);
	if (result->has_regions)
		json_object_object_add(root, "regions", regions_json(result));
	for (; notices; notices = notices->next)
		json_object_array_add(texts, text_to_json(notices->data));
	json_object_object_add(root, "notices", texts);
	g_string_append_printf(out, "%s\n",
			       json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
