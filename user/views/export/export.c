// SPDX-License-Identifier: GPL-2.0
#include "views/export/export.h"

#include <unistd.h>

#include "rows/cut.h"
#include "trace/describe.h"
#include "trace/trace.h"
#include "views/export/charges.h"
#include "views/export/fields.h"
#include "views/export/perf-fields.h"

#define ENDINGS(...) (const char *const[]){ __VA_ARGS__, NULL }

/* What a row has and a charge, which is made of parts of several rows, has not. */
#define ROW_FIELDS (BIT(FIELD_DURATION) | BIT(FIELD_INTERVAL) | BIT(FIELD_TRIGGER) | BIT(FIELD_DROPPED) | \
		    BIT(FIELD_SAMPLER_CYCLES) | BIT(FIELD_SAMPLER_INSTRUCTIONS))

enum { FORMAT_TABLE, FORMAT_CSV, FORMAT_JSONL, FORMAT_PERFETTO, FORMAT_PERF, FORMAT_TRACE };

/* The last two have no ending here, as to record every name in .data is a trace's. */
static const struct format formats[] = {
	[FORMAT_TABLE] = { "table", NULL, table_writer_new, .has_fields = true, .has_bins = true },
	[FORMAT_CSV] = { "csv", ENDINGS(".csv"), csv_writer_new, .has_fields = true, .has_bins = true },
	[FORMAT_JSONL] = { "jsonl", ENDINGS(".jsonl", ".ndjson"), jsonl_writer_new, .has_fields = true, .has_bins = true },
	[FORMAT_PERFETTO] = { "perfetto", ENDINGS(".pftrace", ".perfetto", ".perfetto-trace"), perfetto_writer_new,
			      .has_bins = true, .has_phases = true, .has_code = true },
	[FORMAT_PERF] = { "perf", NULL, perf_writer_new, .has_code = true, .is_capture = true },
	[FORMAT_TRACE] = { "trace", .is_capture = true },
};

const struct format *const format_perf = &formats[FORMAT_PERF];
const struct format *const format_trace = &formats[FORMAT_TRACE];

const struct format *format_parse(const char *name, GError **error)
{
	g_autofree char *word = g_strstrip(g_ascii_strdown(name, -1));

	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
		if (!strcmp(word, formats[i].name))
			return &formats[i];
	fail(error, ERROR_USAGE, "there is no format '%s'; give table, csv, jsonl, perfetto, perf or trace", name);
	return NULL;
}

/* The one of @endings that @path has in any letter case, or NULL. Either may be NULL. */
static const char *find_ending(const char *path, const char *const *endings)
{
	g_autofree char *name = g_ascii_strdown(path ?: "", -1);

	for (; endings && *endings; endings++)
		if (g_str_has_suffix(name, *endings))
			return *endings;
	return NULL;
}

bool format_of_path(const char *path, const struct format **format, GError **error)
{
	const char *ending = find_ending(path, ENDINGS(".json", ".tsv", ".xls", ".xlsx", ".parquet", ".gz",
						       ".xz", ".bz2", ".zip", ".csv.zst", ".jsonl.zst"));

	for (size_t i = 0; !*format && i < G_N_ELEMENTS(formats); i++)
		if (find_ending(path, formats[i].endings))
			*format = &formats[i];
	/* A file that is not what its name says would mislead whoever opens it next. */
	if (!*format && ending)
		return fail(error, ERROR_USAGE,
			    "pmusamp writes no %s files; end the name in .csv or .jsonl, or give --format",
			    ending);
	return true;
}

/* A table is for the eye, which has no use for columns that are bound to be empty. */
static u64 empty_kinds(const struct capture_info *info, const struct export_spec *spec)
{
	u64 kinds = 0;

	if (spec->raw || !info->calibrated)
		kinds |= BIT(FIELD_SAMPLER_CYCLES) | BIT(FIELD_SAMPLER_INSTRUCTIONS);
	if (!spec->bin.size)
		return kinds;
	if (!(spec->bin.by & KEY_BIT(KEY_TID)))
		kinds |= BIT(FIELD_PID) | BIT(FIELD_TID) | BIT(FIELD_COMM);
	kinds = (kinds | BIT(FIELD_CPU)) & ~fields_of_keys(spec->bin.by);
	return kinds | BIT(FIELD_REASON) | BIT(FIELD_TRIGGER) | BIT(FIELD_IP) | BIT(FIELD_FILE_ADDRESS);
}

/* Bins of charges have a length and a number of their own. */
static u64 kinds_not_in_charges(const struct export_spec *spec)
{
	return spec->bin.size ? ROW_FIELDS & ~(BIT(FIELD_DURATION) | BIT(FIELD_INTERVAL)) : ROW_FIELDS;
}

