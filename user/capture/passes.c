// SPDX-License-Identifier: GPL-2.0
#include "capture/passes.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/choose.h"
#include "capture/target.h"
#include "events/passes.h"
#include "rows/join.h"
#include "trace/trace.h"
#include "trace/warnings.h"
#include "util/spool.h"

/* In user instructions: long beside the skid, and on the perf source too long to be throttled. */
#define MODULE_PERIOD	100000
#define PERF_PERIOD	1000000

/* Asks one source about sets of events. */
struct asker {
	struct passes *passes;
	const struct target *target;
	struct source *module;		/* NULL for perf */
};

static bool check_request(const struct request *request, unsigned int joined_on, GError **error)
{
	bool triggered = request->interval_ns;

	if (!request_measures_command(request))
		return fail(error, ERROR_USAGE,
			    "--passes runs a command several times and measures that; give one, and drop -a, -C, -G, -p and -t");
	if (request->delay_ns)
		return fail(error, ERROR_USAGE, "with -D, each pass would start at another place; drop it or --passes");
	if (request->count_only && (request->interval_ns || request->by_cpu))
		return fail(error, ERROR_USAGE, "--passes cannot match up the %s of different runs; drop it or %s",
			    request->by_cpu ? "CPUs" : "intervals", request->by_cpu ? "-A" : "-I");
	if (request->no_switch_rows)
		return fail(error, ERROR_USAGE,
			    "--passes needs each thread's own counts; drop it or --no-switch-rows");
	if (request->source == SOURCE_PEBS && !request->count_only)
		return fail(error, ERROR_USAGE, "--passes takes the module or perf; drop it or --source pebs");
	for (unsigned int i = 0; i < request->events->len; i++)
		triggered |= i != joined_on && g_array_index(request->events, struct event, i).period;
	return !triggered || fail(error, ERROR_USAGE,
				  "--passes joins runs on " PASSES_EVENT ", so nothing else can be the trigger; set its period with -c");
}

/* Makes @passes->current the request for just these @events. */
static struct request *narrow(struct passes *passes, u64 events, bool helped)
{
	struct request *current = &passes->current;
	GArray *chosen = current->events;

	*current = *passes->request;
	current->events = g_array_set_size(chosen, 0);
	current->fewer_defaults = NULL;
	current->multiplex = false;
	for (; events; events &= events - 1) {
		unsigned int index = __builtin_ctzll(events);
		struct event *event = events_append(chosen, &g_array_index(passes->request->events, struct event, index));

		if (index == passes->joined_on && !event->period && !current->count_only)
			event->period = current->source == SOURCE_MODULE ? MODULE_PERIOD : PERF_PERIOD;
	}
	if (helped)
		request_add_defaults(current, "instructions:k", NULL);
	return current;
}

/* How the source would count these @events, or NULL if it cannot. */
static struct capture_info *ask(const struct asker *asker, u64 events, bool helped, GError **error)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	struct request *request = narrow(asker->passes, events, helped);

	request->notices = NULL;
	request->ring_kb = PMUSAMP_MIN_RING_KB;
	if (asker->module ? module_can_serve(asker->module, request, asker->target, info, error) :
			    perf_can_serve(request, asker->target, info, error))
		return g_steal_pointer(&info);
	return NULL;
}

static bool fits(u64 events, void *asker, GError **error)
{
	OWNED(capture_info) *info = ask(asker, events, false, error);

	return info;
}

static void add_column(struct capture_info *all, const struct column_info *column, unsigned int pass)
{
	for (unsigned int i = 0; i < all->nr_columns; i++)
		if (!strcmp(all->columns[i].name, column->name))
			return;
	if (all->nr_columns < MAX_EVENTS)
		info_add_column(all, column)->pass = pass;
}

/* The index of the event that a column is for. Without privilege, that may have been narrowed to user mode. */
static unsigned int place_of(const struct column_info *column, const GArray *events)
{
	for (unsigned int i = 0; i < events->len; i++) {
		const struct event *event = &g_array_index(events, struct event, i);

		if (!strcmp(event->column, column->name))
			return i;
	}
	for (unsigned int i = 0; i < events->len; i++)
		if (!strcmp(g_array_index(events, struct event, i).base, column->base))
			return i;
	return events->len;
}

static int in_order_asked(const void *a, const void *b, void *events)
{
	return (int)place_of(a, events) - (int)place_of(b, events);
}

/* Rows can show what a sample adds to an event in the kernel only beside the kernel's instructions. */
static bool needs_help(const struct capture_info *info)
{
	for (unsigned int i = 0; i < info->nr_counters; i++)
		if (!info->counters[i].software && info->counters[i].modes & PMUSAMP_RING_KERNEL)
			return true;
	return false;
}

