// SPDX-License-Identifier: GPL-2.0
/* From the columns that were asked for to the counters that give them. */
#include "events/request.h"
#include "util/units.h"

static bool can_count(const struct event *event, const struct plan_rules *rules, GError **error)
{
	if (event->kind == EVENT_TOOL)
		return fail(error, ERROR_USAGE,
			    "only 'pmusamp stat' has '%s'; every row has its length in dur_ns, and task-clock counts CPU time",
			    event->spelling);
	if (event->kind == EVENT_HARDWARE && !rules->hardware)
		return fail(error, ERROR_UNAVAILABLE,
			    "cannot count '%s': this machine has no PMU, as is usual in a virtual machine; give it one, or use software events and -I",
			    event->spelling);
	if (!event_present(event))
		return fail(error, ERROR_UNAVAILABLE,
			    "cannot count '%s': this CPU has no such event; 'pmusamp list' shows what it has",
			    event->spelling);
	if (event->kind != EVENT_HARDWARE && rules->hardware_only)
		return fail(error, ERROR_UNAVAILABLE,
			    "the loaded module is too old to count '%s'; load the one that came with this tool",
			    event->spelling);
	if (!rules->kernel && !event_is_clock(event) &&
	    (event->modes & PMUSAMP_RING_KERNEL || event_needs_kernel(event)))
		return fail(error, ERROR_UNAVAILABLE,
			    "cannot count '%s': counting in the kernel takes privilege; run as root, or set kernel.perf_event_paranoid to 1",
			    event->spelling);
	return true;
}

static bool is_unsupported(const struct event *event, const struct plan_rules *rules)
{
	return (event->kind == EVENT_HARDWARE && !rules->hardware) || !event_present(event);
}

/* Adds @request's events to @columns as they will be counted here. */
static bool add_columns(GArray *columns, const struct request *request, const struct plan_rules *rules,
			GError **error)
{
	for_each_event(event, request->events) {
		g_autoptr(GArray) holder = events_new();
		struct event *copy = events_append(holder, event);
		bool needed;

		if (rules->probe)
			rules->probe(holder);
		needed = copy->named && !(request->skip_unsupported && is_unsupported(copy, rules));
		if (!rules->kernel && copy->any_mode && !event_is_clock(copy) &&
		    !event_needs_kernel(copy))
			event_narrow(copy, PMUSAMP_RING_USER);
		if ((needed && !can_count(copy, rules, error)) || !events_add(columns, copy, error))
			return false;
	}
	return true;
}

/* The index of the first of @events that counts what @like does, in its group and in @modes; or -1. */
static int find(const GArray *events, const struct event *like, unsigned int modes)
{
	for_each_event(event, events)
		if (event->modes == modes && event->groups == like->groups && event_same(event, like))
			return event - (struct event *)events->data;
	return -1;
}

static bool has_both_sides(const GArray *events, const struct event *like)
{
	return find(events, like, PMUSAMP_RING_USER) >= 0 &&
	       find(events, like, PMUSAMP_RING_KERNEL) >= 0;
}

static bool add_cycles_trigger(struct plan *plan, GArray *columns, u64 period,
			       const struct plan_rules *rules, GError **error)
{
	g_autoptr(GArray) holder = events_new();
	struct event *cycles;
	int column;

	if (!events_parse(holder, rules->kernel ? "cycles" : "cycles:u", error))
		return false;
	cycles = &g_array_index(holder, struct event, 0);
	cycles->period = period;
	if (!can_count(cycles, rules, error))
		return false;
	column = find(columns, cycles, cycles->modes);
	if (column >= 0) {
		g_array_remove_index(holder, 0);
		cycles = events_append(holder, &g_array_index(columns, struct event, column));
		cycles->period = period;
	} else if (has_both_sides(columns, cycles)) {
		events_append(plan->counters, cycles);
		return true;
	}
	return events_add(columns, cycles, error);
}

