// SPDX-License-Identifier: GPL-2.0
#include "views/stat/layout.h"

#include <json.h>

#include "trace/describe.h"
#include "util/text.h"
#include "util/units.h"

#define CELL_WIDTH	17
#define NAME_WIDTH	23
#define NR_SIDES	3

static const unsigned int sides[NR_SIDES] = {
	PMUSAMP_RING_USER, PMUSAMP_RING_KERNEL, PMUSAMP_RING_BOTH,
};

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
static struct formatted plain_value(const struct figure *figure)
{
	if (!figure->counted)
		return print("<not %s>", figure->supported ? "counted" : "supported");
	if (figure->unit == UNIT_COUNT)
		return print("%" PRIu64, whole(figure->value));
	return print("%.2Lf", figure->value / (figure->unit == UNIT_NS ? NSEC_PER_MSEC : 1));
}

static struct formatted who(const struct readout *readout, const struct sheet *sheet)
{
	if (sheet->id == PMUSAMP_NO_ID)
		return print("(unknown)");
	if (readout->by == STAT_BY_CPU)
		return print("CPU%u", sheet->id);
	return print("%s-%u", sheet->comm, sheet->id);
}

static struct formatted seconds(u64 ns)
{
	return print("%" PRIu64 ".%09" PRIu64, ns / NSEC_PER_SEC, ns % NSEC_PER_SEC);
}

struct table {
	GString *out;
	const struct readout *readout;
	unsigned int name_width;
};

static void pad(GString *out, const char *bytes, unsigned int width)
{
	g_autofree char *text = text_terminal(bytes);

	g_string_append_printf(out, "%s%*s", text, (int)(width - MIN(width, text_width(text))), "");
}

/* With no @label, it is the heading. */
static void add_line(const struct table *table, const char *label, const char *name,
		     const struct formatted *cells, const char *remark)
{
	const struct readout *readout = table->readout;
	GString *out = table->out;

	if (readout->time_ns)
		g_string_append_printf(out, "%10s  ",
				       label ? print("%.3f", readout->time_ns / 1e9).text : "time");
	if (readout->by != STAT_BY_ALL)
		pad(out, label, readout->by == STAT_BY_CPU ? 8 : 24);
	pad(out, name, table->name_width);
	for (int side = 0; side < NR_SIDES; side++)
		g_string_append_printf(out, " %*s", CELL_WIDTH - 1, cells[side].text);
	g_string_append_printf(out, "   %s", remark);
	while (out->str[out->len - 1] == ' ')
		g_string_truncate(out, out->len - 1);
	g_string_append_c(out, '\n');
}

static struct formatted table_value(const struct figure *figure)
{
	if (figure->counted && figure->unit == UNIT_COUNT)
		return format_count(whole(figure->value));
	return print("%s%s", plain_value(figure).text,
		     figure->counted && figure->unit == UNIT_NS ? " ms" : "");
}

/* An event's line, and under it those for its ratio, its spread and its turns. */
static void add_event(const struct table *table, const struct sheet *sheet, const char *base)
{
	enum { VALUE, RATIO, SPREAD, TURNS, NR_LINES };
	const char *names[NR_LINES] = { base };
	struct formatted cells[NR_LINES][NR_SIDES] = {}, ratio, remark = {};
	const struct figure *kernel = sheet_find(sheet, base, PMUSAMP_RING_KERNEL);
	g_autoptr(GString) remarks = g_string_new(NULL);
	unsigned int runs = table->readout->runs;

	for (int side = 0; side < NR_SIDES; side++) {
		const struct figure *figure = sheet_find(sheet, base, sides[side]);
		struct metric metric;

		if (!figure || (figure->implied && !figure->counted))
			continue;
		cells[VALUE][side] = table_value(figure);
		if (!figure->counted)
			continue;
		metric = figure_metric(figure, sheet, table->readout);
		if (metric.sided) {
			ratio = print("  %s", metric.unit);
			names[RATIO] = ratio.text;
			cells[RATIO][side] = print("%.2f%s", metric.value, metric.percent ? "%" : "");
		} else if (metric.unit) {
			remark = print("%.3f %s", metric.value, metric.unit);
		}
		if (runs > 1 && figure->unit != UNIT_MEAN) {
			names[SPREAD] = "  standard error";
			cells[SPREAD][side] = print("+- %.2f%%", 100 * figure_spread(figure, runs));
		}
		if (figure->share < 1)
			names[TURNS] = "  scaled up from";
		cells[TURNS][side] = print("%.1f%% of time", 100 * figure->share);

		g_string_assign(remarks, remark.text);
		if (sides[side] == PMUSAMP_RING_BOTH && kernel && kernel->counted && figure->value > 0)
			g_string_append_printf(remarks, "%s%.1Lf%% kernel", remarks->len ? ", " : "",
					       100 * kernel->value / figure->value);
	}
	for (int line = 0; line < NR_LINES; line++)
		if (names[line])
			add_line(table, who(table->readout, sheet).text, names[line], cells[line],
				 line ? "" : remarks->str);
}

static void add_time(GString *out, const struct figure *time, unsigned int runs, const char *what)
{
	if (!time->counted)
		return;
	g_string_append_printf(out, "%16s seconds %s", seconds(whole(time->value)).text, what);
	if (runs > 1)
		g_string_append_printf(out, " (+- %.2f%%)", 100 * figure_spread(time, runs));
	g_string_append_c(out, '\n');
}

