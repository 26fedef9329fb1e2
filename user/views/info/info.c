// SPDX-License-Identifier: GPL-2.0
#include "views/info/info.h"

#include "events/formula.h"
#include "trace/describe.h"
#include "util/text.h"
#include "util/units.h"
#include "views/table.h"

#define LABEL_WIDTH strlen("calibration")

/* In local time. NULL if the trace has none. */
static char *date_text(const struct capture_info *info, const char *format)
{
	g_autoptr(GDateTime) date = info->realtime_ns ? g_date_time_new_from_unix_local(info->realtime_ns / NSEC_PER_SEC) :
							NULL;

	return date ? g_date_time_format(date, format) : NULL;
}

static void add_words(struct table *table, const char *label, char **words)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (char **word = words; word && *word; word++)
		text_append_word(text, *word);
	if (text->len)
		table_add_labelled(table, label, "%s", text->str + 1);
}

static void add_text(struct table *table, const char *label, const char *text)
{
	table_add_labelled(table, label, "%s", text && *text ? text : "unknown");
}

static void add_origin(struct table *table, const struct capture_info *info)
{
	g_autofree char *date = date_text(info, "%Y-%m-%d %H:%M:%S %z");
	g_autofree char *kernel = g_strstrip(g_strjoin(" ", info->kernel, info->arch, NULL));

	add_words(table, "command", info->command);
	add_words(table, "made by", info->invocation);
	add_text(table, "release", info->release);
	add_text(table, "date", date);
	add_text(table, "machine", info->host);
	add_text(table, "CPU", info->cpu_model);
	add_text(table, "kernel", kernel);
	add_text(table, "source", info->source);
	if (info->passes)
		table_add_labelled(table, "passes", "%u", info->passes);
}

static void add_triggers(struct table *table, const struct capture_info *info)
{
	if (info->interval_ns)
		table_add_labelled(table, "trigger", "a timer, every %s", format_duration(info->interval_ns).text);
	else if (!info_nr_triggers(info))
		table_add_labelled(table, "trigger", "none");
	for (const struct counter_info *c = info->counters; c < info->counters + info->nr_counters; c++)
		if (c->period)
			table_add_labelled(table, "trigger", "%s, every %s", c->event,
					   (counts_ns(c->event) ? format_duration : format_count)(c->period).text);
}

static void add_item(GString *list, bool present, const char *item)
{
	if (present)
		g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

static void add_contents(struct table *table, const struct capture_info *info)
{
	g_autoptr(GString) events = g_string_new(NULL), extras = g_string_new(NULL);

	for (unsigned int i = 0; i < info->nr_columns; i++)
		add_item(events, true, info->columns[i].event);
	add_text(table, "events", events->str);
	add_words(table, "metrics", info->metrics);
	add_item(extras, info->callchains, "call chains");
	add_item(extras, info->addresses, "data addresses");
	add_item(extras, info->entries, "why the CPU was in the kernel");
	add_item(extras, info->regions, info->only_regions ? "regions, and nothing outside them" : "regions");
	add_item(extras, info->cgroups, "cgroups");
	if (extras->len)
		add_text(table, "also has", extras->str);
	table_add_labelled(table, "target", "%s %u CPU%s",
			   info->whole_cpus ? "all that ran on" : info->command ? "the command, on" : "running tasks, on",
			   info->nr_cpus, info->nr_cpus == 1 ? "" : "s");
	if (info->cgroup)
		add_text(table, "cgroup", info->cgroup);
}

static void add_calibration(struct table *table, const struct capture_info *info)
{
	if (!info->calibrated) {
		add_text(table, "calibration", info->corrected ? "the sampler's work was subtracted in each pass" :
								 "none, so the sampler's work is in the counts");
		return;
	}
	for (const struct core_type_info *t = info->core_types; t < info->core_types + info->nr_core_types; t++)
		table_add_labelled(table, "calibration", "%s%sa sample takes %s in user mode and %s in the kernel, and a switch %s",
				   info->nr_core_types > 1 ? t->name : "", info->nr_core_types > 1 ? ": " : "",
				   format_duration(t->cost_ns[PMUSAMP_WORK_USER]).text,
				   format_duration(t->cost_ns[PMUSAMP_WORK_KERNEL]).text,
				   format_duration(t->cost_ns[PMUSAMP_WORK_SWITCH]).text);
}

static struct table *describe(const struct capture_info *info)
{
	struct table *table = table_new_labelled(0, LABEL_WIDTH);

	add_origin(table, info);
	add_triggers(table, info);
	add_contents(table, info);
	add_calibration(table, info);
	return table;
}

void info_print_header(const struct capture_info *info, GString *out)
{
	g_autoptr(GString) text = g_string_new(NULL);
	OWNED(table) *table = describe(info);

	table_print(table, text);
	for (const char *line = text->str, *end; (end = strchr(line, '\n')); line = end + 1)
		g_string_append_printf(out, "# %.*s\n", (int)(end - line), line);
}

static u64 length_ns(const struct survey *survey)
{
	const struct feed *feed = survey->feed;

	return excess(MAX(feed->outcome ? feed->outcome->end_ns : 0, survey->last_ns), info_start_ns(feed->info));
}

static void add_rows(struct table *table, const struct survey *survey)
{
	const struct feed *feed = survey->feed;
	g_autofree char *cpus = format_cpus(survey->cpus);

	table_add_labelled(table, "length", "%s%s", feed->outcome ? "" : "at least ", format_duration(length_ns(survey)).text);
	if (feed->outcome && feed->info->command)
		table_add_labelled(table, "exit status", "%d", feed->outcome->exit_status);
	if (!survey->rows) {
		table_add_labelled(table, "rows", "none");
		return;
	}
	table_add_labelled(table, "rows", "%s, from %s to %s", format_count(survey->rows).text,
			   format_duration(excess(survey->first_ns, feed->info->epoch_ns)).text,
			   format_duration(excess(survey->last_ns, feed->info->epoch_ns)).text);
	table_add_labelled(table, "samples", "%s", format_count(survey->samples).text);
	table_add_labelled(table, "threads", "%s, of %s process%s", format_count(survey->threads).text,
			   format_count(survey->processes).text, survey->processes == 1 ? "" : "es");
	add_text(table, "ran on CPUs", cpus);
}

static void add_names(struct table *table, const struct survey *survey)
{
	const struct names_size *names = &survey->names;

	if (survey->feed->piped)
		add_text(table, "names", "unknown, as they cannot be read through a pipe");
	else if (!names->images)
		add_text(table, "names", "none are stored, so they are sought in this machine's files");
	else
		table_add_labelled(table, "names", "%s function%s of %s file%s", format_count(names->functions).text,
				   names->functions == 1 ? "" : "s", format_count(names->images).text,
				   names->images == 1 ? "" : "s");
	if (names->missing)
		table_add_labelled(table, "names", "files that the capture could not read: %s", format_count(names->missing).text);
}

static void print_totals(const struct survey *survey, GString *out)
{
	const struct capture_info *info = survey->feed->info;
	OWNED(table) *table = table_new(0);

	table_add_column(table, NULL, ALIGN_LEFT, LABEL_WIDTH);
	table_add_column(table, NULL, ALIGN_RIGHT, 0);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		bool counted = survey->sum.counted & BIT(i);

		table_add_line(table);
		table_put(table, info->columns[i].name);
		table_put(table, counted ? format_count(survey->sum.values[i]).text : "not counted");
		if (counted && counts_ns(info->columns[i].base))
			table_put(table, "ns");
		else if (counted && survey->uncertainty[i])
			table_putf(table, "+/- %s", format_count(survey->uncertainty[i]).text);
	}
	table_print(table, out);
}