/* Settles the timer, or else which events have periods. */
static bool choose_trigger(struct plan *plan, GArray *columns, const struct request *request,
			   const struct plan_rules *rules, GError **error)
{
	struct event *first = (struct event *)columns->data;
	bool chosen = request->interval_ns || request->count_only;

	plan->interval_ns = request->interval_ns;
	plan->default_trigger = request->period_is_default && rules->safe_period_cycles;
	if (plan->default_trigger)
		return add_cycles_trigger(plan, columns, rules->safe_period_cycles, rules, error);
	if (request->period_cycles)
		return add_cycles_trigger(plan, columns, request->period_cycles, rules, error);
	for_each_event(column, columns)
		chosen |= column->period != 0;

	if (chosen)
		return true;
	if (columns->len && first->kind == EVENT_TRACEPOINT) {
		first->period = 1;
		return true;
	}
	plan->default_trigger = true;
	if (!rules->interval_ns && rules->hardware)
		return add_cycles_trigger(plan, columns, rules->period_cycles, rules, error);
	plan->interval_ns = rules->interval_ns ?: NO_PMU_INTERVAL_NS;
	return true;
}

static bool check_triggers(const GArray *triggers, const struct request *request, GError **error)
{
	if (triggers->len > PMUSAMP_MAX_TRIGGERS)
		return fail(error, ERROR_USAGE, "%u events have a period, and %d may at most; drop some",
			    triggers->len, PMUSAMP_MAX_TRIGGERS);
	for_each_event(trigger, triggers) {
		for (unsigned int i = 0; i < nr_core_types(); i++) {
			g_autofree char *cpus = format_cpus(core_type(i)->cpus);

			if (!trigger->encodings[i].present && request_counts_type(request, core_type(i)))
				return fail(error, ERROR_UNAVAILABLE,
					    "'%s' cannot be the trigger, as CPUs %s (%s) lack it; choose another, or leave them out with -C",
					    trigger->spelling, cpus, core_type(i)->name);
		}
	}
	return true;
}

/*
 * User counts stand still while a sample is taken, so they are always read
 * directly, and the skew between readings lands in the kernel's figure.
 */
static bool follows_from_others(const struct event *column, const GArray *columns,
				const GArray *counters)
{
	if (column->kind != EVENT_HARDWARE || find(columns, column, PMUSAMP_RING_USER) < 0)
		return false;
	if (column->modes == PMUSAMP_RING_KERNEL)
		return find(counters, column, PMUSAMP_RING_BOTH) >= 0;
	return column->modes == PMUSAMP_RING_BOTH && has_both_sides(columns, column);
}

static void describe_column(struct column_info *info, const struct event *column,
			    const GArray *counters, bool counted)
{
	*info = (struct column_info){
		.event = g_strdup(column->spelling),
		.name = g_strdup(column->column),
		.base = g_strdup(column->base),
		.quantity = column->quantity,
		.modes = column->modes,
		.group = __builtin_ffsll(column->groups),
		.a = counted ? find(counters, column, column->modes) : -1,
	};
	if (counted && info->a < 0) {
		info->a = find(counters, column, column->modes ^ PMUSAMP_RING_USER);
		info->b = find(counters, column, PMUSAMP_RING_USER);
		info->sign = column->modes == PMUSAMP_RING_BOTH ? 1 : -1;
	}
}

static void describe(struct capture_info *info, const struct plan *plan, const GArray *columns,
		     const struct plan_rules *rules)
{
	info_clear_events(info);
	info->interval_ns = plan->interval_ns;
	info->nr_core_types = MAX(nr_core_types(), 1);
	for (unsigned int i = 0; i < info->nr_core_types; i++)
		info->core_types[i].name = g_strdup(pmu_present() ? core_type(i)->name : "none");
	for_each_event(counter, plan->counters) {
		for (unsigned int i = 0; i < nr_core_types(); i++)
			info->core_types[i].absent |= (u64)!counter->encodings[i].present << info->nr_counters;
		info->counters[info->nr_counters++] = (struct counter_info){
			g_strdup(counter->spelling), counter->quantity, counter->modes, counter->period,
			counter->kind != EVENT_HARDWARE,
		};
	}
	for_each_event(column, columns)
		describe_column(&info->columns[info->nr_columns++], column, plan->counters,
				can_count(column, rules, NULL));
}

static void describe_metrics(struct capture_info *info, const struct request *request)
{
	g_free(info->core_family);
	g_strfreev(info->metrics);
	info->core_family = g_strdup(core_family_name(core_family()));
	info->metrics = metrics_spell(&request->metrics);
}

/*
 * Groups matter only where counters take turns. There, the events of a group are
 * put next to each other, and an event has a column in each group that it is in.
 */
static GArray *arrange_groups(const GArray *events, bool multiplex)
{
	GArray *columns = events_new();
	u64 done = 0;

	for_each_event(event, events) {
		if (!multiplex || !event->groups) {
			events_append(columns, event)->groups = 0;
			continue;
		}
		for (u64 left = event->groups & ~done; left; left &= left - 1)
			for_each_event(member, events)
				if (member->groups & left & -left)
					events_append(columns, member)->groups = left & -left;
		done |= event->groups;
	}
	return columns;
}

