// SPDX-License-Identifier: GPL-2.0
#include "cli/options.h"

#include <stdlib.h>

#include "capture/ctlfd.h"
#include "capture/perf/probe.h"
#include "cli/arguments.h"
#include "cli/cli.h"
#include "events/passes.h"
#include "events/triggers.h"
#include "util/units.h"

/* Clear of the keys that commands choose for their own long options. */
enum {
	KEY_TIMEOUT = 0x4000,
	KEY_CONTROL,
	KEY_DRY_RUN,
	KEY_EVERY,
	KEY_NO_SWITCH_ROWS,
	KEY_PASSES,
	KEY_REGIONS,
	KEY_ONLY_REGIONS,
	KEY_CALL_GRAPH,
	KEY_SOURCE,
	KEY_KEEP_WATCHDOG,
	KEY_FORCE,
	KEY_RING_KB,
	KEY_MAX_OVERHEAD,
};

enum { GROUP_TARGETS = 10, GROUP_EVENTS, GROUP_SOURCE };

static const struct shared_option {
	unsigned int sets;
	struct argp_option option;
} shared_options[] = {
	{ OPTIONS_CPUS | OPTIONS_TASKS | OPTIONS_TIMES,
	  { .doc = "What to measure:", .group = GROUP_TARGETS } },
	{ OPTIONS_CPUS, { "all-cpus", 'a', NULL, 0, "Everything, on every CPU" } },
	{ OPTIONS_CPUS, { "cpu", 'C', "CPUS", 0, "Everything on these CPUs, such as 0-3,8" } },
	{ OPTIONS_TASKS,
	  { "cgroup", 'G', "CGROUP", 0, "Whatever runs in this cgroup or below it, whenever it joins" } },
	{ OPTIONS_TASKS, { "pid", 'p', "PIDS", 0, "These running processes" } },
	{ OPTIONS_TASKS, { "tid", 't', "TIDS", 0, "These running threads" } },
	{ OPTIONS_TASKS,
	  { "no-inherit", 'i', NULL, 0, "Leave out new threads and children" } },
	{ OPTIONS_TASKS,
	  { "regions", KEY_REGIONS, NULL, 0, "Tell apart the regions that the program marks with pmusamp_begin and pmusamp_end" } },
	{ OPTIONS_CALLCHAINS, { "only-regions", KEY_ONLY_REGIONS, NULL, 0, "The same, with no rows outside any region" } },
	{ OPTIONS_TIMES, { "delay", 'D', "TIME", 0, "Start counting this much later; with -1, when --control says so" } },
	{ OPTIONS_TIMES, { "timeout", KEY_TIMEOUT, "TIME", 0, "Stop after this long, such as 5s" } },
	{ OPTIONS_PASSES,
	  { "control", KEY_CONTROL, "CHANNEL", 0,
	    "Take enable, disable, ping and stop from fifo:CTL[,ACK] or fd:CTL[,ACK], as perf does" } },

	{ OPTIONS_EVENTS | OPTIONS_TRIGGERS | OPTIONS_CALLCHAINS,
	  { .doc = "What to count:", .group = GROUP_EVENTS } },
	{ OPTIONS_EVENTS,
	  { "event", 'e', "LIST", 0, "Events, in perf's spelling; +LIST adds to the default ones" } },
	{ OPTIONS_METRICS,
	  { "metrics", 'M', "METRICS", 0,
	    "Add these and their events: ipc, mpki, topdown, NAME=FORMULA; see 'pmusamp list --metrics'" } },
	{ OPTIONS_PASSES,
	  { "passes", KEY_PASSES, NULL, 0,
	    "Run the command as often as it takes to count every event, and join the runs on their user instructions" } },
	{ OPTIONS_TRIGGERS,
	  { "count", 'c', "N[,N...]", 0,
	    "Sample every N cycles, or every N of the first event of -e; a list gives each event its own period" } },
	{ OPTIONS_TRIGGERS, { "every", KEY_EVERY, "EVENT=N", 0, "Sample every N of this event" } },
	{ OPTIONS_TRIGGERS,
	  { "interval", 'I', "TIME", 0, "Sample by timer: 10us, 1ms, 1s; a bare number is milliseconds" } },
	{ OPTIONS_TRIGGERS, { "freq", 'F', "HZ", 0, "Sample by timer, this many times a second" } },
	{ OPTIONS_TRIGGERS,
	  { "no-switch-rows", KEY_NO_SWITCH_ROWS, NULL, 0,
	    "End no row at a context switch: cheaper, but rows may mix threads; takes the perf source" } },
	{ OPTIONS_CALLCHAINS, { "callers", 'g', NULL, 0, "Record each sample's callers" } },
	{ OPTIONS_CALLCHAINS,
	  { "call-graph", KEY_CALL_GRAPH, "METHOD", 0, "The same as -g; the one METHOD is fp, for frame pointers" } },
	{ OPTIONS_ADDRESSES,
	  { "data", 'd', NULL, 0,
	    "Sample loads and stores, or else page faults, with their addresses; takes the perf source" } },

	{ OPTIONS_SOURCE, { .doc = "How to count:", .group = GROUP_SOURCE } },
	{ OPTIONS_SOURCE, { "source", KEY_SOURCE, "SOURCE", 0, "auto (the default), module, perf or pebs" } },
	{ OPTIONS_SOURCE,
	  { "keep-watchdog", KEY_KEEP_WATCHDOG, NULL, 0,
	    "Leave the NMI watchdog running; takes the perf source" } },
	{ OPTIONS_SOURCE, { "force", KEY_FORCE, NULL, 0, "Take counters that firmware holds" } },
	{ OPTIONS_SOURCE,
	  { "ring-kb", KEY_RING_KB, "SIZE", 0, "Each CPU's ring: a power of two, such as 512 or 4M" } },
	{ OPTIONS_SOURCE,
	  { "max-overhead", KEY_MAX_OVERHEAD, "PERCENT", 0,
	    "Lengthen the period when sampling takes more of a CPU than this" } },
	{ OPTIONS_SOURCE, { "quiet", 'q', NULL, 0, "Say nothing but errors" } },
	{ OPTIONS_SOURCE, { "dry-run", KEY_DRY_RUN, NULL, 0, "Check the options, and exit" } },
};

