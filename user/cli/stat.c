// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/launch.h"
#include "capture/passes.h"
#include "capture/perf/entry-costs.h"
#include "capture/target.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "events/triggers.h"
#include "util/output.h"
#include "util/proc.h"
#include "util/units.h"
#include "views/stat/entries.h"
#include "views/stat/metrics.h"
#include "views/stat/passes.h"
#include "views/stat/print.h"
#include "views/stat/sum.h"

#define MAX_RUNS 1000000

enum {
	KEY_PER_THREAD = 0x100,
	KEY_RINGS,
	KEY_INTERVAL_COUNT,
	KEY_PRE,
	KEY_POST,
	KEY_NO_BIG_NUM,
	KEY_JSON_OUTPUT,
	KEY_APPEND,
	KEY_LOG_FD,
	KEY_PER_GROUP,		/* plus an enum topology_level */
};

struct stat_command {
	struct request *request;
	u64 runs;
	u64 most_intervals;	/* or 0 */
	const char *pre;
	const char *post;
	const char *separator;
	const char *path;
	int log_fd;		/* or -1 */
	int division;		/* the key of the option that divides the counts, or 0 */
	unsigned int detail;
	bool rings;
	bool null;
	bool sync;
	bool json;
	bool no_big_num;
	bool append;

	bool defaults;		/* -e did not replace them */
	struct topology *topology;	/* or NULL */
	struct feed *feed;	/* that is being read */
	u64 nr_intervals;	/* printed so far */
	char *subject;
	struct entry_costs entry_costs;
	struct output *output;	/* NULL for standard error */
	struct notices notices;	/* those that wait to be printed as data */
	struct stat_result *mean;	/* of the runs so far */
	bool printed;
};

static const struct argp_option options[] = {
	{ "repeat", 'r', "N", 0, "Run N times, and give the mean and its standard error" },
	{ "interval-print", 'I', "TIME", 0, "Print the counts of each such interval; a bare number is milliseconds" },
	{ "interval-count", KEY_INTERVAL_COUNT, "N", 0, "Stop after N intervals" },
	{ "detailed", 'd', NULL, 0, "Add L1 data and last-level cache events; -dd adds the L1 instruction cache and the TLBs, -ddd prefetches" },
	{ "no-aggr", 'A', NULL, 0, "Give each CPU apart" },
	{ "per-thread", KEY_PER_THREAD, NULL, 0, "Give each thread apart" },
	{ "per-core", KEY_PER_GROUP + LEVEL_CORE, NULL, 0, "Give each core apart" },
	{ "per-die", KEY_PER_GROUP + LEVEL_DIE, NULL, 0, "Give each die apart" },
	{ "per-socket", KEY_PER_GROUP + LEVEL_SOCKET, NULL, 0, "Give each socket apart" },
	{ "per-node", KEY_PER_GROUP + LEVEL_NODE, NULL, 0, "Give each NUMA node apart" },
	{ "null", 'n', NULL, 0, "Count no events, and give the times alone" },
	{ "pre", KEY_PRE, "COMMAND", 0, "Have the shell run this before each run" },
	{ "post", KEY_POST, "COMMAND", 0, "Have the shell run this after each run" },
	{ "sync", 'S', NULL, 0, "Write the page cache to disk before each run" },
	{ "big-num", 'B', NULL, 0, "Put commas in the table's counts, as is the default" },
	{ "no-big-num", KEY_NO_BIG_NUM, NULL, 0, "Put no commas in the table's counts" },
	{ "rings", KEY_RINGS, NULL, 0, "Count entries into the kernel, and the mean length of one" },
	{ "field-separator", 'x', "SEP", 0, "Print perf stat's fields, with SEP between them" },
	{ "json", 'j', NULL, 0, "Print JSON" },
	{ "json-output", KEY_JSON_OUTPUT, NULL, OPTION_HIDDEN },
	{ "output", 'o', "FILE", 0, "Write to FILE, not to standard error; - is standard output" },
	{ "append", KEY_APPEND, NULL, 0, "Add to that file, and do not replace it" },
	{ "log-fd", KEY_LOG_FD, "FD", 0, "Write to this open descriptor, not to standard error" },
	{},
};

static bool names_events(const struct request *request)
{
	for_each_event(event, request->events)
		if (event->named)
			return true;
	return false;
}

