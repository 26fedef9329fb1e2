// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/screen.h"
#include "cli/symbol-options.h"
#include "trace/trace.h"
#include "views/plot/addresses.h"
#include "views/plot/curves.h"
#include "views/plot/picture.h"

enum {
	KEY_TITLE = 0x100,
	KEY_SIZE,
	KEY_RAW,
	KEY_BY,
	KEY_NO_PEAKS,
	KEY_NO_PHASES,
};

struct plot {
	const char *input;
	const char *output;
	const char *over;
	const char *title;
	const char *size;
	const char *metrics;
	GString *list;
	struct filter filter;
	struct sort by;
	bool raw;
	bool no_peaks;
	bool no_phases;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "output", 'o', "FILE", 0, "Draw to a file that ends in " PICTURE_ENDINGS
	  " (gnuplot's script), not on the terminal" },
	{ "events", 'e', "LIST", 0, "What to draw, a panel each: ipc, cpi, kernel, another metric, an event, or "
	  "EVENT/EVENT. +LIST adds to the default, which is ipc,kernel" },
	METRICS_OPTION,
	{ "over", 'x', "AXIS", 0, "time (the default), instructions, or another event" },
	{ "by", KEY_BY, "KEYS", 0, "Add a lane for each tid, cpu, pid or comm, which shows when it ran" },
	{ "title", KEY_TITLE, "TEXT", 0, "The title, in place of the recorded command; '' for none" },
	{ "size", KEY_SIZE, "WxH", 0, "In centimetres, or in characters for text" },
	{ "no-peaks", KEY_NO_PEAKS, NULL, 0, "Leave out the dots for the kernel's peaks" },
	{ "no-phases", KEY_NO_PHASES, NULL, 0, "Do not shade and name the phases" },
	{ "raw", KEY_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{}
};

static void parse_lanes(struct sort *by, const char *list, const struct argp_state *state)
{
	g_autofree char *wrong = NULL, *right = keys_text(ROW_KEYS, ", ");
	g_autoptr(GError) error = NULL;

	if (sort_parse(by, list, &error) && by->set & ~ROW_KEYS) {
		wrong = keys_text(by->set & ~ROW_KEYS, " or ");
		fail(&error, ERROR_USAGE, "a row has no one %s, so there is no lane for it; pick from %s", wrong, right);
	}
	options_check(state, "--by", error);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct plot *plot = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &plot->filter;
		break;
	case ARGP_KEY_ARG:
	case 'i':
		if (plot->input)
			argp_error(state, "a plot is of one trace; 'pmusamp diff' compares two");
		plot->input = arg;
		break;
	case 'o':
		plot->output = arg;
		break;
	case 'e':
		g_string_append_printf(plot->list, ",%s", arg);
		break;
	case 'M':
		options_add_to_list(&plot->metrics, arg);
		break;
	case 'x':
		plot->over = arg;
		break;
	case KEY_TITLE:
		plot->title = arg;
		break;
	case KEY_SIZE:
		plot->size = arg;
		break;
	case KEY_BY:
		parse_lanes(&plot->by, arg, state);
		break;
	case KEY_NO_PEAKS:
		plot->no_peaks = true;
		break;
	case KEY_NO_PHASES:
		plot->no_phases = true;
		break;
	case KEY_RAW:
		plot->raw = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[TRACE]",
	"Draw IPC and the user/kernel split of a trace, or any event or ratio. The line is the "
	"mean, and the band runs from the least interval to the most. Phases are shaded and named. "
	"For a trace from 'record -d', it draws data addresses against time.\v"
	"Examples:\n"
	"  pmusamp plot\n"
	"  pmusamp plot -o run.pdf --size 8.5x6 --title ''\n"
	"  pmusamp plot -o misses.png -e +cache-misses/instructions -x instructions\n"
	"  pmusamp plot --by tid\n"
	"  pmusamp plot --from 2s --to 2.01s --comm worker",
	(const struct argp_child[]){ { &filters_argp }, { &symbol_options_argp }, {} },
};

/* With no PMU: the rates of the events, but for a clock's, which is always a second a second. */
static bool choose_rates(struct plot *plot, const struct capture_info *info, GArray *ratios, GError **error)
{
	if (!ratios_parse(info, NULL, ratios, error))
		return false;
	for (unsigned int i = ratios->len; i--;) {
		if (counts_ns(info->columns[g_array_index(ratios, struct ratio, i).terms[0].a].base)) {
			g_array_remove_index(ratios, i);
			if (!plot->by.count)
				sort_add(&plot->by, info->whole_cpus ? KEY_CPU : KEY_TID);
		}
	}
	return true;
}