static u64 usual_kinds(const struct capture_info *info, const struct export_spec *spec)
{
	u64 kinds = USUAL_FIELDS | fields_of_keys(spec->bin.by);

	if (info->addresses && !spec->bin.size)
		kinds |= BIT(FIELD_ADDR) | (info_samples_accesses(info) ? BIT(FIELD_LATENCY) | BIT(FIELD_LEVEL) : 0);
	if (!spec->by_symbol)
		return kinds;
	return (kinds & ~kinds_not_in_charges(spec)) |
	       (spec->bin.size ? 0 : fields_of_keys(KEY_BIT(KEY_MODE) | CODE_KEYS));
}

static bool check_by_symbol(const struct capture_info *info, const struct export_spec *spec,
			    const GArray *fields, GError **error)
{
	g_autofree char *by = keys_text(spec->bin.by & SAMPLE_KEYS, ",");

	for (unsigned int i = 0; i < fields->len; i++) {
		const struct field *field = &g_array_index(fields, struct field, i);
		g_autofree char *name = field_name(info, field);

		if (kinds_not_in_charges(spec) & BIT(field->kind))
			return fail(error, ERROR_USAGE, "--by %s regroups the rows, so there is no '%s'; drop one of the two",
				    by, name);
	}
	return true;
}

/* The fields point into @ratios, which gets the metrics. A list of fields that names none leaves those of -M. */
static GArray *choose_fields(const struct capture_info *info, const struct export_spec *spec, u64 usual,
			     GArray *ratios, struct notices *notices, GError **error)
{
	g_autofree char *list = NULL;
	GArray *fields;

	if (!ratios_add_metrics(info, spec->metrics, spec->by_symbol ? RATIOS_TIMELESS : RATIOS_ANY, ratios,
				notices, error))
		return NULL;
	if (!perf_fields_translate(info, ratios, spec->fields, &list, error))
		return NULL;
	fields = fields_parse(info, ratios, list, usual, error);
	if (fields && spec->metrics && !fields_adjust_usual(spec->fields) && !fields_have(fields, FIELD_METRIC))
		fields_add_metrics(fields, ratios);
	return fields;
}

/* The keys that a capture must have for @fields. */
static unsigned int keys_of_fields(const GArray *fields)
{
	unsigned int set = fields_have(fields, FIELD_ADDR) || fields_have(fields, FIELD_LATENCY) ? KEY_BIT(KEY_PAGE) : 0;

	for_each_element(const struct field, field, fields)
		set |= field_keys(field->kind);
	return set;
}

bool export_check(const struct capture_info *info, const struct export_spec *spec, GError **error)
{
	g_autoptr(GArray) ratios = ratios_new();
	g_autoptr(GArray) fields = choose_fields(info, spec, usual_kinds(info, spec), ratios, NULL, error);
	u64 columns;

	if (!fields || !bin_columns(info, &spec->bin, &columns, error))
		return false;
	if (!keys_check(info, spec->bin.by | keys_of_fields(fields), error))
		return false;
	if (spec->format && !spec->format->has_bins && (spec->bin.size || spec->bin.by))
		return fail(error, ERROR_USAGE, "the %s format has no sums; drop --bin and --by", spec->format->name);
	if (spec->format && !spec->format->has_fields && spec->bin.by &&
	    spec->bin.by != KEY_BIT(KEY_CPU) && spec->bin.by != KEY_BIT(KEY_TID))
		return fail(error, ERROR_USAGE, "the %s format has tracks only for --by cpu or --by tid; pick other values with a filter",
			    spec->format->name);
	if (spec->by_symbol && !check_by_symbol(info, spec, fields, error))
		return false;
	if (spec->fields && spec->format && !spec->format->has_fields)
		return fail(error, ERROR_USAGE, "the %s format has no fields; drop --fields",
			    spec->format->name);
	if (spec->bin.by & ROW_KEYS && !spec->bin.size && !fields_have(fields, FIELD_TOTAL))
		return fail(error, ERROR_USAGE,
			    "--by is for sums; add --bin SIZE, or running totals with --fields +totals");
	return filter_check(info, &spec->filter, error);
}

/* @fields may be NULL. */
static unsigned int needs_of(const struct export_spec *spec, const GArray *fields)
{
	unsigned int set = fields ? keys_of_fields(fields) : 0;
	bool symbols = spec->by_symbol || (spec->format && spec->format->has_code) || set & NAME_KEYS ||
		       (fields && fields_have(fields, FIELD_FILE_ADDRESS));

	return (symbols ? EXPORT_SYMBOLS : 0) | ((spec->bin.by | set) & KEY_BIT(KEY_CGROUP) ? EXPORT_CGROUPS : 0);
}

unsigned int export_needs(const struct capture_info *info, const struct export_spec *spec)
{
	g_autoptr(GArray) ratios = ratios_new();
	g_autoptr(GArray) fields = choose_fields(info, spec, usual_kinds(info, spec), ratios, NULL, NULL);

	return needs_of(spec, fields);
}