void layout_table(GString *out, const struct readout *readout, const char *subject)
{
	static const struct formatted headings[NR_SIDES] = { { "user" }, { "kernel" }, { "total" } };
	struct table table = { out, readout, NAME_WIDTH };

	if (readout->sheets->len)
		for_each_figure(figure, (struct sheet *)readout->sheets->pdata[0])
			table.name_width = MAX(table.name_width, strlen(figure->base));
	if (subject) {
		g_autofree char *text = text_terminal(subject);

		g_string_append_printf(out, "\nCounts for %s", text);
		if (readout->runs > 1)
			g_string_append_printf(out, ", the mean of %u runs", readout->runs);
		g_string_append(out, ":\n\n");
		add_line(&table, NULL, "event", headings, "");
	}
	for (unsigned int i = 0; i < readout->sheets->len; i++) {
		const struct sheet *sheet = readout->sheets->pdata[i];
		g_autoptr(GHashTable) done = g_hash_table_new(NULL, NULL);

		for_each_figure(figure, sheet)
			if (g_hash_table_add(done, (char *)figure->base))
				add_event(&table, sheet, figure->base);
	}
	if (readout->time_ns)
		return;
	g_string_append_c(out, '\n');
	add_time(out, &readout->elapsed, readout->runs, "time elapsed");
	add_time(out, &readout->user, readout->runs, "user");
	add_time(out, &readout->system, readout->runs, "sys");
}

static void add_text(GString *out, const char *bytes, const char *separator)
{
	g_autofree char *cell = text_csv(bytes);
	int quoted = *cell == '"';
	/* A comma needs no quotes between other separators, and scripts for perf expect none. */
	const char *quote = strstr(cell, separator) || strpbrk(bytes, "\"\r\n") ? "\"" : "";

	g_string_append_printf(out, "%s%.*s%s%s", quote, (int)strlen(cell) - 2 * quoted, cell + quoted,
			       quote, separator);
}

void layout_separated(GString *out, const struct readout *readout, const char *separator)
{
	for (unsigned int i = 0; i < readout->sheets->len; i++) {
		const struct sheet *sheet = readout->sheets->pdata[i];

		for_each_figure(figure, sheet) {
			struct metric metric = figure_metric(figure, sheet, readout);

			if (figure->implied)
				continue;
			if (readout->time_ns)
				g_string_append_printf(out, "%s%s", seconds(readout->time_ns).text, separator);
			if (readout->by != STAT_BY_ALL)
				add_text(out, who(readout, sheet).text, separator);
			add_text(out, plain_value(figure).text, separator);
			add_text(out, figure->unit == UNIT_NS ? "msec" : "", separator);
			add_text(out, figure->event, separator);
			if (readout->runs > 1)
				g_string_append_printf(out, "%.2f%%%s",
						       100 * figure_spread(figure, readout->runs), separator);
			g_string_append_printf(out, "%.0f%s%.2f%s%s%s%s\n", figure->running_ns, separator,
					       100 * figure->share, separator,
					       metric.unit ? print("%.3f", metric.value).text : "", separator,
					       metric.unit ?: "");
		}
	}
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
static json_object *figure_json(const struct figure *figure, const struct sheet *sheet,
				const struct readout *readout)
{
	static const char *const ring_names[] = { NULL, "user", "kernel", "both" };
	struct metric metric = figure_metric(figure, sheet, readout);
	json_object *object = json_object_new_object();

	if (readout->by != STAT_BY_ALL)
		put_whole(object, readout->by == STAT_BY_CPU ? "cpu" : "tid", sheet->id != PMUSAMP_NO_ID,
			  sheet->id);
	if (readout->by == STAT_BY_THREAD)
		put_text(object, "comm", sheet->comm);
	put_text(object, "event", figure->event);
	put_text(object, "rings", ring_names[figure->modes]);
	if (figure->unit == UNIT_COUNT)
		put_whole(object, "counter-value", figure->counted, figure->value);
	else
		put_real(object, "counter-value", figure->counted,
			 figure->value / (figure->unit == UNIT_NS ? NSEC_PER_MSEC : 1));
	put_text(object, "unit", figure->unit == UNIT_NS ? "msec" : "");
	if (readout->runs > 1)
		put_real(object, "variance", figure->counted, 100 * figure_spread(figure, readout->runs));
	put_whole(object, "event-runtime", true, figure->running_ns);
	put_real(object, "pcnt-running", true, 100 * figure->share);
	put_real(object, "metric-value", metric.unit, metric.value);
	put_text(object, "metric-unit", metric.unit);
	return object;
}

void layout_json(GString *out, const struct readout *readout, const char *subject)
{
	json_object *root = json_object_new_object(), *counters = json_object_new_array();

	put_text(root, "subject", subject);
	put_text(root, "source", readout->source);
	put_whole(root, "runs", true, readout->runs);
	if (readout->time_ns)
		put_real(root, "interval", true, readout->time_ns / 1e9);
	put_whole(root, "elapsed_ns", true, readout->elapsed.value);
	put_whole(root, "user_ns", readout->user.counted, readout->user.value);
	put_whole(root, "system_ns", readout->system.counted, readout->system.value);
	for (unsigned int i = 0; i < readout->sheets->len; i++) {
		const struct sheet *sheet = readout->sheets->pdata[i];

		for_each_figure(figure, sheet)
			json_object_array_add(counters, figure_json(figure, sheet, readout));
	}
	json_object_object_add(root, "counters", counters);
	g_string_append_printf(out, "%s\n",
			       json_object_to_json_string_ext(root, JSON_C_TO_STRING_NOSLASHESCAPE));
	json_object_put(root);
}
