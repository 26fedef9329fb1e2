// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/trigger.h"
#include "capture/capture.h"
#include "capture/passes.h"
#include "capture/mappings/naming.h"
#include "cli/cli.h"
#include "cli/export-options.h"
#include "cli/keep.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "rows/correct.h"
#include "trace/trace.h"
#include "util/units.h"
#include "views/summary/summary.h"

/*
 * A capture always goes to a trace, since making rows would disturb it. Where
 * rows are wanted, they are made from the trace once the capture is over.
 */
struct recording {
	struct request *request;
	const char *path;
	bool compress;
	bool no_names;
	struct export_spec spec;
	struct keep_spec keep;

	char *trace_path;
	bool trace_is_kept;
	struct output *trace;
	struct output *rows;		/* or NULL */
	struct output *provenance;	/* likewise */
};

enum { OPTION_NO_NAMES = 0x4900 };

static const struct argp_option options[] = {
	{ "output", 'o', "FILE", 0,
	  "The trace (" TRACE_DEFAULT_PATH "), or rows if FILE ends in .csv or .jsonl; - is standard output" },
	{ "compress", 'z', NULL, 0, "Compress the trace with zstd" },
	{ "no-names", OPTION_NO_NAMES, NULL, 0, "Store no names of functions in the trace, and so end sooner" },
	{}
};