static GArray *choose_columns(const struct request *request, const struct plan_rules *rules,
			      GError **error)
{
	OWNED(request) *stand_ins = request_new();
	g_autoptr(GArray) events = events_new();

	for_each_event(event, request->events)
		if (!event->named && !rules->hardware && !stand_ins->events->len &&
		    !request_add_defaults(stand_ins, SOFTWARE_EVENTS, error))
			return NULL;
	if (!add_columns(events, request, rules, error) || !add_columns(events, stand_ins, rules, error))
		return NULL;
	return arrange_groups(events, rules->multiplex);
}

/* It takes the kernel's instructions to tell which rows hold no kernel work but the sampler's. */
static bool is_worth_splitting(const struct event *column, const GArray *columns)
{
	if (column->kind != EVENT_HARDWARE || column->quantity == QUANTITY_INSTRUCTIONS || !column->any_mode ||
	    find(columns, column, PMUSAMP_RING_USER) >= 0 || find(columns, column, PMUSAMP_RING_KERNEL) >= 0)
		return false;
	for_each_event(other, columns)
		if (other->quantity == QUANTITY_INSTRUCTIONS && other->modes == PMUSAMP_RING_KERNEL)
			return true;
	return false;
}

/* Counters that take turns cover different times, so nothing follows from them. */
static void add_counters(struct plan *plan, const GArray *columns, const struct plan_rules *rules,
			 bool hardware)
{
	GArray *counters = plan->counters;

	for_each_event(column, columns) {
		if ((column->kind == EVENT_HARDWARE) != hardware || !can_count(column, rules, NULL) ||
		    find(counters, column, column->modes) >= 0 ||
		    (!rules->multiplex && follows_from_others(column, columns, counters)))
			continue;
		if (!rules->split_modes || !is_worth_splitting(column, columns) ||
		    counters->len + columns->len >= PMUSAMP_MAX_COUNTERS) {
			events_append(counters, column);
			continue;
		}
		event_narrow(events_append(counters, column), PMUSAMP_RING_USER);
		event_narrow(events_append(counters, column), PMUSAMP_RING_KERNEL);
		plan->split_modes = true;
	}
}

struct plan *plan_new(const struct request *request, const struct plan_rules *rules,
		      struct capture_info *info, GError **error)
{
	OWNED(plan) *plan = g_new0(struct plan, 1);
	g_autoptr(GArray) columns = choose_columns(request, rules, error);

	plan->counters = events_new();
	if (!columns || !choose_trigger(plan, columns, request, rules, error))
		return NULL;
	for_each_event(column, columns)
		if (column->period)
			events_append(plan->counters, column);
	if (!check_triggers(plan->counters, request, error))
		return NULL;

	add_counters(plan, columns, rules, true);
	add_counters(plan, columns, rules, false);
	if (MAX(plan->counters->len, columns->len) > MAX_EVENTS) {
		fail(error, ERROR_USAGE, "a capture takes %d events at most, with its trigger; drop one",
		     MAX_EVENTS);
		return NULL;
	}
	describe(info, plan, columns, rules);
	describe_metrics(info, request);

	/* Without privilege the kernel opens nothing that includes kernel mode, not even a clock. */
	for_each_event(counter, plan->counters)
		if (!rules->kernel)
			counter->modes = PMUSAMP_RING_USER;
	return g_steal_pointer(&plan);
}

void plan_free(struct plan *plan)
{
	g_array_unref(plan->counters);
	g_free(plan);
}

bool plan_fail_no_room(const struct plan *plan, u64 unplaced, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);
	unsigned int needed = 0, fit = 0;

	for_each_event(counter, plan->counters) {
		bool placed = !(unplaced & 1);

		needed += counter->kind == EVENT_HARDWARE;
		fit += counter->kind == EVENT_HARDWARE && placed;
		if (!placed)
			g_string_append_printf(names, "%s'%s'", names->len ? ", " : "", counter->spelling);
		unplaced >>= 1;
	}
	return fail(error, ERROR_NO_ROOM,
		    "more events than counters: these take %u, and only %u fit; drop %s, or let 'pmusamp record' or 'stat' run the command several times, with --passes",
		    needed, fit, names->str);
}
