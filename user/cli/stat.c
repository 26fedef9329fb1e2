// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/stat/entries.h"
#include "capture/target.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "events/triggers.h"
#include "util/output.h"
#include "util/units.h"
#include "views/stat/layout.h"
#include "views/stat/tally.h"

#define MAX_RUNS 1000000

enum { KEY_PER_THREAD = 0x100, KEY_RINGS };

struct stat_command {
	struct request *request;
	enum stat_by by;
	u64 runs;
	bool rings;
	bool json;
	const char *separator;
	const char *path;

	bool defaults;		/* -e did not replace them */
	char *subject;
	struct entries *entries;
	struct output *output;	/* NULL for standard error */
	struct readout *mean;	/* of the runs so far */
	struct readout *latest;
	bool printed;
};

static const struct argp_option options[] = {
	{ "repeat", 'r', "N", 0, "Run N times, and give the mean and its standard error" },
	{ "interval-print", 'I', "TIME", 0, "Print the counts of each such interval; a bare number is milliseconds" },
	{ "no-aggr", 'A', NULL, 0, "Give each CPU apart" },
	{ "per-thread", KEY_PER_THREAD, NULL, 0, "Give each thread apart" },
	{ "rings", KEY_RINGS, NULL, 0, "Count entries into the kernel, and the mean length of one" },
	{ "field-separator", 'x', "SEP", 0, "Print perf stat's fields, with SEP between them" },
	{ "json", 'j', NULL, 0, "Print JSON" },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard error; - is standard output" },
	{},
};

static const char *find_conflict(const struct stat_command *stat)
{
	const struct request *request = stat->request;

	if (stat->json && stat->separator)
		return "-x and --json are two formats; give one";
	if (stat->runs > 1 && request->interval_ns)
		return "-r averages whole runs, and -I prints parts of one; give one";
	if (stat->runs > 1 && stat->by == STAT_BY_THREAD)
		return "-r cannot match up the threads of different runs; drop it or --per-thread";
	if (stat->runs > 1 && !request->command && !request->timeout_ns)
		return "-r needs runs that end; give a command or --timeout";
	if (stat->rings && stat->by != STAT_BY_ALL && !(stat->by == STAT_BY_CPU && request->whole_cpus))
		return "--rings can divide only whole CPUs; drop -A or --per-thread, or use -a -A";
	return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct stat_command *stat = state->input;
	enum stat_by by = key == 'A' ? STAT_BY_CPU : STAT_BY_THREAD;
	g_autoptr(GError) error = NULL;
	const char *option = NULL;

	switch (key) {
	case 'r':
		option = "-r";
		if (parse_count(arg, &stat->runs, &error) && (!stat->runs || stat->runs > MAX_RUNS))
			fail(&error, ERROR_USAGE, "'%s' is not a number of runs from 1 to %d", arg, MAX_RUNS);
		break;
	case 'I':
		option = "-I";
		if (parse_interval(arg, &stat->request->interval_ns, &error) &&
		    stat->request->interval_ns < NSEC_PER_MSEC)
			fail(&error, ERROR_USAGE, "'%s' is under 1 ms; use 'pmusamp record' for that", arg);
		break;
	case 'A':
	case KEY_PER_THREAD:
		if (stat->by != STAT_BY_ALL && stat->by != by)
			fail(&error, ERROR_USAGE, "-A and --per-thread are two ways to divide; give one");
		stat->by = by;
		break;
	case KEY_RINGS:
		stat->rings = true;
		break;
	case 'x':
		if (!*arg)
			fail(&error, ERROR_USAGE, "-x: '' cannot part fields; give a comma, or \\t for a tab");
		stat->separator = strcmp(arg, "\\t") ? arg : "\t";
		break;
	case 'j':
		stat->json = true;
		break;
	case 'o':
		stat->path = arg;
		break;
	case ARGP_KEY_END:
		if (find_conflict(stat))
			fail(&error, ERROR_USAGE, "%s", find_conflict(stat));
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	options_check(state, option, error);
	return 0;
}

static const struct argp argp = {
	options, parse_option, "[[--] COMMAND [ARG...]]",
	"Count events, and give their totals with user and kernel side by side.\v"
	"The default events are task-clock, context-switches, cpu-migrations, page-faults, cycles, "
	"instructions, branches and branch-misses, or as many of them as fit the counters. Named "
	"events that do not fit take turns, and their totals are scaled.\n\n"
	"Examples:\n"
	"  pmusamp stat -r 5 gzip -k big.tar\n"
	"  pmusamp stat -e cycles:u,cycles:k -p 412,977 sleep 5\n"
	"  pmusamp stat -I 1000 -x, -e r03c,r2d4 -- ./app\n"
	"  sudo pmusamp stat --rings ./app",
};

/* Settles the events. The parser could not know that --rings has defaults of its own. */
static bool choose_events(struct stat_command *stat, GError **error)
{
	struct request *request = stat->request;
	g_autoptr(GArray) parsed = request->events;

	request->events = events_new();
	if (stat->rings && !request_add_defaults(request, RINGS_EVENTS, error))
		return false;
	stat->defaults = stat->rings;
	for_each_event(event, parsed) {
		/* As in perf stat, a period means nothing here. */
		event->period = 0;
		stat->defaults |= !event->named;
		if ((event->named || !stat->rings) && !events_add(request->events, event, error))
			return false;
	}
	if (stat->rings)
		stat->entries = entries_new(request, error);
	return !stat->rings || stat->entries;
}

static char *describe_subject(const struct request *request)
{
	g_autofree char *command = request->command ? g_strjoinv(" ", request->command) : NULL;
	g_autofree char *cpus = format_cpus(request->cpus);
	g_autofree char *pids = format_cpus(request->pids), *tids = format_cpus(request->tids);

	if (request_measures_command(request))
		return g_strdup_printf("'%s'", command);
	if (request->whole_cpus)
		return *cpus ? g_strconcat("CPU ", cpus, NULL) : g_strdup("all CPUs");
	return g_strconcat(*pids ? "process " : "", pids, *pids && *tids ? " and " : "",
			   *tids ? "thread " : "", tids, NULL);
}

static bool print(struct stat_command *stat, struct readout *readout, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);

	for (unsigned int i = 0; stat->entries && i < readout->sheets->len; i++)
		entries_add_means(readout->sheets->pdata[i]);
	if (stat->json)
		layout_json(text, readout, stat->subject);
	else if (stat->separator)
		layout_separated(text, readout, stat->separator);
	else
		layout_table(text, readout, stat->printed ? NULL : stat->subject);
	if (!stat->output) {
		stat->printed = true;
		return write_parts(STDERR_FILENO, "standard error", &(struct iovec){ text->str, text->len },
				   1, error);
	}
	if (!stat->printed && !output_commit(stat->output, false, error))
		return false;
	stat->printed = true;
	return output_write(stat->output, text->str, text->len, error);
}

