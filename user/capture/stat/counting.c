// SPDX-License-Identifier: GPL-2.0
#include "capture/stat/counting.h"

#include "capture/capture.h"
#include "capture/module/control.h"
#include "capture/perf/probe.h"

/* The default hardware events, for fewer and fewer counters. */
static const struct step {
	const char *events;
	const char *loss;
} steps[] = {
	{ STAT_EVENTS },
	{ DEFAULT_EVENTS ",branches,branch-misses", "branches are not split into user and kernel" },
	{ DEFAULT_EVENTS, "branches and branch-misses are left out" },
	{ "cycles,instructions:u,instructions:k", "branches are left out, and cycles are not split" },
	{ "cycles,instructions", "branches are left out, and nothing is split" },
};

/* To make room for named events, only the extras are given up. */
#define LAST_EXTRA_STEP 2

struct counting *counting_new(const struct request *wanted, enum stat_by by)
{
	struct counting *counting = g_new0(struct counting, 1);

	counting->wanted = wanted;
	counting->by = by;
	counting->source = wanted->source == SOURCE_PERF ? SOURCE_PERF : SOURCE_MODULE;
	counting->items = g_array_new(false, false, sizeof(struct item));
	counting->request.events = events_new();
	return counting;
}

static void end_capture(struct counting *counting)
{
	g_clear_pointer(&counting->feed, feed_free);
	g_clear_pointer(&counting->beside, beside_free);
	g_array_set_size(counting->items, 0);
	g_array_set_size(counting->request.events, 0);
}

void counting_free(struct counting *counting)
{
	end_capture(counting);
	g_array_unref(counting->items);
	g_array_unref(counting->request.events);
	g_clear_error(&counting->module_refusal);
	g_free(counting);
}

static bool is_droppable(const struct event *event)
{
	return !event->named && event->kind == EVENT_HARDWARE;
}

static unsigned int last_step(const struct request *wanted)
{
	bool branches = false, named = false;

	for_each_event(event, wanted->events) {
		branches |= is_droppable(event) && g_str_has_prefix(event->base, "branch");
		named |= event->named && event->kind == EVENT_HARDWARE;
	}
	return !branches ? 0 : named ? LAST_EXTRA_STEP : G_N_ELEMENTS(steps) - 1;
}

/* The wanted events, with this step's defaults in place of the fullest ones. */
static bool choose_events(const struct counting *counting, struct request *chosen, GError **error)
{
	for_each_event(event, counting->wanted->events)
		if (!(counting->step && is_droppable(event) ?
			      request_add_defaults(chosen, steps[counting->step].events, error) :
			      events_add(chosen->events, event, error)))
			return false;
	return true;
}

static void add_item(struct counting *counting, const char *event, const char *base,
		     unsigned int modes, enum origin origin, unsigned int index)
{
	bool clock = !strcmp(base, "task-clock") || !strcmp(base, "cpu-clock");
	struct item item = { figure_of(event, clock ? UNIT_NS : UNIT_COUNT, 0), origin, index };

	item.blank.base = g_intern_string(base);
	item.blank.modes = modes;
	item.blank.supported = origin != FROM_NOWHERE;
	g_array_append_val(counting->items, item);
}

static enum origin origin_with_module(const struct counting *counting, const struct event *event)
{
	if (event->kind == EVENT_HARDWARE)
		return FROM_COLUMN;
	if (event_is_clock(event))
		return FROM_DURATIONS;
	if (event->modes == PMUSAMP_RING_BOTH && !strcmp(event->base, "context-switches"))
		return FROM_SWITCHES;
	if (event->modes == PMUSAMP_RING_BOTH && !strcmp(event->base, "cpu-migrations"))
		return FROM_MIGRATIONS;
	return beside_can_serve(counting->wanted) ? FROM_BESIDE : FROM_NOWHERE;
}

/* Starts the capture, with @others counted beside it. */
static bool start(struct counting *counting, const GArray *others, GError **error)
{
	if (others->len) {
		counting->beside = beside_new(others, counting->wanted, error);
		if (!counting->beside)
			return false;
	}
	counting->feed = capture_start(&counting->request, error);
	if (counting->feed && counting->beside)
		beside_start(counting->beside, counting->feed->info->epoch_ns, counting->request.interval_ns);
	return counting->feed;
}

/* Ask this first, or the failure of a counter beside the module could hide the true cause. */
static bool reach_module(GError **error)
{
	OWNED(control) *control = control_open(true, error);

	return control;
}