static bool describe_passes(const struct asker *asker, GError **error)
{
	struct passes *passes = asker->passes;
	OWNED(capture_info) *all = g_new0(struct capture_info, 1);

	passes->count = passes->sets->len;
	passes->helped = 0;
	for (unsigned int i = 0; i < passes->count; i++) {
		u64 events = g_array_index(passes->sets, u64, i);
		OWNED(capture_info) *info = ask(asker, events, false, error);
		OWNED(capture_info) *helped = NULL;

		if (!info)
			return false;
		for (unsigned int k = 0; k < info->nr_columns; k++)
			add_column(all, &info->columns[k], i + 1);
		if (asker->module && !passes->request->count_only && needs_help(info))
			helped = ask(asker, events, true, NULL);
		passes->helped |= helped ? BIT(i) : 0;
	}
	qsort_r(all->columns, all->nr_columns, sizeof(*all->columns), in_order_asked, passes->request->events);
	passes->info = g_steal_pointer(&all);
	return true;
}

static bool pack_for(struct passes *passes, enum source_choice source, const struct target *target,
		     GError **error)
{
	struct request *request = passes->request;
	struct asker asker = { passes, target };
	struct notices notices = {};
	bool packed;

	request->source = source;
	if (source == SOURCE_MODULE) {
		asker.module = module_open_to_ask(target, request->notices, error);
		if (!asker.module)
			return false;
	}
	g_clear_pointer(&passes->sets, g_array_unref);
	passes->sets = passes_pack(request, passes->joined_on, fits, &asker, &notices, error);
	packed = passes->sets && describe_passes(&asker, error);
	if (asker.module)
		asker.module->free(asker.module);
	notices_move(&notices, packed ? unless_quiet(request) : NULL);
	return packed;
}

/* All passes take one source, so that their counts are alike. */
static bool pack(struct passes *passes, const struct target *target, GError **error)
{
	struct request *request = passes->request;
	g_autoptr(GError) refusal = NULL;
	g_autoptr(GError) cause = NULL;

	if (request->source != SOURCE_AUTO || request->callchains)
		return pack_for(passes, request->source ?: SOURCE_PERF, target, error);
	if (pack_for(passes, SOURCE_MODULE, target, &refusal))
		return true;
	if (refusal->code == ERROR_USAGE || refusal->code == ERROR_NO_ROOM) {
		g_propagate_error(error, g_steal_pointer(&refusal));
		return false;
	}
	if (pack_for(passes, SOURCE_PERF, target, &cause)) {
		if (pmu_present())
			notices_add(unless_quiet(request), "taking the perf source: %s", refusal->message);
		return true;
	}
	return fail_both_sources(refusal, cause, error);
}

static void note_input(struct passes *passes)
{
	struct stat file;

	passes->input_offset = lseek(STDIN_FILENO, 0, SEEK_CUR);
	if (passes->count > 1 && !fstat(STDIN_FILENO, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode)))
		notices_add(unless_quiet(passes->request),
			    "standard input is a pipe, so a pass gets only what those before it left; if the command reads it, redirect it from a file");
}

struct passes *passes_new(struct request *request, GError **error)
{
	OWNED(passes) *passes = g_new0(struct passes, 1);
	int joined_on = passes_add_event(request, error);
	struct target *target;
	u32 self = getpid();
	bool packed;

	passes->request = request;
	passes->joined_on = joined_on;
	passes->current.events = events_new();
	target = joined_on >= 0 && check_request(request, joined_on, error) ? target_new(request, error) : NULL;
	if (!target)
		return NULL;
	/* It stands in for the command. Nothing is counted. */
	g_array_append_val(target->pids, self);
	packed = pack(passes, target, error);
	target_free(target);
	if (!packed)
		return NULL;
	note_input(passes);
	return g_steal_pointer(&passes);
}

void passes_free(struct passes *passes)
{
	g_clear_pointer(&passes->info, capture_info_free);
	g_clear_pointer(&passes->sets, g_array_unref);
	g_array_unref(passes->current.events);
	g_free(passes);
}

/* The events of the passes from the index @first up to @end. */
static char *name_columns(const struct passes *passes, unsigned int first, unsigned int end)
{
	const struct capture_info *info = passes->info;
	GString *names = g_string_new(NULL);

	for (const struct column_info *c = info->columns; c < info->columns + info->nr_columns; c++)
		if (c->pass > first && c->pass <= end)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "", c->event);
	return g_string_free(names, FALSE);
}