/* Rows pass the filter, then may become charges, and then bins. */
static bool send_rows(struct rows *rows, const struct export_spec *spec, struct symbols *symbols,
		      struct phases *phases, struct sink *writer, struct row *sum, GError **error)
{
	const struct capture_info *info = rows_feed(rows)->info;
	struct bin_spec bin = spec->bin;
	OWNED(sink) *charges = NULL;
	OWNED(sink) *bins = NULL;
	struct sink *first;

	if (bin.size) {
		bin.from_ns = moment_ns(info, &spec->filter.from, 0);
		bin.raw = spec->raw;
		bin.live = spec->live;
		bins = bins_new(info, &bin, writer, error);
		if (!bins)
			return false;
	}
	if (spec->by_symbol)
		charges = charges_new(info, symbols, bins ?: writer, &bin);
	first = charges ?: bins ?: writer;
	return filter_rows(rows, &spec->filter, bins ? &bin : NULL, phases ? phases_sink(phases, first) : first,
			   sum, error);
}

static bool check_output(const struct format *format, const struct output *output, GError **error)
{
	return format->has_fields || !isatty(output->fd) ||
	       fail(error, ERROR_USAGE, "the %s format is binary, and %s is a terminal; name a file with -o",
		    format->name, output->name);
}

bool export_rows(struct rows *rows, const struct export_spec *spec, struct output *output,
		 struct row *sum, GError **error)
{
	const struct format *format = spec->format ?: &formats[isatty(output->fd) ? FORMAT_TABLE :
										   FORMAT_CSV];
	const struct capture_info *info = rows_feed(rows)->info;
	OWNED(symbols) *symbols = NULL;
	OWNED(phases) *phases = NULL;
	g_autoptr(GArray) ratios = ratios_new();
	g_autoptr(GArray) fields = NULL;
	OWNED(sink) *writer = NULL;
	struct writer_setup setup;

	if (!export_check(info, spec, error) || !check_output(format, output, error))
		return false;
	fields = choose_fields(info, spec, usual_kinds(info, spec) &
			       ~(format == &formats[FORMAT_TABLE] ? empty_kinds(info, spec) : 0),
			       ratios, rows_feed(rows)->notices, error);
	if (!fields)
		return false;
	if (needs_of(spec, fields) & EXPORT_SYMBOLS)
		symbols = symbols_new(rows);
	if (format->has_phases)
		phases = phases_new(info, symbols, spec->filter.detail);
	setup = (struct writer_setup){
		.info = info,
		.rows = rows,
		.output = output,
		.symbols = symbols,
		.fields = fields,
		.metrics = ratios,
		.bin = &spec->bin,
		.phases = phases,
		.numbered = phases_are_numbered(&spec->filter, spec->raw),
		.live = spec->live,
	};
	writer = format->writer_new(&setup, error);
	return writer && send_rows(rows, spec, symbols, phases, writer, sum, error);
}

bool export_trace(struct feed *feed, const struct export_spec *spec, bool compressed, struct output *output,
		  GError **error)
{
	OWNED(feed) *cut = NULL;
	g_autoptr(GArray) warnings = NULL;

	if (!export_check(feed->info, spec, error) || !check_output(format_trace, output, error))
		return false;
	cut = cut_feed_new(feed, &spec->filter);
	if (!trace_write(cut, output->fd, output->name, compressed, error))
		return false;
	warnings = feed_warnings(cut, NULL);
	warnings_show(warnings, 0, NULL, feed->notices);
	return true;
}

bool export_provenance(const struct rows *exported, const struct export_spec *spec,
		       struct output *output, GError **error)
{
	g_autofree char *by = keys_text(spec->bin.by, ",");
	const struct feed *feed = rows_feed(exported);
	g_autoptr(json_object) json = info_to_json(feed->info);
	g_autoptr(GArray) warnings = rows_warnings(exported);
	json_object *rows = json_object_new_object();
	const struct bin_spec *bin = &spec->bin;
	g_autofree char *text = NULL;

	if (feed->outcome)
		json_object_object_add(json, "outcome", outcome_to_json(feed->info, feed->outcome));
	json_object_object_add(json, "warnings", warnings_to_json(warnings));
	json_object_object_add(json, "rows", rows);
	describe_text(rows, "format", spec->format->name);
	json_object_object_add(rows, "raw", json_object_new_boolean(spec->raw || !info_is_corrected(feed->info)));
	describe_text(rows, "fields", spec->fields);
	describe_text(rows, "by", *by ? by : NULL);
	if (bin->size) {
		json_object_object_add(rows, "bin_size", json_object_new_uint64(bin->size));
		describe_text(rows, "bin_unit", *bin->event ? bin->event : "ns");
	}
	text = g_strconcat(json_object_to_json_string_ext(json, JSON_C_TO_STRING_PRETTY |
							  JSON_C_TO_STRING_SPACED |
							  JSON_C_TO_STRING_NOSLASHESCAPE), "\n", NULL);
	return output_write(output, text, strlen(text), error);
}