static bool start_module(struct counting *counting, const GArray *events, GError **error)
{
	g_autoptr(GArray) others = events_new();
	GArray *columns = counting->request.events;

	for_each_event(event, events) {
		/* With no PMU, open nothing beside the capture, which will refuse and say why. */
		enum origin origin = pmu_present() ? origin_with_module(counting, event) : FROM_COLUMN;
		GArray *home = origin == FROM_COLUMN ? columns : others;

		if (origin == FROM_NOWHERE && event->named)
			return fail(error, ERROR_UNAVAILABLE,
				    "the module cannot count '%s' for a part of a program",
				    event->spelling);
		add_item(counting, event->spelling, event->base, event->modes, origin, home->len);
		if (origin == FROM_COLUMN || origin == FROM_BESIDE)
			events_append(home, event);
	}
	if (!columns->len)
		return fail(error, ERROR_UNAVAILABLE, "the module counts hardware events, and none is named");
	if ((pmu_present() && !reach_module(error)) || !start(counting, others, error))
		return false;
	for (unsigned int i = 0; i < counting->items->len; i++) {
		struct item *item = &g_array_index(counting->items, struct item, i);

		if (item->origin == FROM_COLUMN)
			item->blank.supported = counting->feed->info->columns[item->index].a >= 0;
	}
	return true;
}

/* Without privilege, a plan's columns are not quite those that were asked for. */
static void add_columns(struct counting *counting, const struct capture_info *info, bool beside)
{
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];
		enum origin origin = beside ? FROM_BESIDE : FROM_COLUMN;

		add_item(counting, column->event, column->base, column->modes,
			 column->a >= 0 ? origin : FROM_NOWHERE, beside ? (unsigned int)column->a : i);
	}
}

static bool start_perf(struct counting *counting, const GArray *events, GError **error)
{
	for_each_event(event, events)
		events_append(counting->request.events, event);
	counting->feed = capture_start(&counting->request, error);
	if (counting->feed)
		add_columns(counting, counting->feed->info, false);
	return counting->feed;
}

/* A capture tells how counters took turns only at its end. So here it just keeps the time. */
static bool start_turns_by_interval(struct counting *counting, GArray *events, GError **error)
{
	OWNED(capture_info) *info = capture_info_new(counting->wanted->invocation);
	struct request whole = counting->request;
	OWNED(plan) *plan = NULL;
	struct abilities can;

	if (!beside_can_serve(&whole))
		return fail(error, ERROR_USAGE,
			    "with -I, events can take turns only for whole programs or CPUs; name fewer");
	if (!probe_abilities(&can, error))
		return false;
	whole.events = events;
	plan = plan_new(&whole, &(struct plan_rules){ .hardware = true, .kernel = can.kernel, .probe = probe_events }, info, error);
	if (!plan || !events_parse(counting->request.events, "task-clock", error))
		return false;
	add_columns(counting, info, true);
	return start(counting, plan->counters, error);
}

static bool try_start(struct counting *counting, GError **error)
{
	OWNED(request) *chosen = request_new();
	GArray *events = counting->request.events;

	end_capture(counting);
	counting->request = *counting->wanted;
	counting->request.events = events;
	counting->request.source = counting->source;
	counting->request.module_refusal = counting->module_refusal;
	counting->request.multiplex = counting->multiplex;
	counting->request.quiet |= counting->starts > 0;
	if (!choose_events(counting, chosen, error))
		return false;
	if (counting->source == SOURCE_MODULE)
		return start_module(counting, chosen->events, error);
	if (counting->multiplex && counting->request.interval_ns)
		return start_turns_by_interval(counting, chosen->events, error);
	return start_perf(counting, chosen->events, error);
}

/* Moves on to the next thing to try after @refusal, if there is any. */
static bool give_way(struct counting *counting, const GError *refusal)
{
	bool may_leave = counting->source == SOURCE_MODULE && counting->wanted->source == SOURCE_AUTO;

	if (counting->starts)
		return false;
	if (refusal->code == ERROR_NO_ROOM && counting->step < last_step(counting->wanted)) {
		counting->step++;
		return true;
	}
	if (refusal->code == ERROR_NO_ROOM && !counting->multiplex &&
	    counting->wanted->source != SOURCE_MODULE) {
		counting->multiplex = true;
		counting->source = SOURCE_PERF;
		if (!counting->wanted->quiet)
			notice("more events than counters, so they take turns on the perf source; totals are scaled estimates");
		return true;
	}
	if (refusal->code == ERROR_UNAVAILABLE && may_leave) {
		counting->source = SOURCE_PERF;
		counting->module_refusal = g_error_copy(refusal);
		return true;
	}
	return false;
}

bool counting_start(struct counting *counting, GError **error)
{
	GError *refusal = NULL;

	while (!try_start(counting, &refusal)) {
		if (!give_way(counting, refusal)) {
			g_propagate_error(error, refusal);
			return false;
		}
		g_clear_error(&refusal);
	}
	if (!counting->starts++ && counting->step && !counting->wanted->quiet)
		notice("to fit the counters, %s", steps[counting->step].loss);
	return true;
}