static bool has_row_options(const struct export_spec *spec)
{
	return spec->format || spec->fields || spec->bin.size || spec->bin.by;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct recording *rec = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &rec->spec;
		state->child_inputs[1] = &rec->keep;
		break;
	case 'o':
		rec->path = arg;
		break;
	case 'z':
		rec->compress = true;
		break;
	case OPTION_NO_NAMES:
		rec->no_names = true;
		break;
	case ARGP_KEY_END:
		format_of_path(rec->path, &rec->spec.format, &error);
		options_check(state, "-o", error);
		if (rec->path && strcmp(rec->path, "-") && !rec->spec.format && has_row_options(&rec->spec))
			argp_error(state,
				   "--bin, --by and --fields are for rows, and '%s' would be a trace; name a .csv or .jsonl file, or give them to 'pmusamp export'",
				   rec->path);
		if (rec->request->passes && rec->spec.raw)
			argp_error(state, "a trace of --passes holds only corrected counts; drop --raw");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static const struct argp argp = {
	options, parse, "[[--] COMMAND [ARG...]]",
	"Sample a command, running tasks or whole CPUs into a file. "
	"A file that is already there is kept as FILE.old.\v"
	"Examples:\n"
	"  sudo pmusamp record ./app\n"
	"  sudo pmusamp record -o run.csv -c 100k -e +branch-misses -- ./app --fast\n"
	"  sudo pmusamp record -a -z --timeout 10s\n"
	"  sudo pmusamp record --keep-last 2s -p 1234\n"
	"  sudo pmusamp record -p 1234 -I 1s --bin 1s -o seconds.csv",
	(const struct argp_child[]){ { &export_options_argp }, { &keep_options_argp }, {} },
};

/* The trace lies beside the rows and in plain sight, where it is of use after a kill. */
static bool open_rows(struct recording *rec, GError **error)
{
	g_autofree char *json = NULL, *name = NULL;

	rec->rows = (rec->spec.format && rec->spec.format->is_capture ? output_open_private : output_open)(rec->path, error);
	if (!rec->rows)
		return false;
	if (rec->rows->path) {
		json = g_strconcat(rec->path, ".json", NULL);
		rec->provenance = output_open(json, error);
		rec->trace_path = g_strdup_printf("%s.%d.data", rec->path, getpid());
		return rec->provenance;
	}
	if (rec->path) {
		name = g_strdup_printf("pmusamp.%08x.data", g_random_int());
		rec->trace_path = g_build_filename(g_get_tmp_dir(), name, NULL);
	}
	return true;
}

/* What the command prints must not land in the midst of our data. */
static void divert_standard_output(const struct output *output)
{
	struct stat ours, theirs;

	if (!fstat(output->fd, &ours) && !fstat(STDOUT_FILENO, &theirs) && !S_ISCHR(ours.st_mode) &&
	    ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino)
		dup2(STDERR_FILENO, STDOUT_FILENO);
}

/* The files are known to be writable, and are made anew at the end. The numbered ones are always traces. */
static bool suspend_files(struct recording *rec, GError **error)
{
	const struct output *named = rec->rows && !rec->trace_is_kept ? rec->rows : rec->trace;

	if (!named->path)
		return fail(error, ERROR_USAGE,
			    "--keep-last writes numbered files beside its output, and %s is no regular file; name one with -o",
			    named->name);
	rec->keep.prefix = rec->trace_is_kept ? rec->trace_path : rec->path;
	rec->keep.suffix = rec->trace_is_kept ? "" : ".data";
	rec->keep.compress = rec->compress;
	output_suspend(rec->trace);
	if (rec->rows)
		output_suspend(rec->rows);
	if (rec->provenance)
		output_suspend(rec->provenance);
	return true;
}

static bool open_files(struct recording *rec, GError **error)
{
	if (has_row_options(&rec->spec) &&
	    !(export_options_prepare(&rec->spec, rec->request, error) && open_rows(rec, error)))
		return false;
	rec->trace_is_kept = !rec->trace_path;
	if (rec->trace_is_kept)
		rec->trace_path = g_strdup(rec->path ?: TRACE_DEFAULT_PATH);
	/* It holds the kernel's addresses, and what every measured process has mapped. */
	rec->trace = output_open_private(rec->trace_path, error);
	if (!rec->trace)
		return false;
	if (isatty(rec->trace->fd))
		return fail(error, ERROR_USAGE,
			    "a trace is binary, and %s is a terminal; pipe it, or add --format table",
			    rec->trace->name);
	if (rec->path)
		divert_standard_output(rec->rows ?: rec->trace);
	return !rec->request->keep_ns || suspend_files(rec, error);
}

static void say_written(const struct recording *rec, const struct output *output)
{
	struct stat file;

	if (!rec->request->quiet && output->path && !stat(output->path, &file))
		notice("wrote %s (%s)", output->name, format_size(file.st_size).text);
}

/* report ranks by the first event. If that is cycles, the user chose another trigger on purpose. */
static void warn_of_blur(const struct feed *feed)
{
	g_autofree char *advice = NULL;
	struct profile_events events;
	const struct profile_event *first = events.list;
	struct row sum;
	u64 total;

	profile_events_init(&events, feed->info);
	rows_total(feed->info, feed->outcome, true, &sum);
	if (feed->info->passes || !events.count || !feed->outcome->samples || trigger_follows(feed->info, first) ||
	    profile_event_quantity(feed->info, first) == QUANTITY_CYCLES ||
	    !term_read(&first->terms[first->modes], &sum, &total))
		return;
	advice = trigger_advice(feed->info, first, total, feed->outcome->samples, "record");
	notice("%s", advice);
}

/* The passes wait beside the trace, as the temporary directory may be in memory. */
static struct feed *run_passes(struct recording *rec, int *status, GError **error)
{
	g_autofree char *beside = rec->trace->path ? g_path_get_dirname(rec->trace->path) : NULL;

	return passes_record(rec->request, beside ?: g_get_tmp_dir(), status, error);
}

/* A trace that only becomes rows needs names only if they do. */
static bool write_trace(const struct recording *rec, struct feed *feed, struct roots *roots, GError **error)
{
	bool named = roots && (rec->trace_is_kept || export_needs(feed->info, &rec->spec) & EXPORT_SYMBOLS);
	OWNED(feed) *naming = named ? naming_feed_new(feed, roots) : NULL;

	return trace_write(naming ?: feed, rec->trace->fd, rec->trace->name, rec->compress, error) &&
	       output_finish(rec->trace, true, error);
}

/* For a @feed that is in the trace now. Returns the exit status. */
static int conclude(const struct recording *rec, const struct feed *feed, bool *captured)
{
	*captured = true;
	if (!rec->rows) {
		g_autoptr(GArray) warnings = feed_warnings(feed, NULL);

		if (!rec->request->quiet)
			summary_print(stderr, feed->info, feed->outcome, NULL, rec->spec.raw);
		warnings_show(warnings, told_by_capture(!rec->request->quiet), NULL, feed->notices);
		if (!rec->request->quiet)
			warn_of_blur(feed);
	}
	return cli_status(feed->outcome);
}

static int save_all(struct recording *rec, struct feed *feed, struct roots *roots, bool *captured)
{
	struct feed *live = rec->request->passes ? NULL : feed;
	g_autoptr(GError) error = NULL;
	int status;

	if (!output_commit(rec->trace, true, &error))
		return cli_fail_capture(live, error);
	if (write_trace(rec, feed, roots, &error))
		return conclude(rec, feed, captured);
	status = cli_fail_capture(live, error);
	if (rec->trace->path)
		notice("%s is cut short, but can be read as far as it goes", rec->trace->name);
	return status;
}

/* A file that is there stays until the new one is whole. */
static int save_last(struct recording *rec, struct feed *live, struct roots *roots, bool *captured)
{
	OWNED(keeper) *keeper = keeper_new(&rec->keep, live, roots);
	struct feed *last = keeper_run(keeper);
	g_autoptr(GError) error = NULL;

	if (!output_resume(rec->trace, &error) || !write_trace(rec, last, roots, &error))
		return cli_fail(error);
	return conclude(rec, last, captured);
}

static struct feed *start(struct recording *rec, int *status, GError **error)
{
	if (rec->request->keep_ns)
		signals_hold_usr2();
	return rec->request->passes ? run_passes(rec, status, error) : capture_start(rec->request, error);
}

/* Returns the exit status, and sets *@captured if there is a whole trace. */
static int capture(struct recording *rec, bool *captured)
{
	g_autoptr(GError) error = NULL;
	OWNED(signals) *signals = signals_catch(rec->request, &error);
	int status = EXIT_FAILURE;
	OWNED(feed) *feed = signals ? start(rec, &status, &error) : NULL;
	OWNED(roots) *roots = rec->no_names ? NULL : roots_new(rec->request->command);
	struct block block = {};

	if (!feed)
		return error ? cli_fail(error) : status;
	/* A mistyped command must not push the last good file aside. */
	if (!rec->request->passes && capture_command_failed(feed)) {
		while (block.type != BLOCK_END)
			if (!feed->next(feed, &block, &error))
				return cli_fail(error);
		return cli_status(feed->outcome);
	}
	return (rec->request->keep_ns ? save_last : save_all)(rec, feed, roots, captured);
}

static bool convert(struct recording *rec, GError **error)
{
	OWNED(feed) *feed = trace_open(rec->trace_path, &printed_notices, error);
	OWNED(rows) *rows = feed ? rows_new(feed, rec->spec.raw) : NULL;
	struct row sum = {};

	if (!feed || !output_resume(rec->rows, error) || (rec->provenance && !output_resume(rec->provenance, error)))
		return false;
	if (rec->rows->path)
		progress_show(feed);
	if (!export_rows(rows, &rec->spec, rec->rows, &sum, error))
		return false;
	if (rec->provenance && !export_provenance(rows, &rec->spec, rec->provenance, error))
		return false;
	if (!output_finish(rec->rows, true, error) ||
	    (rec->provenance && !output_finish(rec->provenance, true, error)))
		return false;
	if (feed->outcome && !rec->request->quiet)
		summary_print(stderr, feed->info, feed->outcome, &sum, rec->spec.raw);
	rows_show_warnings(rows, told_by_capture(feed->outcome && !rec->request->quiet));
	say_written(rec, rec->rows);
	return true;
}

static int record(struct recording *rec)
{
	g_autoptr(GError) error = NULL;
	bool captured = false;
	int status;

	if (!open_files(rec, &error))
		return cli_fail(error);
	status = capture(rec, &captured);
	if (!captured)
		return status;
	if (rec->rows && !convert(rec, &error) && error->code != ERROR_CLOSED) {
		status = cli_fail(error);
		notice("the capture is kept as %s; 'pmusamp export' makes rows of it", rec->trace->name);
	} else if (rec->trace_is_kept) {
		say_written(rec, rec->trace);
	} else {
		unlink(rec->trace_path);
	}
	return status;
}

int cmd_record(int argc, char **argv)
{
	OWNED(request) *request = request_new();
	struct recording rec = { request, .keep.request = request };
	int status;

	options_parse(&argp, &rec, OPTIONS_ADDRESSES | OPTIONS_ALL | OPTIONS_PASSES, request, argc, argv);
	request->mappings = true;
	rec.spec.metrics = request->metrics_typed;
	status = record(&rec);
	g_clear_pointer(&rec.trace, output_free);
	g_clear_pointer(&rec.rows, output_free);
	g_clear_pointer(&rec.provenance, output_free);
	g_free(rec.trace_path);
	return status;
}