struct options {
	struct request *request;
	unsigned int sets;
	void *input;			/* the command's */
	GArray *events;			/* of -e, until the default's fate is known */
	bool replace;			/* some -e had no plus */
	const char *metrics;
	const char *control;
	bool keep_watchdog;
	bool dry_run;
	struct trigger_options triggers;
};

void options_check(const struct argp_state *state, const char *option, const GError *error)
{
	if (error)
		argp_failure(state, error->code == ERROR_UNAVAILABLE ? EXIT_FAILURE : EXIT_USAGE, 0,
			     "%s%s%s", option ?: "", option ? ": " : "", error->message);
}

void options_add_to_list(const char **list, const char *more)
{
	g_autofree char *all = *list ? g_strconcat(*list, ",", more, NULL) : NULL;

	*list = all ? g_intern_string(all) : more;
}

static bool parse_call_graph(const char *text, GError **error)
{
	g_autofree char *method = g_strstrip(g_strdup(text));

	return !g_ascii_strcasecmp(method, "fp") ||
	       fail(error, ERROR_USAGE,
		    "the only method is fp, for frame pointers; for '%s', use 'perf record --call-graph'", method);
}

static bool parse_source(const char *text, enum source_choice *source, GError **error)
{
	static const char *const names[] = {
		[SOURCE_AUTO] = "auto", [SOURCE_MODULE] = "module", [SOURCE_PERF] = "perf",
		[SOURCE_PEBS] = "pebs",
	};
	g_autofree char *name = g_strstrip(g_strdup(text));

	for (*source = 0; *source < G_N_ELEMENTS(names); ++*source)
		if (!g_ascii_strcasecmp(name, names[*source]))
			return true;
	return fail(error, ERROR_USAGE, "'%s' is not a source; choose auto, module, perf or pebs", text);
}

static bool parse_ring(const char *text, u32 *ring_kb, GError **error)
{
	u64 bytes;

	if (!parse_size(text, 1024, &bytes, error))
		return false;
	if (bytes & (bytes - 1) || bytes / 1024 < PMUSAMP_MIN_RING_KB ||
	    bytes / 1024 > PMUSAMP_MAX_RING_KB)
		return fail(error, ERROR_USAGE, "'%s' is not a power of two from %d to %d kilobytes",
			    text, PMUSAMP_MIN_RING_KB, PMUSAMP_MAX_RING_KB);
	*ring_kb = bytes / 1024;
	return true;
}

static bool parse_overhead(const char *text, u32 *percent, GError **error)
{
	g_autofree char *number = g_strstrip(g_strdup(text));
	u64 value;

	if (g_str_has_suffix(number, "%"))
		number[strlen(number) - 1] = '\0';
	if (!parse_count(number, &value, NULL) || !value || value > PMUSAMP_MAX_OVERHEAD)
		return fail(error, ERROR_USAGE, "'%s' is not a whole percentage from 1 to %d", text,
			    PMUSAMP_MAX_OVERHEAD);
	*percent = value;
	return true;
}

