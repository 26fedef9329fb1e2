// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli.h"
#include "options.h"
#include "shape.h"
#include "trace.h"
#include "units.h"

enum { KEY_FROM = 0x100, KEY_TO, KEY_COMM };

struct args {
	const char *input;
	const char *output;
	struct export_spec spec;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "output", 'o', "FILE", 0, "Write here rather than to standard output" },
	{ NULL, 'F', "LIST", 0, "The same as --fields" },
	{ .doc = "Which rows:" },
	{ "from", KEY_FROM, "TIME", 0,
	  "Those that end after this much of the capture, such as 1.5s; @N is a time_ns" },
	{ "to", KEY_TO, "TIME", 0, "Those that end by this time" },
	{ "pid", 'p', "PIDS", 0, "Those of these processes" },
	{ "tid", 't', "TIDS", 0, "Those of these threads" },
	{ "comm", KEY_COMM, "NAMES", 0, "Those of threads with these names" },
	{ "cpu", 'C', "CPUS", 0, "Those of these CPUs, such as 0-3,8" },
	{}
};

static void add_comms(GPtrArray *comms, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	/* A name may itself hold commas and spaces. */
	g_ptr_array_add(comms, g_strdup(list));
	for (char **name = names; *name; name++)
		g_ptr_array_add(comms, g_strdup(g_strstrip(*name)));
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct args *args = state->input;
	struct filter *filter = &args->spec.filter;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &args->spec;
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
		args->spec.fields = arg;
		break;
	case KEY_FROM:
	case KEY_TO:
		moment_parse(key == KEY_FROM ? &filter->from : &filter->to, arg, &error);
		options_check(state, key == KEY_FROM ? "--from" : "--to", error);
		break;
	case 'p':
	case 't':
		parse_ids(arg, key == 'p' ? filter->pids : filter->tids, &error);
		options_check(state, key == 'p' ? "-p" : "-t", error);
		break;
	case 'C':
		parse_cpus(arg, filter->cpus, &error);
		options_check(state, "-C", error);
		break;
	case KEY_COMM:
		add_comms(filter->comms, arg);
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
	(const struct argp_child[]){ { &shape_argp }, {} },
};

static bool is_file(const char *path)
{
	struct stat file;

	return !(strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file)) &&
	       S_ISREG(file.st_mode);
}

static bool export(struct args *args, GError **error)
{
	OWNED(feed) *feed = trace_open(args->input, error);
	OWNED(output) *output = NULL;
	struct export_tally tally;

	if (!feed || !output_spares(args->output, args->input, error) ||
	    !format_of_path(args->output, &args->spec.format, error))
		return false;
	output = output_open(args->output, error);
	if (!output)
		return false;
	args->spec.live = !is_file(args->input);
	/* Rows on the terminal, even by way of a pager, would be garbled by a meter. */
	if (output->path || (is_file("/dev/stdout") && !args->output))
		trace_show_progress(feed);
	if (!export_rows(feed, &args->spec, output, &tally, error) ||
	    !output_finish(output, false, error))
		return false;

	if (feed->outcome && feed->outcome->failure)
		notice("warning: this capture ended early: %s", feed->outcome->failure);
	if (tally.seen && !tally.passed)
		notice("none of the trace's %s rows passes the filters", format_count(tally.seen).text);
	return true;
}

int cmd_export(int argc, char **argv)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GArray) tids = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GPtrArray) comms = g_ptr_array_new_with_free_func(g_free);
	struct args args = { .spec.filter = { .cpus = cpus, .pids = pids, .tids = tids, .comms = comms } };
	g_autoptr(GError) error = NULL;

	argp_parse(&argp, argc, argv, 0, NULL, &args);
	args.input = args.input ?: TRACE_DEFAULT_PATH;
	return export(&args, &error) ? EXIT_SUCCESS : cli_fail(error);
}
