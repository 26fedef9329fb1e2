// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "analysis/lines.h"
#include "cli/arguments.h"
#include "cli/cli.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/symbol-options.h"
#include "cli/screen.h"
#include "util/units.h"
#include "views/diff/comparison.h"
#include "views/plot/picture.h"

#define ENDINGS ".csv, " PICTURE_ENDINGS

enum {
	KEY_TITLE = 0x100,
	KEY_SIZE,
	KEY_RAW,
	KEY_CSV,
};

struct diff {
	char *inputs[2];
	const char *output;
	const char *title;
	const char *size;
	const char *event;
	struct sort sort;	/* empty to align the runs */
	struct filter filter;	/* as typed */
	struct filter sides[2];	/* copies that share its values, each with its own times for --phase */
	u64 stretches;
	bool raw;
	bool as_csv;
	struct picture picture;
};

static const struct argp_option options[] = {
	{ "sort", 's', "KEYS", 0, "Compare the counts of each function, or of other keys. " KEYS_HELP },
	{ "event", 'e', "EVENT", 0, "With --sort, rank the lines by this event, not by the first" },
	{ "output", 'o', "FILE", 0, "Write the whole table or a plot too, to a file that ends in "
	  ENDINGS ". With -, the table takes the place of the summary" },
	{ "csv", KEY_CSV, NULL, 0, "The same as -o -" },
	{ "stretches", 'n', "N", 0, "List at most N stretches, or N lines with --sort (10)" },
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
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &diff->filter;
		break;
	case ARGP_KEY_ARG:
		if (state->arg_num < 2)
			diff->inputs[state->arg_num] = arg;
		break;
	case ARGP_KEY_END:
		if (state->arg_num != 2)
			argp_error(state, "name two traces, as in: pmusamp.data.old pmusamp.data");
		else if (!strcmp(diff->inputs[0], "-") && !strcmp(diff->inputs[1], "-"))
			argp_error(state, "only one trace can come from standard input");
		else if (diff->event && !diff->sort.count)
			argp_error(state, "aligned runs are compared by their cycles; add --sort symbol, or drop -e");
		else if (diff->sort.count && ((diff->output && !diff->as_csv) || diff->title || diff->size))
			argp_error(state, "--sort draws no plot; for its whole table, give -o a name that ends in .csv");
		break;
	case 's':
		sort_parse(&diff->sort, arg, &error);
		options_check(state, "--sort", error);
		break;
	case 'e':
		diff->event = arg;
		break;
	case 'o':
	case KEY_CSV:
		diff->output = arg ?: "-";
		diff->as_csv = !strcmp(diff->output, "-") || path_ends_in(diff->output, ".csv");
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
	"stretches in which B gained or lost most cycles are listed with their symbols. "
	"With --sort, any two runs are compared by function, the greatest change first.\v"
	"Examples:\n"
	"  pmusamp diff before.data after.data\n"
	"  pmusamp diff --sort symbol before.data after.data\n"
	"  pmusamp diff before.data after.data -o aligned.png\n"
	"  pmusamp diff pmusamp.data.old pmusamp.data -o aligned.csv",
	(const struct argp_child[]){ { &filters_argp }, { &symbol_options_argp }, {} }, keys_help,
};

static bool read_run(const struct diff *diff, int side, struct feed *feed, struct run *run, GError **error)
{
	bool ok;

	progress_show(feed);
	ok = run_read(run, feed, &diff->sides[side], diff->raw, error);
	warnings_show(run->warnings, 0, run->name, feed->notices);
	return ok;
}

static void warn_of_raw(const struct diff *diff, unsigned int flags_a, unsigned int flags_b)
{
	bool b_is_raw = flags_b & ROW_RAW;

	if ((flags_a ^ flags_b) & ROW_RAW)
		notice("warning: %s is raw and %s is corrected, so only the first includes the "
		       "sampler's work; record both with one --source, or pass --raw",
		       diff->inputs[b_is_raw], diff->inputs[!b_is_raw]);
}

static void warn(const struct alignment *alignment, const struct run *a, const struct run *b)
{
	if (runs_differ(a, b))
		notice("warning: the runs did different work (%s and %s user instructions), so they cannot be lined up; compare their functions with --sort symbol",
		       format_count(a->total_instructions).text,
		       format_count(b->total_instructions).text);
	else if (alignment->nr_unaligned)
		notice("warning: the runs differ by %s user instructions, and cannot be lined up everywhere; compare their functions with --sort symbol",
		       format_count(alignment->slip).text);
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
	warn_of_raw(diff, a->sum.flags, b->sum.flags);
	if (output && !(write_aligned(diff, alignment, a, b, output, error) &&
			output_finish(output, false, error)))
		return false;
	return !g_strcmp0(diff->output, "-") || cli_print(text, error);
}