static bool parse_time(const char *text, u64 least, u64 *ns, GError **error)
{
	if (!parse_duration(text, ns, error))
		return false;
	/* It is added to the clock, which is signed. */
	if (*ns > INT64_MAX / 2)
		return fail(error, ERROR_USAGE, "'%s' is too large", text);
	return *ns >= least || fail(error, ERROR_USAGE, "'%s' leaves no time to count in", text);
}

static bool parse_delay(const char *text, u64 *ns, GError **error)
{
	g_autofree char *word = g_strstrip(g_strdup(text));

	*ns = DELAY_UNTIL_ENABLED;
	if (g_regex_match_simple("^\\d+-\\d+", word, 0, 0))
		return fail(error, ERROR_USAGE, "'%s' is a range; give its start to -D and its length to --timeout", text);
	return !strcmp(word, "-1") || parse_time(text, 0, ns, error);
}

static bool parse_targets(const char *text, GArray *ids, GError **error)
{
	return parse_ids(text, 1, ids, error) &&
	       (ids->len <= PMUSAMP_MAX_TARGETS ||
		fail(error, ERROR_USAGE, "%u ids are more than the %d allowed; use -a", ids->len,
		     PMUSAMP_MAX_TARGETS));
}

static bool parse_events(struct options *options, const char *list, GError **error)
{
	list += strspn(list, " \t");
	options->replace |= *list != '+';
	return events_parse(options->events, list + (*list == '+'), error);
}

/* False if @key is not one of ours. */
static bool take_option(struct options *options, int key, const char *arg, GError **error)
{
	struct request *request = options->request;

	switch (key) {
	case 'a':
		request->whole_cpus = true;
		break;
	case 'C':
		parse_cpus(arg, request->cpus, error);
		break;
	case 'G':
		options_add_to_list(&request->cgroup, arg);
		break;
	case 'p':
	case 't':
		parse_targets(arg, key == 'p' ? request->pids : request->tids, error);
		break;
	case 'i':
		request->no_inherit = true;
		break;
	case KEY_REGIONS:
	case KEY_ONLY_REGIONS:
		request->regions = true;
		request->only_regions |= key == KEY_ONLY_REGIONS;
		break;
	case 'D':
		parse_delay(arg, &request->delay_ns, error);
		break;
	case KEY_CONTROL:
		options->control = arg;
		break;
	case KEY_DRY_RUN:
		options->dry_run = true;
		break;
	case KEY_TIMEOUT:
		parse_time(arg, 1, &request->timeout_ns, error);
		break;
	case 'e':
		parse_events(options, arg, error);
		break;
	case 'M':
		options_add_to_list(&options->metrics, arg);
		break;
	case 'c':
		options->triggers.periods = arg;
		break;
	case KEY_EVERY:
		g_ptr_array_add(options->triggers.every, (char *)arg);
		break;
	case 'I':
		options->triggers.interval = arg;
		break;
	case 'F':
		options->triggers.frequency = arg;
		break;
	case KEY_NO_SWITCH_ROWS:
		request->no_switch_rows = true;
		break;
	case KEY_PASSES:
		request->passes = true;
		break;
	case 'g':
		request->callchains = true;
		break;
	case KEY_CALL_GRAPH:
		request->callchains = parse_call_graph(arg, error);
		break;
	case 'd':
		request->addresses = true;
		break;
	case KEY_SOURCE:
		parse_source(arg, &request->source, error);
		break;
	case KEY_KEEP_WATCHDOG:
		options->keep_watchdog = true;
		break;
	case KEY_FORCE:
		request->force = true;
		break;
	case KEY_RING_KB:
		parse_ring(arg, &request->ring_kb, error);
		break;
	case KEY_MAX_OVERHEAD:
		parse_overhead(arg, &request->max_overhead, error);
		break;
	case 'q':
		request->quiet = true;
		break;
	default:
		return false;
	}
	return true;
}

/* The descriptors stay open for as long as the process lives. */
static bool open_control(const struct options *options, GError **error)
{
	struct request *request = options->request;

	if (!options->control)
		return request->delay_ns != DELAY_UNTIL_ENABLED ||
		       fail(error, ERROR_USAGE, "-D -1 waits for an 'enable', which only --control of stat or record can bring");
	if (request->passes)
		return fail(error, ERROR_USAGE, "with --control, each pass would count other stretches; drop it or --passes");
	if (request->regions)
		return fail(error, ERROR_USAGE, "a marker would be missed while counting is disabled; drop --control or --regions");
	if (request->source == SOURCE_PEBS)
		return fail(error, ERROR_USAGE, "the pebs source cannot pause; drop --control or --source pebs");
	request->ctlfd = ctlfd_open(options->control, error);
	if (!request->ctlfd)
		g_prefix_error(error, "--control: ");
	return request->ctlfd;
}

