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
#include "views/info/info.h"

enum { OPTION_HEADER = 0x100, OPTION_HEADER_ONLY, OPTION_NS, OPTION_TIME };

struct args {
	const char *input;
	const char *output;
	bool compress;
	bool header;
	bool header_only;
	bool as_script;		/* the command was called by that name */
	struct export_spec spec;
};

static const struct argp_option options[] = {
	{ "input", 'i', "FILE", 0, "The trace (" TRACE_DEFAULT_PATH "); - is standard input" },
	{ "output", 'o', "FILE", 0, "Write here rather than to standard output" },
	{ NULL, 'F', "LIST", 0, "The same as --fields" },
	{ "compress", 'z', NULL, 0, "Compress the new trace with zstd" },
	METRICS_OPTION,
	{ .doc = "As in perf script:", .group = 25 },
	{ "header", OPTION_HEADER, NULL, 0, "Say first how the trace was made, in lines that start with #" },
	{ "header-only", OPTION_HEADER_ONLY, NULL, 0, "Write just those lines" },
	{ "time", OPTION_TIME, "START,STOP", 0, "The rows that end between these values of time_ns, in seconds; either may be left out" },
	{ "ns", OPTION_NS, NULL, 0, "Changes nothing: times are always in nanoseconds" },
	{}
};

static bool parse_seconds(char *text, struct moment *moment)
{
	g_autofree char *seconds = g_strconcat(g_strstrip(text), "s", NULL);

	if (!*text)
		return true;
	if (text[strspn(text, "0123456789.")] || !moment_parse(moment, seconds, NULL))
		return false;
	moment->absolute = true;
	return true;
}

static bool parse_time(const char *text, struct filter *filter, GError **error)
{
	g_auto(GStrv) ends = g_strsplit(text, ",", 2);

	if (!ends[0] || !parse_seconds(ends[0], &filter->from) || (ends[1] && !parse_seconds(ends[1], &filter->to)))
		return fail(error, ERROR_USAGE,
			    "'%s' is not one START,STOP in seconds of time_ns; for a part of the run, use --from and --to, or --phase",
			    text);
	/* perf's span includes its start. */
	if (*ends[0])
		filter->from.ns = excess(filter->from.ns, 1);
	return true;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct args *args = state->input;
	g_autoptr(GError) error = NULL;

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
	case 'z':
		args->compress = true;
		break;
	case OPTION_HEADER_ONLY:
	case OPTION_HEADER:
		args->header = true;
		args->header_only |= key == OPTION_HEADER_ONLY;
		break;
	case OPTION_TIME:
		parse_time(arg, &args->spec.filter, &error);
		options_check(state, "--time", error);
		break;
	case OPTION_NS:
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[TRACE]",
	"Write the rows of a trace as a table, CSV, JSON Lines, a Perfetto trace, a perf.data file or a smaller trace. "
	"Rows have no stacks: for a flame graph, use 'pmusamp report --folded', or give a perf.data file to 'perf script'.\v"
	"Examples:\n"
	"  pmusamp export -o run.csv\n"
	"  pmusamp export -o perf.data && perf annotate\n"
	"  pmusamp export --comm worker --from 2s -o cut.data\n"
	"  pmusamp export --bin 1ms --by tid --format jsonl\n"
	"  pmusamp export --from 2s --to 2.5s --fields +symbol,dso\n"
	"  pmusamp export --fields time_ns,total_instructions_u,cycles_u\n"
	"  pmusamp record -o - ./app | pmusamp export -i - --bin instructions:u=100M",
	(const struct argp_child[]){ { &export_options_argp }, { &filters_like_perf_argp }, { &symbol_options_argp }, {} },
};

static bool is_file(const char *path)
{
	struct stat file;

	return !(strcmp(path, "-") ? stat(path, &file) : fstat(STDIN_FILENO, &file)) &&
	       S_ISREG(file.st_mode);
}

static bool is_perf_name(const char *name)
{
	return !strcmp(name, "perf.data") || g_str_has_suffix(name, ".perf.data");
}

