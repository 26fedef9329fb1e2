// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/symbol-options.h"
#include "rows/ratio.h"
#include "trace/trace.h"
#include "views/phases/print.h"

enum { KEY_CSV = 0x100, KEY_RAW };

struct args {
	const char *input;
	const char *metrics;
	struct filter filter;
	bool csv;
	bool raw;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	METRICS_OPTION,
	{ "csv", KEY_CSV, NULL, 0, "Print CSV, with exact times and counts" },
	{ "raw", KEY_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct args *args = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &args->filter;
		break;
	case ARGP_KEY_ARG:
	case 'i':
		if (args->input)
			argp_error(state, "'%s' is a second trace; 'pmusamp diff' compares two", arg);
		args->input = arg;
		break;
	case 'M':
		options_add_to_list(&args->metrics, arg);
		break;
	case KEY_CSV:
		args->csv = true;
		break;
	case KEY_RAW:
		args->raw = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[TRACE]",
	"Cut a run where its code or its counts change, and print a line for each phase. "
	"Phases that are alike have the same kind.\v"
	"Examples:\n"
	"  pmusamp phases\n"
	"  pmusamp phases --detail 7 -M mpki\n"
	"  pmusamp phases run.data --csv\n"
	"  pmusamp report --phase 3",
	(const struct argp_child[]){ { &filters_argp }, { &symbol_options_argp }, {} },
};

static bool show(struct args *args, GError **error)
{
	OWNED(feed) *feed = filters_open_trace(args->input, &args->filter, error);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) ratios = ratios_new();
	OWNED(rows) *rows = NULL;
	OWNED(symbols) *symbols = NULL;
	OWNED(phases) *phases = NULL;

	if (!feed)
		return false;
	ratios_add_usual(feed->info, ratios);
	if (!ratios_add_metrics(feed->info, args->metrics, RATIOS_ANY, ratios, feed->notices, error))
		return false;
	rows = rows_new(feed, args->raw);
	symbols = symbols_new(rows);
	phases = phases_new(feed->info, symbols, args->filter.detail);
	if (!phases->event)
		return fail(error, ERROR_FAILED, "no event was counted in this trace; record again with -e");
	progress_show(feed);
	if (!filter_rows(rows, &args->filter, NULL, phases_sink(phases, NULL), NULL, error))
		return false;
	rows_show_warnings(rows, 0);
	if (!phases->list->len)
		return fail(error, ERROR_FAILED, "there are no rows to cut into phases; check the trace and the filters");
	if (!args->csv && !phases_are_numbered(&args->filter, args->raw))
		notice("--phase counts the phases of the whole, corrected trace; pick one of these with --from and --to");
	if (args->csv)
		phases_csv(phases, ratios, text);
	else
		phases_print(phases, ratios, text);
	return cli_print(text, error);
}

int cmd_phases(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct args args = {};
	bool ok;

	argp_parse(&argp, argc, argv, 0, NULL, &args);
	args.input = args.input ?: TRACE_DEFAULT_PATH;
	ok = show(&args, &error);
	filters_uninit(&args.filter);
	return ok ? EXIT_SUCCESS : cli_fail(error);
}
