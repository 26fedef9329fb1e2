// SPDX-License-Identifier: GPL-2.0
#include "cli/report-options.h"

#include "cli/filters.h"
#include "cli/options.h"
#include "cli/words.h"

enum {
	OPTION_STDIO = 0x400,
	OPTION_TUI,
	OPTION_TOTAL_PERIOD,
	OPTION_LIMIT,
	OPTION_CHILDREN,
	OPTION_NO_CHILDREN,
	OPTION_RAW,
};

static const struct argp_option option_table[] = {
	{ "sort", 's', "KEYS", 0, "What a line stands for. " KEYS_HELP },
	{ "stdio", OPTION_STDIO, NULL, 0, "Print a table, even on a terminal" },
	{ "tui", OPTION_TUI, NULL, OPTION_HIDDEN },
	{ "show-total-period", OPTION_TOTAL_PERIOD, NULL, 0, "Give whole counts, not rounded ones" },
	{ "show-nr-samples", 'n', NULL, 0, "Add a column for the number of samples" },
	{ "percent-limit", OPTION_LIMIT, "PERCENT", 0, "Leave out lines with a smaller share" },
	{ "no-children", OPTION_NO_CHILDREN, NULL, 0, "Rank functions without what they call" },
	{ "children", OPTION_CHILDREN, NULL, OPTION_HIDDEN },
	{ "raw", OPTION_RAW, NULL, 0, "Leave the sampler's own work in the counts" },
	{}
};

static bool parse_percent(const char *text, double *percent, GError **error)
{
	/* Nothing up to 100 has a comma for thousands, so it is a decimal mark. */
	g_autofree char *number = g_strdelimit(g_strdup(text), ",", '.');
	char *end;

	*percent = g_ascii_strtod(number, &end);
	return (end != number && !end[strspn(end, " %")] && *percent >= 0 && *percent <= 100) ||
	       fail(error, ERROR_USAGE, "'%s' is not a percentage from 0 to 100", text);
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	g_autoptr(GError) error = NULL;
	struct report_options *options = state->input;

	switch (key) {
	case 's':
		sort_parse(&options->query.sort, arg, &error);
		options_check(state, "--sort", error);
		break;
	case OPTION_STDIO:
	case OPTION_TUI:
		options->stdio = key == OPTION_STDIO;
		break;
	case OPTION_TOTAL_PERIOD:
		options->style.exact = true;
		break;
	case 'n':
		options->style.samples = true;
		break;
	case OPTION_LIMIT:
		parse_percent(arg, &options->query.limit, &error);
		options_check(state, "--percent-limit", error);
		break;
	case OPTION_CHILDREN:
	case OPTION_NO_CHILDREN:
		options->query.by_self = key == OPTION_NO_CHILDREN;
		break;
	case OPTION_RAW:
		options->raw = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp report_options_argp = { option_table, parse_option, .help_filter = keys_help };

bool is_call_graph_spec(const char *text)
{
	g_autofree char *first = g_strstrip(g_ascii_strdown(text, strcspn(text, ",")));

	return words_contain("graph flat fractal folded none caller callee function address srcline branch percent period count fp dwarf lbr", first) ||
	       (*first && !first[strspn(first, "0123456789.%")]);
}

static bool take_call_graph_word(struct report_style *style, const char *word, bool *folded, GError **error)
{
	if (words_contain("graph folded none", word)) {
		style->no_tree = !strcmp(word, "none");
		*folded = !strcmp(word, "folded");
	} else if (words_contain("caller callee", word)) {
		style->from_callees = !strcmp(word, "callee");
	} else if (words_contain("function percent period count", word)) {
		style->exact |= !strcmp(word, "period");
		style->samples |= !strcmp(word, "count");
	} else if (words_contain("flat fractal", word)) {
		return fail(error, ERROR_USAGE,
			    "there is no '%s' layout; use graph for a tree with shares of the whole, or folded for a line for each stack",
			    word);
	} else if (words_contain("fp dwarf lbr", word)) {
		return fail(error, ERROR_USAGE, "'%s' is a way to record callers, which 'pmusamp record -g' does; drop it", word);
	} else if (*word && !g_ascii_isdigit(*word) && *word != '.') {
		return fail(error, ERROR_USAGE,
			    "'%s' is not supported; give graph, folded or none, a least percentage, and caller or callee", word);
	} else if (*word && style->has_tree_limit) {
		return fail(error, ERROR_USAGE, "'%s' is a second number; the tree is cut by its least percentage alone", word);
	} else if (*word) {
		style->has_tree_limit = true;
		return parse_percent(word, &style->tree_limit, error);
	}
	return true;
}

bool parse_call_graph_spec(const char *text, struct report_style *style, bool *folded, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(text, -1);
	g_auto(GStrv) words = g_strsplit(lower, ",", -1);

	style->has_tree_limit = false;
	for (char **word = words; *word; word++)
		if (!take_call_graph_word(style, g_strstrip(*word), folded, error))
			return false;
	return !*folded || !style->from_callees ||
	       fail(error, ERROR_USAGE, "folded stacks start with the outermost caller; drop callee");
}

void report_options_default_sort(struct report_options *options, bool browser)
{
	if (!options->query.sort.count)
		sort_parse(&options->query.sort, browser ? "comm" : "comm,dso,symbol", NULL);
}

unsigned int report_options_keys(const struct report_options *options, bool code)
{
	return options->query.sort.set | (code ? CODE_KEYS : 0);
}
