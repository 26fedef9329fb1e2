// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/screen.h"
#include "trace/trace.h"
#include "views/plot/curves.h"
#include "views/plot/picture.h"

enum {
	KEY_TITLE = 0x100,
	KEY_SIZE,
	KEY_RAW,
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
	bool raw;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "output", 'o', "FILE", 0, "Draw to a file that ends in " PICTURE_ENDINGS
	  " (gnuplot's script), not on the terminal" },
	{ "events", 'e', "LIST", 0, "What to draw, a panel each: ipc, cpi, kernel, another metric, an event, or "
	  "EVENT/EVENT. +LIST adds to the default, which is ipc,kernel" },
	METRICS_OPTION,
	{ "over", 'x', "AXIS", 0, "time (the default), instructions, or another event" },
	{ "title", KEY_TITLE, "TEXT", 0, "The title, in place of the recorded command; '' for none" },
	{ "size", KEY_SIZE, "WxH", 0, "In centimetres, or in characters for text" },
	{ "raw", KEY_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{}
};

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
	"mean, and the band runs from the least interval to the most.\v"
	"Examples:\n"
	"  pmusamp plot\n"
	"  pmusamp plot -o run.pdf --size 8.5x6 --title ''\n"
	"  pmusamp plot -o misses.png -e +cache-misses/instructions -x instructions\n"
	"  pmusamp plot --from 2s --to 2.01s --comm worker",
	(const struct argp_child[]){ { &filters_argp }, {} },
};

/* The metrics that were recorded are drawn only if nothing else is asked for, and as far as there is room. */
static bool choose_panels(const struct plot *plot, const struct feed *feed, GArray *ratios, GError **error)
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
	return ratios->len || ratios_parse(feed->info, NULL, ratios, error);
}

static struct chart *make_chart(const struct plot *plot, unsigned int steps, GError **error)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	OWNED(feed) *feed = filters_open_trace(plot->input, &plot->filter, error);
	OWNED(curves) *curves = NULL;
	OWNED(rows) *rows = NULL;
	g_autoptr(GArray) warnings = NULL;
	struct chart *chart;
	struct term axis;

	if (!feed ||
	    !choose_panels(plot, feed, ratios, error) ||
	    !term_parse(feed->info, plot->over, &axis, error))
		return NULL;
	if (ratios->len > MAX_PANELS || !ratios->len) {
		fail(error, ERROR_USAGE, "a plot has 1 to %d panels, not %u; pick them with -e",
		     MAX_PANELS, ratios->len);
		return NULL;
	}
	curves = curves_new(feed->info, &axis, ratios, steps);
	rows = rows_new(feed, plot->raw);
	progress_show(feed);
	if (!filter_rows(rows, &plot->filter, NULL, curves_sink(curves), NULL, error))
		return NULL;
	warnings = rows_warnings(rows);
	warnings_show(warnings, 0, NULL, feed->notices);
	chart = curves_chart(curves, error);
	if (!chart)
		return NULL;
	chart_set_title(chart, plot->title, feed->info->command);
	chart_add_warnings(chart, warnings, NULL);
	return chart;
}

static bool run(const struct plot *plot, GError **error)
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
	struct plot plot = { .over = "time", .list = list };
	g_autoptr(GError) error = NULL;
	int status;

	argp_parse(&argp, argc, argv, 0, NULL, &plot);
	plot.input = plot.input ?: TRACE_DEFAULT_PATH;
	status = run(&plot, &error) ? EXIT_SUCCESS : cli_fail(error);
	filters_uninit(&plot.filter);
	return status;
}