struct feed *passes_start(struct passes *passes, unsigned int index, GError **error)
{
	struct request *request = narrow(passes, g_array_index(passes->sets, u64, index), passes->helped & BIT(index));
	g_autofree char *names = name_columns(passes, index, index + 1);

	notices_add(unless_quiet(request), "pass %u of %u: %s", index + 1, passes->count, names);
	/* Addresses come from the first pass, and what there is to say of the source has been said. */
	if (index) {
		request->mappings = false;
		request->callchains = false;
		request->quiet = true;
	}
	if (passes->input_offset >= 0)
		lseek(STDIN_FILENO, passes->input_offset, SEEK_SET);
	return capture_start(request, error);
}

bool passes_check(struct passes *passes, unsigned int index, struct feed *feed, GError **error)
{
	const struct outcome *outcome = feed->outcome;

	if (!index)
		passes->first_status = outcome->exit_status;
	if (outcome->failure)
		return fail(error, ERROR_FAILED, "%s", outcome->failure);
	if (capture_interrupted(feed))
		return fail(error, ERROR_FAILED, "a signal ended it");
	return outcome->exit_status == passes->first_status ||
	       fail(error, ERROR_FAILED, "the command's exit status was %d, and %d in the first pass",
		    outcome->exit_status, passes->first_status);
}

char *passes_explain_end(const struct passes *passes, unsigned int index, const GError *cause)
{
	g_autofree char *names = name_columns(passes, MAX(index, 1), passes->count);

	if (!*names)
		return NULL;
	return g_strdup_printf("pass %u of %u failed, which leaves %s not counted: %s", index + 1, passes->count,
			       names, cause->message);
}

struct recorder {
	struct passes *passes;
	const char *directory;
	struct join *join;
	struct feed *first;	/* its trace, to be read a second time */
	int status;		/* of the latest pass's command */
	bool cannot_run;
};

static struct feed *reopen(const struct recorder *recorder, int fd, GError **error)
{
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	return trace_open(path, recorder->passes->request->notices, error);
}

/* Making rows would disturb the command, so each pass goes to a trace. @flaw is passes_check()'s. */
static bool write_pass(struct recorder *recorder, unsigned int index, int fd, GError **flaw, GError **error)
{
	OWNED(feed) *feed = passes_start(recorder->passes, index, error);
	g_autofree char *name = g_strdup_printf("a scratch file in '%s'", recorder->directory);

	if (!feed)
		return false;
	if (!trace_write(feed, fd, name, false, error)) {
		capture_abandon(feed);
		return false;
	}
	recorder->status = feed->outcome->exit_status;
	recorder->cannot_run = capture_command_failed(feed);
	passes_check(recorder->passes, index, feed, flaw);
	return true;
}

/* False if the series ends here. The first pass may have been kept even so. */
static bool record_pass(struct recorder *recorder, unsigned int index, int fd, GError **error)
{
	g_autoptr(GError) flaw = NULL;
	OWNED(feed) *trace = NULL;

	recorder->status = 0;
	if (!write_pass(recorder, index, fd, &flaw, error) || (!index && recorder->cannot_run))
		return false;
	if (!index || !flaw) {
		trace = reopen(recorder, fd, error);
		if (!trace || !join_add(recorder->join, trace, error))
			return false;
	}
	if (!index) {
		recorder->first = reopen(recorder, fd, error);
		if (!recorder->first)
			return false;
	}
	return !flaw || fail(error, flaw->code, "%s", flaw->message);
}

struct feed *passes_record(struct request *request, const char *directory, int *status, GError **error)
{
	OWNED(passes) *passes = passes_new(request, error);
	struct recorder recorder = { passes, directory };
	int fd = passes ? scratch_open(directory, error) : -1;
	g_autoptr(GError) cause = NULL;
	struct outcome *outcome;
	unsigned int index;

	if (fd < 0)
		return NULL;
	recorder.join = join_new(passes->info, fd, read_setting_number(PID_MAX_PATH));
	for (index = 0; index < passes->count; index++) {
		bool whole;

		fd = scratch_open(directory, &cause);
		if (fd < 0)
			break;
		whole = record_pass(&recorder, index, fd, &cause);
		close(fd);
		if (!whole)
			break;
	}
	*status = recorder.status;
	if (!recorder.first) {
		join_free(recorder.join);
		if (cause)
			g_propagate_error(error, g_steal_pointer(&cause));
		return NULL;
	}
	outcome = join_outcome(recorder.join);
	if (cause)
		warnings_add(outcome, passes_explain_end(passes, index, cause));
	if (cause && passes->count > 1)
		outcome->exit_status = recorder.status ?: EXIT_FAILURE;
	return join_feed(recorder.join, recorder.first);
}
