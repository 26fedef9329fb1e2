// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/browser.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/symbol-options.h"
#include "cli/screen.h"
#include "trace/trace.h"
#include "views/report/formats.h"

enum report_format {
	REPORT_TABLE,
	REPORT_CSV = 0x100,
	REPORT_FOLDED,
};

struct report {
	struct report_options options;
	struct filter filter;
	const char *input;
	const char *event;
	const char *metrics;
	enum report_format format;
	bool wants_callers;
};

static const struct argp_option option_table[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "event", 'e', "EVENT", 0, "Rank the lines by this event, not by the first" },
	METRICS_OPTION,
	{ "csv", REPORT_CSV, NULL, 0, "Print the table as CSV, with whole counts" },
	{ "folded", REPORT_FOLDED, NULL, 0, "Print a line for each stack, for a flame graph" },
	{ "call-graph", 'g', "SPEC", OPTION_ARG_OPTIONAL,
	  "How to print the call tree: graph, folded or none, a least percentage, and caller or callee (graph,0.5,caller)" },
	{ "inverted", 'G', NULL, 0, "Start the tree from the outermost caller, as is the default" },
	{}
};

static void set_format(struct report *report, enum report_format format, const struct argp_state *state)
{
	if (report->format && report->format != format)
		argp_failure(state, EXIT_USAGE, 0, "--csv and --folded are two formats; give one");
	report->format = format;
}

/* As in perf, the argument may be the next word. Here that could be the trace too. */
static void take_call_graph(struct report *report, const char *spec, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;
	bool folded = false;

	if (!spec && state->next < state->argc && is_call_graph_spec(state->argv[state->next]))
		spec = state->argv[state->next++];
	parse_call_graph_spec(spec ?: "graph", &report->options.style, &folded, &error);
	options_check(state, "-g", error);
	if (folded)
		set_format(report, REPORT_FOLDED, state);
	report->wants_callers = !report->options.style.no_tree;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct report *report = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &report->options;
		state->child_inputs[1] = &report->filter;
		break;
	case ARGP_KEY_ARG:
	case 'i':
		if (report->input)
			argp_failure(state, EXIT_USAGE, 0,
				     "'%s' is a second trace; 'pmusamp diff' compares two", arg);
		report->input = arg;
		break;
	case 'e':
		report->event = arg;
		break;
	case 'M':
		options_add_to_list(&report->metrics, arg);
		break;
	case REPORT_CSV:
	case REPORT_FOLDED:
		set_format(report, key, state);
		break;
	case 'g':
		take_call_graph(report, arg, state);
		break;
	case 'G':
		report->options.style.from_callees = false;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	option_table, parse_option, "[FILE]",
	"Show where the counts of a trace went.\v"
	"A count is charged to the code that its thread's next sample in that mode interrupts. "
	"On a terminal this is a browser: "
	"Enter opens a command's libraries, then its functions.\n\n"
	"Examples:\n"
	"  pmusamp report\n"
	"  pmusamp report --stdio --sort=comm,dso --show-total-period\n"
	"  pmusamp report -i run.data --sort symbol -e instructions --csv\n"
	"  pmusamp report --from 2s --to 2.5s --comm worker\n"
	"  pmusamp report --folded | flamegraph.pl > flames.svg",
	(const struct argp_child[]){ { &report_options_argp }, { &filters_like_perf_argp }, { &symbol_options_argp }, {} },
};

/* What bears on how far the shares can be trusted. */
static void warn(const struct profile *profile, const struct rows *rows, const struct filter *filter)
{
	const struct feed *feed = rows_feed(rows);

	rows_show_warnings(rows, 0);
	if (!profile->total->samples && filter_has_conditions(filter))
		notices_add(feed->notices, "no sample passes the filters, so no count has a place");
	else if (!profile->total->samples)
		notices_add(feed->notices,
			    "the trace has no samples, so no count has a place; record for longer, or at a shorter period");
}

static void warn_of_blur(const struct report *report, const struct profile *profile)
{
	struct query query = report->options.query;
	g_autofree char *advice = query_advice(profile, &query, "record");

	query.tree = report->format == REPORT_FOLDED;
	if (profile->total->samples && query_is_blurred(profile, &query))
		notice("warning: %s", advice);
}

static bool print(const struct report *report, const struct profile *profile, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	if (report->format == REPORT_CSV)
		report_csv(profile, &report->options.query, text);
	else if (report->format == REPORT_FOLDED)
		report_folded(profile, &report->options.query, text);
	else
		report_print(profile, &report->options.query, &report->options.style, text);
	return cli_print(text, error);
}

static bool show(struct report *report, struct feed *feed, GError **error)
{
	bool browse = !report->options.stdio && report->format == REPORT_TABLE && screen_possible();
	struct report_options *options = &report->options;
	OWNED(rows) *rows = rows_new(feed, options->raw);
	OWNED(symbols) *symbols = NULL;
	OWNED(profile) *profile = NULL;
	OWNED(browser) *browser = NULL;
	unsigned int keys;
	int event = 0;

	report_options_default_sort(options, browse);
	keys = report_options_keys(options, browse || report->format == REPORT_FOLDED);
	if (!keys_check(feed->info, keys, error))
		return false;
	if (keys & NAME_KEYS)
		symbols = symbols_new(rows);
	profile = profile_new(feed->info, symbols, keys, keys & CODE_KEYS);
	if (!profile->events.count)
		return fail(error, ERROR_FAILED, "no event was counted in this trace; record again with -e");
	if (report->event)
		event = profile_events_find(&profile->events, report->event, error);
	if (event < 0 || !profile_add_metrics(profile, report->metrics, feed->notices, error))
		return false;
	options->query.event = event;
	if (report->format == REPORT_FOLDED && !profile->stacks)
		notice("the trace has no callers, so each stack is one function; record with -g");
	else if (report->wants_callers && !feed->info->callchains)
		notice("the trace has no callers, so there is no call tree; record with -g");
	if (browse)
		browser = browser_new(options, feed, false);

	progress_show(feed);
	if (!profile_read(profile, rows, &report->filter, error))
		return false;
	warn(profile, rows, &report->filter);
	if (!browser) {
		warn_of_blur(report, profile);
		return print(report, profile, error);
	}
	browser_show(browser, profile, report->input);
	while (browser_input(browser, true))
		;
	return true;
}

int cmd_report(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	OWNED(feed) *feed = NULL;
	struct report report = {};
	bool ok;

	arguments_parse(&argp, argc, argv, 0, &report);
	report.input = report.input ?: TRACE_DEFAULT_PATH;
	feed = filters_open_trace(report.input, &report.filter, &error);
	ok = feed && show(&report, feed, &error);
	filters_uninit(&report.filter);
	return ok ? EXIT_SUCCESS : cli_fail(error);
}
