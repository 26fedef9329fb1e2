// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/options.h"
#include "cli/screen.h"
#include "trace/trace.h"
#include "util/units.h"
#include "views/diff/comparison.h"
#include "views/plot/picture.h"

#define ENDINGS ".csv, " PICTURE_ENDINGS

enum {
	KEY_TITLE = 0x100,
	KEY_SIZE,
	KEY_RAW,
};

struct diff {
	char *inputs[2];
	const char *output;
	const char *title;
	const char *size;
	u64 stretches;
	bool raw;
	bool as_csv;
	struct picture picture;
};

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0, "Write the aligned table or plot too, to a file that ends in "
	  ENDINGS ". With -, the table takes the place of the summary" },
	{ "stretches", 'n', "N", 0, "List at most N stretches (10)" },
	{ "title", KEY_TITLE, "TEXT", 0, "The plot's title" },
	{ "size", KEY_SIZE, "WxH", 0, "The plot's size, in centimetres" },
	{ "raw", KEY_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;
	struct diff *diff = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		if (state->arg_num < 2)
			diff->inputs[state->arg_num] = arg;
		break;
	case ARGP_KEY_END:
		if (state->arg_num != 2)
			argp_error(state, "name two traces, as in: pmusamp.data.old pmusamp.data");
		else if (!strcmp(diff->inputs[0], "-") && !strcmp(diff->inputs[1], "-"))
			argp_error(state, "only one trace can come from standard input");
		break;
	case 'o':
		diff->output = arg;
		diff->as_csv = !strcmp(arg, "-") || path_ends_in(arg, ".csv");
		break;
	case 'n':
		parse_count(arg, &diff->stretches, &error);
		options_check(state, "-n", error);
		if (!diff->stretches)
			argp_error(state, "-n must be at least 1");
		break;
	case KEY_TITLE:
		diff->title = arg;
		break;
	case KEY_SIZE:
		diff->size = arg;
		break;
	case KEY_RAW:
		diff->raw = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "A B",
	"Compare two runs of one program. They are aligned by user instructions, and the "
	"stretches in which B gained or lost most cycles are listed with their symbols.\v"
	"Examples:\n"
	"  pmusamp diff before.data after.data\n"
	"  pmusamp diff before.data after.data -o aligned.png\n"
	"  pmusamp diff pmusamp.data.old pmusamp.data -o aligned.csv"
};

static bool read_run(const struct diff *diff, struct feed *feed, struct run *run, GError **error)
{
	bool ok;

	progress_show(feed);
	ok = run_read(run, feed, diff->raw, error);
	warnings_show(run->warnings, 0, run->name, feed->notices);
	return ok;
}

static void warn(const struct alignment *alignment, const struct run *a, const struct run *b)
{
	const struct run *raw = a->sum.flags & ROW_RAW ? a : b;

	if (runs_differ(a, b))
		notice("warning: the runs did different work (%s and %s user instructions), so they cannot be lined up; compare their functions with 'pmusamp report'",
		       format_count(a->total_instructions).text,
		       format_count(b->total_instructions).text);
	else if (alignment->nr_unaligned)
		notice("warning: the runs differ by %s user instructions, and cannot be lined up everywhere; compare their functions with 'pmusamp report'",
		       format_count(alignment->slip).text);
	if ((a->sum.flags ^ b->sum.flags) & ROW_RAW)
		notice("warning: %s is raw and %s is corrected, so only the first includes the "
		       "sampler's work; record both with one --source, or pass --raw",
		       raw->name, (raw == a ? b : a)->name);
}

static bool write_aligned(const struct diff *diff, const struct alignment *alignment,
			  const struct run *a, const struct run *b, struct output *output, GError **error)
{
	OWNED(chart) *chart = NULL;

	if (diff->as_csv) {
		g_autoptr(GString) csv = comparison_csv(alignment);

		return output_write(output, csv->str, csv->len, error);
	}
	chart = comparison_chart(alignment, a, b);
	chart_set_title(chart, diff->title, NULL);
	chart_add_warnings(chart, a->warnings, "A");
	chart_add_warnings(chart, b->warnings, "B");
	if (alignment->nr_unaligned)
		g_ptr_array_add(chart->notes, g_strdup("Warning: the runs cannot be lined up everywhere"));
	return picture_draw(&diff->picture, chart, output, error);
}

static bool show(const struct diff *diff, struct run *a, struct run *b, struct output *output,
		 GError **error)
{
	OWNED(alignment) *alignment = alignment_new(a, b, MIN(diff->stretches, RUN_BUCKETS));
	g_autoptr(GString) text = comparison_text(alignment, a, b);

	warn(alignment, a, b);
	if (output && !(write_aligned(diff, alignment, a, b, output, error) &&
			output_finish(output, false, error)))
		return false;
	return !g_strcmp0(diff->output, "-") || cli_print(text, error);
}

static bool compare(const struct diff *diff, struct output *output, GError **error)
{
	OWNED(feed) *first = trace_open(diff->inputs[0], &printed_notices, error);
	OWNED(feed) *second = first ? trace_open(diff->inputs[1], &printed_notices, error) : NULL;
	OWNED(run) *a = NULL;
	OWNED(run) *b = NULL;
	unsigned int modes;

	if (!second)
		return false;
	modes = run_modes(first->info, second->info);
	a = run_new(first->info, diff->inputs[0], modes, error);
	b = a ? run_new(second->info, diff->inputs[1], modes, error) : NULL;
	return b && read_run(diff, first, a, error) &&
	       read_run(diff, second, b, error) && show(diff, a, b, output, error);
}

static bool run(struct diff *diff, GError **error)
{
	OWNED(output) *output = NULL;

	if (diff->output) {
		if (!diff->as_csv &&
		    !picture_choose(&diff->picture, diff->output, diff->size, screen_size(), ENDINGS, error))
			return false;
		if (!output_spares(diff->output, diff->inputs[0], error) ||
		    !output_spares(diff->output, diff->inputs[1], error))
			return false;
		output = output_open(diff->output, error);
		if (!output)
			return false;
	}
	return compare(diff, output, error);
}

int cmd_diff(int argc, char **argv)
{
	struct diff diff = { .stretches = 10 };
	g_autoptr(GError) error = NULL;

	argp_parse(&argp, argc, argv, 0, NULL, &diff);
	return run(&diff, &error) ? EXIT_SUCCESS : cli_fail(error);
}
