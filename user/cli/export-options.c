// SPDX-License-Identifier: GPL-2.0
#include "cli/export-options.h"

#include "cli/filters.h"
#include "cli/options.h"

enum { KEY_FORMAT = 0x3000, KEY_FIELDS, KEY_RAW, KEY_BIN, KEY_BY };

static const struct argp_option options[] = {
	{ .doc = "How rows are written:", .group = 20 },
	{ "format", KEY_FORMAT, "FORMAT", 0,
	  "table, csv, jsonl, perfetto, perf or trace; by default the file's ending decides, and then a terminal gets a table and all else CSV" },
	{ "fields", KEY_FIELDS, "LIST", 0,
	  "Just these columns; +NAME adds to the usual ones and -NAME drops one. Further ones are symbol, dso, file_address, region, mode, elapsed_ns, dropped and running totals" },
	{ "raw", KEY_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{ "bin", KEY_BIN, "SIZE", 0, "Sum rows by time or by an event: 1ms, instructions:u=100M" },
	{ "by", KEY_BY, "KEYS", 0,
	  "Keep bins and running totals apart for each value. With symbol, dso or mode, each count gets the one that report gives it. " KEYS_HELP },
	{}
};

static bool parse_by(struct export_spec *spec, const char *text, GError **error)
{
	struct sort sort = {};

	if (!sort_parse(&sort, text, error))
		return false;
	spec->bin.by |= sort.set;
	spec->by_symbol = spec->bin.by & SAMPLE_KEYS;
	return true;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct export_spec *spec = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case KEY_FORMAT:
		spec->format = format_parse(arg, &error);
		options_check(state, "--format", error);
		break;
	case KEY_FIELDS:
		options_add_to_list(&spec->fields, arg);
		break;
	case KEY_RAW:
		spec->raw = true;
		break;
	case KEY_BIN:
		bin_parse_size(&spec->bin, arg, &error);
		options_check(state, "--bin", error);
		break;
	case KEY_BY:
		parse_by(spec, arg, &error);
		options_check(state, "--by", error);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp export_options_argp = { options, parse, .help_filter = keys_help };

bool export_options_prepare(const struct export_spec *spec, struct request *request, GError **error)
{
	struct plan_rules rules = { .period_cycles = PMUSAMP_MIN_CYCLES, .kernel = true };
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	OWNED(plan) *plan = NULL;

	if (spec->format == format_trace)
		return fail(error, ERROR_USAGE, "--format trace is for 'pmusamp export'; 'pmusamp record' writes a trace without it");
	info->regions = request->regions;
	rules.hardware = pmu_present();
	plan = plan_new(request, &rules, info, NULL);
	/* The capture will say why there is no plan. */
	if (!plan)
		return true;
	/* What the samples will have is known only once there is a source. */
	info->entries = true;
	info->addresses = request->addresses;
	info->cgroups = request->whole_cpus;
	request->mappings |= export_needs(info, spec) != 0;
	return export_check(info, spec, error);
}