static bool align(const struct diff *diff, struct feed *first, struct feed *second, struct output *output,
		  GError **error)
{
	OWNED(run) *a = NULL;
	OWNED(run) *b = NULL;
	unsigned int modes;

	modes = run_modes(first->info, second->info);
	a = run_new(first->info, diff->inputs[0], modes, error);
	b = a ? run_new(second->info, diff->inputs[1], modes, error) : NULL;
	return b && read_run(diff, 0, first, a, error) &&
	       read_run(diff, 1, second, b, error) && show(diff, a, b, output, error);
}

static bool read_profile(const struct diff *diff, int side, struct rows *rows, struct profile *profile,
			 GError **error)
{
	g_autoptr(GArray) warnings = NULL;
	struct feed *feed = rows_feed(rows);

	progress_show(feed);
	if (!profile_read(profile, rows, &diff->sides[side], error))
		return false;
	warnings = rows_warnings(rows);
	warnings_show(warnings, 0, diff->inputs[side], feed->notices);
	if (!profile->total->samples && diff->sort.set & CODE_KEYS)
		notice("warning: %s has no samples%s, so none of its counts has a function", diff->inputs[side],
		       filter_has_conditions(&diff->sides[side]) ? " that pass the filters" : "");
	return true;
}

static void warn_of_blur(const struct changes *changes)
{
	for (int side = 0; side < 2; side++) {
		const struct profile *profile = changes->profiles[side];
		struct query query = { changes->sort, .event = changes->ranking->events[side] - profile->events.list };

		if (profile->total->samples && query_is_blurred(profile, &query)) {
			g_autofree char *advice = query_advice(profile, &query, "record");

			notice("warning: %s", advice);
			return;
		}
	}
}

static bool show_changes(const struct diff *diff, const struct changes *changes, struct output *output,
			 GError **error)
{
	g_autoptr(GString) text = comparison_changes_text(changes, diff->inputs, diff->stretches);
	g_autoptr(GString) csv = output ? comparison_changes_csv(changes) : NULL;

	warn_of_raw(diff, changes->profiles[0]->flags, changes->profiles[1]->flags);
	warn_of_blur(changes);
	if (output && !(output_write(output, csv->str, csv->len, error) && output_finish(output, false, error)))
		return false;
	return !g_strcmp0(diff->output, "-") || cli_print(text, error);
}

static bool compare_by_keys(const struct diff *diff, struct feed *first, struct feed *second,
			    struct output *output, GError **error)
{
	unsigned int keys = diff->sort.set;
	OWNED(rows) *rows_a = rows_new(first, diff->raw);
	OWNED(rows) *rows_b = rows_new(second, diff->raw);
	OWNED(symbols) *symbols_a = keys & NAME_KEYS ? symbols_new(rows_a) : NULL;
	OWNED(symbols) *symbols_b = keys & NAME_KEYS ? symbols_new(rows_b) : NULL;
	OWNED(profile) *a = profile_new(first->info, symbols_a, keys, false);
	OWNED(profile) *b = profile_new(second->info, symbols_b, keys, false);
	OWNED(changes) *changes = changes_new(a, b, &diff->sort, diff->event, error);

	if (!changes || !read_profile(diff, 0, rows_a, a, error) || !read_profile(diff, 1, rows_b, b, error))
		return false;
	changes_match(changes);
	return show_changes(diff, changes, output, error);
}

static struct feed *open_side(struct diff *diff, int side, GError **error)
{
	OWNED(feed) *feed = filters_open_trace(diff->inputs[side], &diff->sides[side], error);

	if (!feed || keys_check(feed->info, diff->sort.set, error))
		return g_steal_pointer(&feed);
	g_prefix_error(error, "%s: ", diff->inputs[side]);
	return NULL;
}

static bool compare(struct diff *diff, struct output *output, GError **error)
{
	OWNED(feed) *first = open_side(diff, 0, error);
	OWNED(feed) *second = first ? open_side(diff, 1, error) : NULL;

	if (!second)
		return false;
	if (diff->sort.count)
		return compare_by_keys(diff, first, second, output, error);
	return align(diff, first, second, output, error);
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
	bool ok;

	arguments_parse(&argp, argc, argv, 0, &diff);
	diff.sides[0] = diff.filter;
	diff.sides[1] = diff.filter;
	ok = run(&diff, &error);
	filters_uninit(&diff.filter);
	return ok ? EXIT_SUCCESS : cli_fail(error);
}