/* The metrics that were recorded are drawn only if nothing else is asked for, and as far as there is room. */
static bool choose_panels(struct plot *plot, const struct feed *feed, GArray *ratios, GError **error)
{
	bool typed = plot->list->len || plot->metrics;

	if (plot->list->len && !ratios_parse(feed->info, plot->list->str, ratios, error))
		return false;
	if (!plot->list->len)
		ratios_add_usual(feed->info, ratios);
	if (!ratios_add_metrics(feed->info, typed ? plot->metrics ?: "" : NULL, RATIOS_OF_ANY_SPAN, ratios,
				feed->notices, error))
		return false;
	if (!typed)
		g_array_set_size(ratios, MIN(ratios->len, MAX_PANELS));
	return ratios->len || choose_rates(plot, feed->info, ratios, error);
}

static struct chart *chart_of_curves(struct plot *plot, struct rows *rows, unsigned int steps, GError **error)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	struct feed *feed = rows_feed(rows);
	OWNED(curves) *curves = NULL;
	OWNED(symbols) *symbols = NULL;
	OWNED(phases) *phases = NULL;
	struct chart *chart;
	struct sink *sink;
	struct term axis;

	if (!keys_check(feed->info, plot->by.set, error) ||
	    !choose_panels(plot, feed, ratios, error) ||
	    !term_parse(feed->info, plot->over ?: "time", &axis, error))
		return NULL;
	if (ratios->len > MAX_PANELS || (!ratios->len && !plot->by.count)) {
		fail(error, ERROR_USAGE, "a plot has 1 to %d panels, not %u; pick them with -e",
		     MAX_PANELS, ratios->len);
		return NULL;
	}
	curves = curves_new(feed->info, &axis, ratios, steps);
	if (plot->by.count)
		curves_add_lanes(curves, &plot->by);
	sink = curves_sink(curves);
	if (!plot->no_phases) {
		symbols = symbols_new(rows);
		phases = phases_new(feed->info, symbols, plot->filter.detail);
		sink = phases_sink(phases, sink);
	}
	if (!filter_rows(rows, &plot->filter, NULL, sink, NULL, error))
		return NULL;
	chart = curves_chart(curves, error);
	if (!chart)
		return NULL;
	if (phases)
		curves_shade(curves, phases, phases_are_numbered(&plot->filter, plot->raw), chart);
	chart->no_peaks = plot->no_peaks;
	return chart;
}

static struct chart *make_chart(struct plot *plot, unsigned int steps, GError **error)
{
	OWNED(feed) *feed = filters_open_trace(plot->input, &plot->filter, error);
	OWNED(rows) *rows = feed ? rows_new(feed, plot->raw) : NULL;
	bool typed = plot->list->len || plot->metrics || plot->over || plot->by.count;
	g_autoptr(GArray) warnings = NULL;
	struct chart *chart;

	if (!feed)
		return NULL;
	progress_show(feed);
	if (feed->info->addresses && !typed)
		chart = addresses_chart(rows, &plot->filter, error);
	else
		chart = chart_of_curves(plot, rows, steps, error);
	warnings = rows_warnings(rows);
	warnings_show(warnings, 0, NULL, feed->notices);
	if (!chart)
		return NULL;
	chart_set_title(chart, plot->title, feed->info->command);
	chart_add_warnings(chart, warnings, NULL);
	return chart;
}

static bool run(struct plot *plot, GError **error)
{
	OWNED(output) *output = NULL;
	OWNED(chart) *chart = NULL;
	struct picture picture;

	if (!picture_choose(&picture, plot->output, plot->size, screen_size(), PICTURE_ENDINGS, error) ||
	    !output_spares(plot->output ?: "-", plot->input, error))
		return false;
	output = output_open(plot->output, error);
	if (!output)
		return false;
	chart = make_chart(plot, picture_steps(&picture), error);
	return chart && picture_draw(&picture, chart, output, error) &&
	       output_finish(output, false, error);
}

int cmd_plot(int argc, char **argv)
{
	g_autoptr(GString) list = g_string_new(NULL);
	struct plot plot = { .list = list };
	g_autoptr(GError) error = NULL;
	int status;

	arguments_parse(&argp, argc, argv, 0, &plot);
	plot.input = plot.input ?: TRACE_DEFAULT_PATH;
	status = run(&plot, &error) ? EXIT_SUCCESS : cli_fail(error);
	filters_uninit(&plot.filter);
	return status;
}
