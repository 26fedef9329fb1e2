// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/cli.h"
#include "cli/export-options.h"
#include "cli/filters.h"
#include "cli/options.h"
#include "cli/symbol-options.h"
#include "trace/trace.h"

struct args {
	const char *input;
	const char *output;
	struct export_spec spec;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "output", 'o', "FILE", 0, "Write here rather than to standard output" },
	{ NULL, 'F', "LIST", 0, "The same as --fields" },
	METRICS_OPTION,
	{}
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct args *args = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &args->spec;
		state->child_inputs[1] = &args->spec.filter;
		break;
	case 'i':
	case ARGP_KEY_ARG:
		if (args->input)
			argp_error(state, "'%s' is a second trace; name one, and the output with -o", arg);
		args->input = arg;
		break;
	case 'o':
		args->output = arg;
		break;
	case 'F':
		options_add_to_list(&args->spec.fields, arg);
		break;
	case 'M':
		options_add_to_list(&args->spec.metrics, arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[TRACE]",
	"Write the rows of a trace as a table, CSV, JSON Lines or a Perfetto trace.\v"
	"Examples:\n"
	"  pmusamp export -o run.csv\n"
	"  pmusamp export --bin 1ms --by tid --format jsonl\n"
	"  pmusamp export --from 2s --to 2.5s --fields +symbol,dso\n"
	"  pmusamp export --fields time_ns,total_instructions_u,cycles_u\n"
	"  pmusamp record -o - ./app | pmusamp export -i - --bin instructions:u=100M",
	(const struct argp_child[]){ { &export_options_argp }, { &filters_argp }, { &symbol_options_argp }, {} },
};

static bool is_file(const char *path)
{
	struct stat file;

	return !(strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file)) &&
	       S_ISREG(file.st_mode);
}

static bool export(struct args *args, GError **error)
{
	OWNED(feed) *feed = filters_open_trace(args->input, &args->spec.filter, error);
	OWNED(output) *output = NULL;
	OWNED(rows) *rows = NULL;

	if (!feed || !output_spares(args->output, args->input, error) ||
	    !format_of_path(args->output, &args->spec.format, error))
		return false;
	/* Most likely -i was meant, and the rows would replace a trace. */
	if (!args->spec.format && args->output && g_str_has_suffix(args->output, ".data"))
		return fail(error, ERROR_USAGE,
			    "'%s' is a trace's name; read it with -i, or end the name in .csv or .jsonl",
			    args->output);
	output = output_open(args->output, error);
	if (!output)
		return false;
	args->spec.live = !is_file(args->input);
	/* Rows on the terminal, even by way of a pager, would be garbled by a meter. */
	if (output->path || (is_file("/dev/stdout") && !args->output))
		progress_show(feed);
	rows = rows_new(feed, args->spec.raw);
	if (!export_rows(rows, &args->spec, output, NULL, error) ||
	    !output_finish(output, false, error))
		return false;
	rows_show_warnings(rows, 0);
	return true;
}

int cmd_export(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	struct args args = {};
	bool ok;

	arguments_parse(&argp, argc, argv, 0, &args);
	args.input = args.input ?: TRACE_DEFAULT_PATH;
	ok = export(&args, &error);
	filters_uninit(&args.spec.filter);
	return ok ? EXIT_SUCCESS : cli_fail(error);
}