void info_print(const struct survey *survey, GString *out)
{
	OWNED(table) *table = describe(survey->feed->info);

	add_rows(table, survey);
	add_names(table, survey);
	table_print(table, out);
	if (survey->rows)
		print_totals(survey, g_string_append_c(out, '\n'));
	g_string_append(out, survey->warnings->len ? "\n" : "\nno warnings\n");
	for_each_warning(warning, survey->warnings)
		g_string_append_printf(out, "warning: %s\n", warning->text);
}

static json_object *add(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static void add_number(json_object *object, const char *key, u64 number)
{
	add(object, key, json_object_new_uint64(number));
}

static json_object *rows_to_json(const struct survey *survey)
{
	const struct capture_info *info = survey->feed->info;
	json_object *rows = json_object_new_object(), *cpus, *totals, *uncertainty;

	add_number(rows, "count", survey->rows);
	add_number(rows, "samples", survey->samples);
	add(rows, "first_ns", survey->rows ? json_object_new_uint64(survey->first_ns) : NULL);
	add(rows, "last_ns", survey->rows ? json_object_new_uint64(survey->last_ns) : NULL);
	add_number(rows, "processes", survey->processes);
	add_number(rows, "threads", survey->threads);
	cpus = add(rows, "cpus", json_object_new_array());
	for_each_element(const u32, cpu, survey->cpus)
		json_object_array_add(cpus, json_object_new_uint64(*cpu));
	totals = add(rows, "totals", json_object_new_object());
	uncertainty = add(rows, "uncertainty", json_object_new_object());
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		bool counted = survey->sum.counted & BIT(i);

		add(totals, info->columns[i].name, counted ? json_object_new_uint64(survey->sum.values[i]) : NULL);
		add(uncertainty, info->columns[i].name,
		    counted && info_is_corrected(info) ? json_object_new_uint64(survey->uncertainty[i]) : NULL);
	}
	return rows;
}

static json_object *names_to_json(const struct names_size *size)
{
	json_object *names = json_object_new_object();

	add_number(names, "functions", size->functions);
	add_number(names, "files", size->images);
	add_number(names, "unread_files", size->missing);
	return names;
}

void info_print_json(const struct survey *survey, GString *out)
{
	const struct feed *feed = survey->feed;
	g_autoptr(json_object) json = info_to_json(feed->info);
	g_autofree char *date = date_text(feed->info, "%Y-%m-%dT%H:%M:%S%:z");

	add(json, "outcome", feed->outcome ? outcome_to_json(feed->info, feed->outcome) : NULL);
	add(json, "date", text_to_json(date));
	add_number(json, "length_ns", length_ns(survey));
	add(json, "rows", rows_to_json(survey));
	add(json, "names", feed->piped ? NULL : names_to_json(&survey->names));
	add(json, "warnings", warnings_to_json(survey->warnings));
	g_string_append_printf(out, "%s\n", json_object_to_json_string_ext(json, JSON_C_TO_STRING_PRETTY |
				JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE));
}