static bool choose_format(struct args *args, GError **error)
{
	g_autofree char *base = g_path_get_basename(args->output ?: "");
	g_autofree char *name = g_ascii_strdown(base, -1);
	struct export_spec *spec = &args->spec;

	if (!format_of_path(args->output, &spec->format, error))
		return false;
	if (spec->format)
		return true;
	if (is_perf_name(name))
		spec->format = format_perf;
	else if (g_str_has_suffix(base, ".data") && filter_has_conditions(&spec->filter))
		spec->format = format_trace;
	else if (g_str_has_suffix(base, ".data"))
		/* Most likely -i was meant. */
		return fail(error, ERROR_USAGE,
			    "'%s' is a trace's name; read it with -i, add a filter to write a smaller trace there, or end the name in .csv or .jsonl",
			    args->output);
	return true;
}

static bool check_options(const struct args *args, GError **error)
{
	const struct format *format = args->spec.format;

	if (args->compress && format != format_trace)
		return fail(error, ERROR_USAGE, "-z compresses only a trace; pipe other formats through zstd");
	if (!format)
		return true;
	if (args->spec.metrics && !format->has_bins)
		return fail(error, ERROR_USAGE, "the %s format has no metrics; drop -M", format->name);
	if (args->header && (!format->has_fields || !strcmp(format->name, "jsonl")))
		return fail(error, ERROR_USAGE, "the %s format has no comments, so drop --header; 'pmusamp info' says the same",
			    format->name);
	return true;
}

/* A file that is there will be kept as FILE.old, which must not be the input either. */
static struct output *open_capture(const struct args *args, GError **error)
{
	OWNED(output) *output = output_open_private(args->output, error);
	g_autofree char *old = NULL;

	if (!output || !output->path || access(output->path, F_OK))
		return g_steal_pointer(&output);
	old = g_strconcat(output->path, ".old", NULL);
	if (output_spares(old, args->input, NULL))
		return g_steal_pointer(&output);
	fail(error, ERROR_USAGE, "the existing %s would be kept as '%s', which is the input; name another with -o",
	     output->name, old);
	return NULL;
}

static bool write_header(const struct capture_info *info, struct output *output, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	info_print_header(info, text);
	return output_write(output, text->str, text->len, error);
}

static bool write_rows(const struct args *args, struct feed *feed, struct output *output, GError **error)
{
	OWNED(rows) *rows = rows_new(feed, args->spec.raw);

	/* This is how 'perf script' feeds stackcollapse-perf.pl. */
	if (args->as_script && feed->info->callchains && !args->spec.format && !args->output && !isatty(output->fd))
		notice("these rows have no stacks; for a flame graph use 'pmusamp report --folded', and for perf's text 'pmusamp export --format perf | perf script -i -'");
	if (!export_rows(rows, &args->spec, output, NULL, error))
		return false;
	rows_show_warnings(rows, 0);
	return true;
}

static bool write_output(const struct args *args, struct feed *feed, struct output *output, GError **error)
{
	if (args->header && !(export_check(feed->info, &args->spec, error) && write_header(feed->info, output, error)))
		return false;
	if (args->spec.format == format_trace)
		return export_trace(feed, &args->spec, args->compress, output, error);
	return args->header_only || write_rows(args, feed, output, error);
}

static bool export(struct args *args, GError **error)
{
	OWNED(feed) *feed = filters_open_trace(args->input, &args->spec.filter, error);
	OWNED(output) *output = NULL;
	bool capture;

	if (!feed || !output_spares(args->output, args->input, error) || !choose_format(args, error) ||
	    !check_options(args, error))
		return false;
	capture = args->spec.format && args->spec.format->is_capture;
	output = capture ? open_capture(args, error) : output_open(args->output, error);
	if (!output)
		return false;
	args->spec.live = !is_file(args->input);
	/* Rows on the terminal, even by way of a pager, would be garbled by a meter. */
	if (output->path || (is_file("/dev/stdout") && !args->output))
		progress_show(feed);
	return write_output(args, feed, output, error) && output_finish(output, capture, error);
}

static int run(struct args *args, int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	bool ok;

	arguments_parse(&argp, argc, argv, 0, args);
	args->input = args->input ?: TRACE_DEFAULT_PATH;
	ok = export(args, &error);
	filters_uninit(&args->spec.filter);
	return ok ? EXIT_SUCCESS : cli_fail(error);
}

int cmd_export(int argc, char **argv)
{
	return run(&(struct args){}, argc, argv);
}

int cmd_script(int argc, char **argv)
{
	return run(&(struct args){ .as_script = true }, argc, argv);
}