static bool finish(struct options *options, GError **error)
{
	struct request *request = options->request;
	bool ids = request->pids->len || request->tids->len;
	g_autofree char *every = NULL;

	if (request->whole_cpus && ids)
		return fail(error, ERROR_USAGE, "-a measures everything, and -p or -t only some; give one");
	if (request->cgroup && ids)
		return fail(error, ERROR_USAGE, "-G measures a cgroup, and -p or -t some processes; give one");
	request->whole_cpus |= !ids && (request->cpus->len || request->cgroup || !request->command);

	if (options->keep_watchdog && request->source == SOURCE_MODULE)
		return fail(error, ERROR_USAGE,
			    "the module needs the watchdog's counter; drop --keep-watchdog or --source module");
	if (request->no_switch_rows && request->source == SOURCE_MODULE)
		return fail(error, ERROR_USAGE,
			    "the module ends a row at every context switch; drop --no-switch-rows or --source module");
	if (request->passes && request->regions)
		return fail(error, ERROR_USAGE, "passes are not joined by region; drop --passes, and give each run some of the events");
	if (request->no_switch_rows && request->regions)
		return fail(error, ERROR_USAGE, "a region needs rows of its own thread alone; drop --no-switch-rows");
	if (request->source == SOURCE_PEBS && request->regions)
		return fail(error, ERROR_USAGE, "PEBS takes no sample at a marker; drop --regions or --source pebs");
	if ((options->keep_watchdog || request->no_switch_rows) && request->source == SOURCE_AUTO)
		request->source = SOURCE_PERF;
	if (!open_control(options, error))
		return false;

	if (options->replace)
		g_array_set_size(request->events, 0);
	else if (!request->events->len && !request_add_defaults(request, DEFAULT_EVENTS, error))
		return false;
	/* Passes have only one possible trigger, so that is what -c counts. */
	if (request->passes && options->triggers.periods) {
		every = g_strconcat(PASSES_EVENT "=", g_steal_pointer(&options->triggers.periods), NULL);
		g_ptr_array_add(options->triggers.every, every);
	}
	return triggers_apply(&options->triggers, options->events, request, error);
}

static char *option_name(int key)
{
	const struct shared_option *shared = shared_options;

	if (key < KEY_TIMEOUT)
		return g_strdup_printf("-%c", key);
	while (shared->option.key != key)
		shared++;
	return g_strconcat("--", shared->option.name, NULL);
}

static error_t parse_shared(int key, char *arg, struct argp_state *state)
{
	struct options *options = state->input;
	g_autoptr(GError) error = NULL;
	g_autofree char *name = NULL;

	if (key == ARGP_KEY_ARGS && options->sets & OPTIONS_TASKS) {
		options->request->command = &state->argv[state->next];
		state->next = state->argc;
	} else if (key == ARGP_KEY_END) {
		if (finish(options, &error) && options->metrics &&
		    !request_add_metrics(options->request, options->metrics, probe_events, &error))
			name = option_name('M');
	} else if (take_option(options, key, arg, &error)) {
		name = option_name(key);
	} else {
		return ARGP_ERR_UNKNOWN;
	}
	options_check(state, name, error);
	return 0;
}

static error_t share_inputs(int key, char *arg G_GNUC_UNUSED, struct argp_state *state)
{
	struct options *options = state->input;

	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	state->child_inputs[0] = options->input;
	state->child_inputs[1] = options;
	return 0;
}

void options_parse(const struct argp *argp, void *input, unsigned int sets,
		   struct request *request, int argc, char **argv)
{
	struct argp_option chosen[G_N_ELEMENTS(shared_options) + 1] = {}, *next = chosen;
	/* argp ends its parsers in reverse, so the shared one is done before the command's. */
	const struct argp_child children[] = {
		{ argp }, { &(struct argp){ chosen, parse_shared } }, {},
	};
	const struct argp root = { .parser = share_inputs, .children = children };
	g_autoptr(GArray) events = events_new();
	g_autoptr(GPtrArray) every = g_ptr_array_new();
	struct options options = { request, sets, input, events, .triggers.every = every };

	for (size_t i = 0; i < G_N_ELEMENTS(shared_options); i++)
		if (shared_options[i].sets & sets)
			*next++ = shared_options[i].option;
	request->invocation = cli_invocation;
	request->notices = &printed_notices;
	/* In order, so that what follows the command's name is the command's. */
	arguments_parse(&root, argc, argv, ARGP_IN_ORDER, &options);
	if (options.dry_run)
		exit(EXIT_SUCCESS);
}