static const char *find_conflict(const struct stat_command *stat)
{
	const struct request *request = stat->request;

	if (stat->json && stat->separator)
		return "-x and --json are two formats; give one";
	if (stat->path && stat->log_fd >= 0)
		return "-o and --log-fd are two places to write to; give one";
	if (stat->most_intervals && !request->interval_ns)
		return "--interval-count needs intervals; add -I";
	if (stat->null && (stat->detail || stat->rings || request->metrics.count || request->passes || request->regions ||
			   request->interval_ns || stat->division || names_events(request)))
		return "--null gives only the times of whole runs; drop it, or the options that choose and divide counts";
	if (request->regions && request->interval_ns)
		return "--regions gives whole calls, and -I parts of a run; use 'pmusamp record --regions' with --bin and --by region";
	if (request->regions && request->by_cpu)
		return "a region's call may move between CPUs; drop --regions, or the option that divides by CPU";
	if (stat->runs > 1 && request->interval_ns)
		return "-r averages whole runs, and -I prints parts of one; give one";
	if (stat->runs > 1 && request->by_thread)
		return "-r cannot match up the threads of different runs; drop it or --per-thread";
	if (stat->runs > 1 && !request->command && !request->timeout_ns)
		return "-r needs runs that end; give a command or --timeout";
	return NULL;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct stat_command *stat = state->input;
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
	case 'd':
		stat->detail++;
		break;
	case KEY_INTERVAL_COUNT:
		option = "--interval-count";
		parse_count(arg, &stat->most_intervals, &error);
		break;
	case 'A':
	case KEY_PER_THREAD:
	case KEY_PER_GROUP ... KEY_PER_GROUP + LEVEL_NODE:
		if (stat->division && stat->division != key)
			fail(&error, ERROR_USAGE, "-A, --per-thread, --per-core and the like are ways to divide; give one");
		stat->division = key;
		stat->request->by_thread = key == KEY_PER_THREAD;
		stat->request->by_cpu = key != KEY_PER_THREAD;
		break;
	case 'n':
		stat->null = true;
		break;
	case KEY_PRE:
		stat->pre = arg;
		break;
	case KEY_POST:
		stat->post = arg;
		break;
	case 'S':
		stat->sync = true;
		break;
	case 'B':
	case KEY_NO_BIG_NUM:
		stat->no_big_num = key == KEY_NO_BIG_NUM;
		break;
	case KEY_APPEND:
		stat->append = true;
		break;
	case KEY_LOG_FD:
		option = "--log-fd";
		proc_inherited_fd(arg, O_WRONLY, &stat->log_fd, &error);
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
	case KEY_JSON_OUTPUT:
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
	"events that do not fit take turns, and their totals are scaled; --passes counts them exactly.\n\n"
	"Examples:\n"
	"  pmusamp stat -r 5 gzip -k big.tar\n"
	"  pmusamp stat -e cycles:u,cycles:k -p 412,977 sleep 5\n"
	"  pmusamp stat -M topdown ./app\n"
	"  pmusamp stat -I 1000 -x, -e r03c,r2d4 -- ./app\n"
	"  sudo pmusamp stat --rings ./app",
};

static bool complete_request(struct stat_command *stat, GError **error)
{
	struct request *request = stat->request;
	bool counted = false;

	request->count_only = true;
	request->multiplex = !request->regions;
	request->skip_unsupported = true;
	request->live = request->interval_ns;
	/* Where a program reads the counts from standard error, nothing else may be there. */
	if ((stat->json || stat->separator) && !stat->output && !isatty(STDERR_FILENO)) {
		request->notices = &stat->notices;
		request->quiet |= !stat->json;
	}
	if (stat->null)
		g_array_set_size(request->events, 0);
	if (stat->division >= KEY_PER_GROUP) {
		stat->topology = topology_new(stat->division - KEY_PER_GROUP, request->cpus, error);
		if (!stat->topology)
			return false;
	}
	if (stat->detail && !request_add_details(request, stat->detail, error))
		return false;
	if (stat->rings) {
		if (!request_count_entries(request, error))
			return false;
		stat->entry_costs = entry_costs_measure();
	}
	for_each_event(event, request->events) {
		/* As in perf stat, a period means nothing here. */
		event->period = 0;
		stat->defaults |= !event->named;
		counted |= event->kind != EVENT_TOOL;
	}
	/* There is then no choice of source to explain. */
	if (!counted && request->source == SOURCE_AUTO)
		request->source = SOURCE_PERF;
	return request_add_metric_events(request, error);
}

static char *describe_subject(const struct request *request)
{
	g_autofree char *command = request->command ? g_strjoinv(" ", request->command) : NULL;
	g_autofree char *cpus = format_cpus(request->cpus);
	g_autofree char *pids = format_cpus(request->pids), *tids = format_cpus(request->tids);

	if (request_measures_command(request))
		return g_strdup_printf("'%s'", command);
	if (request->cgroup)
		return g_strconcat("cgroup ", request->cgroup, *cpus ? " on CPU " : "", cpus, NULL);
	if (request->whole_cpus)
		return *cpus ? g_strconcat("CPU ", cpus, NULL) : g_strdup("all CPUs");
	return g_strconcat(*pids ? "process " : "", pids, *pids && *tids ? " and " : "",
			   *tids ? "thread " : "", tids, NULL);
}