/* The latest is held back: it is dropped if the command turns out not to have run. */
static bool take_readout(struct readout *readout, bool last, void *data, GError **error)
{
	struct stat_command *stat = data;

	g_clear_pointer(&stat->latest, readout_free);
	stat->latest = readout;
	for (unsigned int i = 0; i < readout->sheets->len; i++) {
		if (stat->entries)
			entries_fold(stat->entries, readout->sheets->pdata[i]);
		sheet_complete(readout->sheets->pdata[i], stat->defaults);
	}
	return last || print(stat, readout, error);
}

/* Gives the exit status of the first run that failed. */
static int run(struct stat_command *stat, GError **error)
{
	OWNED(signals) *signals = signals_catch(stat->request, error);
	OWNED(counting) *counting = counting_new(stat->request, stat->by);
	int status = EXIT_SUCCESS;
	bool stop = false;

	if (!signals)
		return EXIT_FAILURE;
	for (u64 i = 0; i < stat->runs && !stop; i++) {
		const struct outcome *outcome;

		if (!counting_start(counting, error) || !tally_capture(counting, take_readout, stat, error))
			return EXIT_FAILURE;
		outcome = counting->feed->outcome;
		stop = outcome->failure || capture_interrupted(counting->feed);
		status = status && !outcome->failure ? status : cli_status(outcome);
		if (capture_command_failed(counting->feed))
			break;
		/* A run that was cut short would spoil the mean of whole ones. */
		if (!stat->mean)
			stat->mean = g_steal_pointer(&stat->latest);
		else if (!stop)
			readout_add_run(stat->mean, stat->latest);
	}
	return status;
}

int cmd_stat(int argc, char **argv)
{
	OWNED(request) *request = request_new();
	struct stat_command stat = { .request = request, .runs = 1 };
	g_autoptr(GError) error = NULL;
	int status = EXIT_FAILURE;

	request_add_defaults(request, SOFTWARE_EVENTS "," STAT_EVENTS, NULL);
	options_parse(&argp, &stat, OPTIONS_ALL & ~(OPTIONS_TRIGGERS | OPTIONS_CALLCHAINS), request,
		      argc, argv);
	request->count_only = true;
	request->by_cpu = stat.by == STAT_BY_CPU;
	request->by_thread = stat.by == STAT_BY_THREAD;
	request->live = request->interval_ns;
	stat.subject = describe_subject(request);
	if (stat.path)
		stat.output = output_open(stat.path, &error);
	if (!error && choose_events(&stat, &error))
		status = run(&stat, &error);
	/* The runs before a failed one still stand. */
	if (stat.mean && print(&stat, stat.mean, error ? NULL : &error) && stat.output)
		output_finish(stat.output, false, error ? NULL : &error);

	g_clear_pointer(&stat.output, output_free);
	g_clear_pointer(&stat.entries, entries_free);
	g_clear_pointer(&stat.mean, readout_free);
	g_clear_pointer(&stat.latest, readout_free);
	g_free(stat.subject);
	return error ? cli_fail(error) : status;
}
