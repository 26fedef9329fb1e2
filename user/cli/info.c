// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli/arguments.h"
#include "cli/cli.h"
#include "trace/trace.h"
#include "views/info/info.h"

enum { OPTION_JSON = 0x100 };

struct args {
	const char *input;
	bool json;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "json", OPTION_JSON, NULL, 0, "Print one JSON object, with all that the trace says of itself" },
	{}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct args *args = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
	case 'i':
		if (args->input)
			argp_error(state, "'%s' is a second trace; name one", arg);
		args->input = arg;
		break;
	case OPTION_JSON:
		args->json = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[TRACE]",
	"Show how a trace was made, what it holds, and all its warnings.\v"
	"Examples:\n"
	"  pmusamp info\n"
	"  pmusamp info run.data --json | jq .warnings",
};

static bool show(const struct args *args, GError **error)
{
	OWNED(feed) *feed = trace_open(args->input ?: TRACE_DEFAULT_PATH, &printed_notices, error);
	g_autoptr(GString) text = g_string_new(NULL);
	OWNED(survey) *survey = NULL;

	if (!feed)
		return false;
	progress_show(feed);
	survey = survey_new(feed, error);
	(args->json ? info_print_json : info_print)(survey, text);
	/* How a damaged trace was made is worth knowing too. */
	return cli_print(text, *error ? NULL : error) && !*error;
}

int cmd_info(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct args args = {};

	arguments_parse(&argp, argc, argv, 0, &args);
	return show(&args, &error) ? EXIT_SUCCESS : cli_fail(error);
}