static bool print(struct stat_command *stat, struct stat_result *result, GError **error)
{
	g_autoptr(GString) text = g_string_new(NULL);
	bool first = !stat->printed;

	result->no_big_num = stat->no_big_num;
	if (stat->rings)
		for_each_part(part, result)
			stat_add_entry_means(part);
	for_each_part(part, result)
		stat_add_metrics(part, &stat->request->metrics, part->self ? NAN : stat_elapsed(result, part)->value);
	if (stat->json)
		stat_print_json(text, result, stat->subject, stat->notices.kept.head);
	else if (stat->separator)
		stat_print_separated(text, result, stat->separator, stat->notices.kept.head);
	else
		stat_print_table(text, result, first ? stat->subject : NULL);
	notices_move(&stat->notices, NULL);
	stat->printed = true;
	if (!stat->output)
		return write_parts(STDERR_FILENO, "standard error", &(struct iovec){ text->str, text->len },
				   1, error);
	return (!first || output_commit(stat->output, false, error)) &&
	       output_write(stat->output, text->str, text->len, error);
}

static void complete(const struct stat_command *stat, struct stat_result *result)
{
	stat_fill_times(result, !stat->request->delay_ns);
	for_each_part(part, result) {
		if (stat->rings)
			stat_sum_entries(part, &stat->entry_costs);
		stat_complete(part, stat->defaults);
	}
}

static bool has_all_intervals(const struct stat_command *stat)
{
	return stat->most_intervals && stat->nr_intervals == stat->most_intervals;
}

static bool print_interval(struct stat_result *interval, void *data, GError **error)
{
	struct stat_command *stat = data;

	if (has_all_intervals(stat))
		return true;
	if (++stat->nr_intervals == stat->most_intervals)
		capture_stop(stat->feed);
	complete(stat, interval);
	return print(stat, interval, error);
}

static struct stat_count cpu_time(struct timeval time)
{
	return stat_count_of("time", UNIT_NS, time.tv_sec * 1e9L + time.tv_usec * 1e3L);
}

/* Reads a capture to its end, and keeps the first exit status that is not 0. NULL if there are no counts. */
static struct stat_result *count(struct stat_command *stat, struct feed *feed, int *status, GError **error)
{
	const struct request *request = stat->request;
	OWNED(stat_result) *result = NULL;

	stat->feed = feed;
	result = stat_sum(feed, request, stat->topology, print_interval, stat, error);
	/* The command may run on for long, and the error is not to wait for that. */
	if (!result) {
		*status = cli_fail_capture(feed, *error);
		g_clear_error(error);
		return NULL;
	}
	/* These would hold the time for which counting was disabled. */
	if (!request->interval_ns && !request->ctlfd && request_measures_command(request)) {
		result->user = cpu_time(capture_command_usage(feed)->ru_utime);
		result->system = cpu_time(capture_command_usage(feed)->ru_stime);
	}
	*status = feed->outcome->failure ? EXIT_FAILURE : *status ?: feed->outcome->exit_status;
	return capture_command_failed(feed) ? NULL : g_steal_pointer(&result);
}

/* It is launched as the command is, and so has the signals as we found them. */
static bool run_hook(const struct request *request, const char *option, const char *line, GError **error)
{
	const struct request shell = {
		.notices = request->notices,
		.interrupt = request->interrupt,
		.command = (char *[]){ "/bin/sh", "-c", (char *)line, NULL },
	};
	struct launch *launch = line ? launch_new(&shell, error) : NULL;
	int status;

	if (!launch)
		return !line;
	launch_release(launch);
	status = launch_reap(launch);
	launch_free(launch);
	return !status || fail(error, ERROR_FAILED, "the command of %s failed, with status %d", option, status);
}

static bool before_run(const struct stat_command *stat, GError **error)
{
	if (!run_hook(stat->request, "--pre", stat->pre, error))
		return false;
	if (stat->sync)
		sync();
	return true;
}

/* Call it once the feed is freed, or the shell would inherit the drainer's priority and CPUs. */
static bool after_run(const struct stat_command *stat, GError **error)
{
	return run_hook(stat->request, "--post", stat->post, error);
}

/* One run of the command. It is *@whole unless it was cut short. */
static struct stat_result *run_once(struct stat_command *stat, bool *whole, int *status, GError **error)
{
	OWNED(feed) *feed = before_run(stat, error) ? capture_start(stat->request, error) : NULL;
	struct stat_result *result = feed ? count(stat, feed, status, error) : NULL;

	if (!result)
		return NULL;
	*whole = !feed->outcome->failure && !capture_interrupted(feed);
	/* The runs to come are to count as this one does. */
	stat->request->source = strcmp(feed->info->source, "module") ? SOURCE_PERF : SOURCE_MODULE;
	g_clear_pointer(&feed, feed_free);
	after_run(stat, error);
	return result;
}

/* Adds a pass to @results. One that fails is left out, unless it is the first. */
static bool run_pass(struct stat_command *stat, struct passes *passes, GPtrArray *results, int *status,
		     GError **error)
{
	unsigned int index = results->len;
	OWNED(feed) *feed = before_run(stat, error) ? passes_start(passes, index, error) : NULL;
	OWNED(stat_result) *result = feed ? count(stat, feed, status, error) : NULL;
	bool whole = result && passes_check(passes, index, feed, error);

	if (feed && !result && index)
		fail(error, ERROR_FAILED, "it gave no counts");
	if (whole || (result && !index))
		g_ptr_array_add(results, g_steal_pointer(&result));
	g_clear_pointer(&feed, feed_free);
	if (!whole || after_run(stat, error))
		return whole;
	*status = *status ?: EXIT_FAILURE;
	return false;
}

/* As run_once(), with one run for each pass. */
static struct stat_result *run_passes(struct stat_command *stat, struct passes *passes, bool *whole,
				      int *status, GError **error)
{
	g_autoptr(GPtrArray) results = g_ptr_array_new_with_free_func((GDestroyNotify)stat_result_free);
	struct notices *notices = stat->request->notices;
	g_autoptr(GError) cause = NULL;
	g_autofree char *why = NULL;
	unsigned int done = 0;

	while (done < passes->count && run_pass(stat, passes, results, status, &cause))
		done++;
	*whole = done == passes->count;
	if (!results->len) {
		if (cause)
			g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	if (!*whole && passes->count > 1)
		*status = *status ?: EXIT_FAILURE;
	if (cause && stat->mean)
		why = g_strdup_printf("pass %u of run %u failed, so the mean is of the runs before it: %s", done + 1,
				      stat->mean->runs + 1, cause->message);
	else if (cause)
		why = passes_explain_end(passes, done, cause);
	if (why)
		notices_add(notices, "%s", why);
	return stat_join(passes->info, results, read_setting_number(PID_MAX_PATH), notices);
}

static int run(struct stat_command *stat, GError **error)
{
	struct request *request = stat->request;
	OWNED(signals) *signals = signals_catch(request, error);
	OWNED(passes) *passes = signals && request->passes ? passes_new(request, error) : NULL;
	int status = EXIT_SUCCESS;
	bool whole = !*error;

	for (u64 i = 0; whole && !*error && i < stat->runs; i++) {
		OWNED(stat_result) *result = passes ? run_passes(stat, passes, &whole, &status, error) :
						      run_once(stat, &whole, &status, error);

		if (!result)
			break;
		complete(stat, result);
		/* A run that was cut short would spoil the mean of whole ones. */
		if (!stat->mean)
			stat->mean = g_steal_pointer(&result);
		else if (whole)
			stat_add_run(stat->mean, result);
		/* What there is to say of the source has been said. */
		request->quiet = true;
	}
	if (stat->mean && passes)
		stat_warn_of_passes(stat->mean, request->notices);
	return status;
}

static struct output *open_output(const struct stat_command *stat, GError **error)
{
	if (stat->log_fd >= 0)
		return stat->log_fd == STDERR_FILENO ? NULL : output_open_fd(stat->log_fd, error);
	if (!stat->path)
		return NULL;
	return stat->append ? output_open_append(stat->path, error) : output_open(stat->path, error);
}

int cmd_stat(int argc, char **argv)
{
	OWNED(request) *request = request_new();
	struct stat_command stat = { .request = request, .runs = 1, .log_fd = -1 };
	g_autoptr(GError) error = NULL;
	int status = EXIT_FAILURE;

	request_add_stat_defaults(request);
	options_parse(&argp, &stat, (OPTIONS_ALL | OPTIONS_PASSES) & ~(OPTIONS_TRIGGERS | OPTIONS_CALLCHAINS),
		      request, argc, argv);
	stat.subject = describe_subject(request);
	stat.output = open_output(&stat, &error);
	if (!error && complete_request(&stat, &error))
		status = run(&stat, &error);
	/* The runs before a failed one still stand. */
	if (stat.mean && (has_all_intervals(&stat) || print(&stat, stat.mean, error ? NULL : &error)) && stat.output)
		output_finish(stat.output, false, error ? NULL : &error);
	notices_move(&stat.notices, &printed_notices);

	g_clear_pointer(&stat.output, output_free);
	g_clear_pointer(&stat.mean, stat_result_free);
	g_clear_pointer(&stat.topology, topology_free);
	g_free(stat.subject);
	return error ? cli_fail(error) : status;
}
