// SPDX-License-Identifier: GPL-2.0
/* From a request's metrics to the events that they need. */
#include "events/request.h"

#define SMT_ACTIVE	"/sys/devices/system/cpu/smt/active"
#define FEWER		"default events that no metric needs are left out, or not split into user and kernel"

static const struct fewer_defaults fewer[] = {
	{ DEFAULT_EVENTS, FEWER },
	{ "cycles,instructions:u,instructions:k", FEWER },
	{ "cycles,instructions", FEWER },
	{ "", FEWER },
	{},
};

static struct event *find_event(GArray *events, const char *name, unsigned int modes)
{
	g_autofree char *whole = g_strconcat(name, modes_suffix(modes), NULL);

	for_each_event(event, events)
		if (names_match(event->column, whole) || (names_match(event->base, name) && event->modes == modes))
			return event;
	return NULL;
}

/* A metric's events stay together if they fit. That is no reason to loosen the user's own braces. */
static void join(struct event *event, u64 group)
{
	event->weak |= !event->groups;
	event->groups |= group;
}

struct vendor_search {
	const char *column;
	char *name;
};

static void match_vendors(const char *name, const char *description G_GNUC_UNUSED, void *data)
{
	struct vendor_search *search = data;

	if (!search->name && names_match(name, search->column))
		search->name = g_strdup(name);
}

/* @name may be the event's column, which has lost its punctuation. */
static bool add_event(GArray *events, const char *name, unsigned int modes, u64 group, GError **error)
{
	g_autoptr(GArray) holder = g_array_set_size(events_new(), 1);
	struct event *event = &g_array_index(holder, struct event, 0);
	struct vendor_search search = { name };
	g_autofree char *vendors = NULL;

	if (core_encode(event, core_family(), name)) {
		event->spelling = g_strdup(name);
		event->base = g_strdup(name);
		event->column = g_strdelimit(g_strdup(name), ".", '_');
		event->modes = PMUSAMP_RING_BOTH;
		event->any_mode = true;
		event->named = true;
	} else {
		if (strchr(name, '_') && !strpbrk(name, ".:/"))
			events_each(FAMILY_VENDOR, match_vendors, &search);
		vendors = search.name;
		if (!events_parse(g_array_set_size(holder, 0), vendors ?: name, error))
			return false;
		if (holder->len != 1)
			return fail(error, ERROR_USAGE, "'%s' is several events; quote each by itself", name);
		event = &g_array_index(holder, struct event, 0);
	}
	if (modes != PMUSAMP_RING_BOTH)
		event_narrow(event, modes);
	join(event, group);
	return events_add(events, event, error);
}

/* An event that follows from two that are there already takes no column. */
static bool add_operand(GArray *events, const char *name, unsigned int modes, u64 group, GError **error)
{
	struct event *a = find_event(events, name, modes), *b = a;

	if (!a) {
		a = find_event(events, name, modes == PMUSAMP_RING_USER ? PMUSAMP_RING_KERNEL : PMUSAMP_RING_USER);
		b = find_event(events, name, modes == PMUSAMP_RING_BOTH ? PMUSAMP_RING_KERNEL : PMUSAMP_RING_BOTH);
	}
	if (!a || !b)
		return add_event(events, name, modes, group, error);
	join(a, group);
	join(b, group);
	return true;
}

static bool add_events(GArray *events, const struct chosen_metric *chosen, GError **error)
{
	const struct formula *formula = metric_formula(chosen->metric);

	for_each_operand(operand, formula) {
		if (operand_is_time(operand) ||
		    add_operand(events, operand->name, operand_modes(operand, chosen->modes), chosen->group, error))
			continue;
		g_prefix_error(error, "in '%s', ", chosen->metric->name);
		return false;
	}
	return true;
}

bool request_add_metric_events(struct request *request, GError **error)
{
	for_each_chosen(chosen, &request->metrics)
		if (!add_events(request->events, chosen, error))
			return false;
	return true;
}

/* A bit for each core type that is counted and has @event. */
static unsigned int types_with(const struct request *request, const struct event *event)
{
	unsigned int types = 0;

	for (unsigned int i = 0; i < nr_core_types(); i++)
		types |= (event->encodings[i].present && request_counts_type(request, core_type(i))) << i;
	return types;
}

/* Counts of all cores over those of some would be no true ratio, so its events must be on the same ones. */
static bool check_metric(const struct request *request, const struct chosen_metric *chosen,
			 void (*probe)(GArray *events), GError **error)
{
	g_autofree char *column = metric_column(chosen->metric, chosen->modes);
	g_autoptr(GArray) events = events_new();
	const char *name = chosen->metric->name;
	unsigned int types = 0;

	for_each_event(event, request->events)
		events_append(events, event);
	if (!add_events(events, chosen, error))
		return false;
	if (find_event(events, column, PMUSAMP_RING_BOTH) || is_fixed_column(column))
		return fail(error, ERROR_USAGE, "there is a column '%s' already; give the metric another name", column);
	for (unsigned int i = events->len; i--;)
		if (!(g_array_index(events, struct event, i).groups & chosen->group))
			g_array_remove_index(events, i);
	probe(events);
	for_each_event(event, events)
		types |= types_with(request, event);
	for_each_event(event, events) {
		if (event->kind != EVENT_HARDWARE)
			continue;
		if (!types_with(request, event))
			return fail(error, ERROR_UNAVAILABLE, "'%s' needs %s, and %s", name, event->base,
				    pmu_present() ? "this CPU has no such event; 'pmusamp list --metrics' shows what it has" :
						    "this machine has no PMU, as is usual in a virtual machine");
		if (types_with(request, event) != types)
			return fail(error, ERROR_UNAVAILABLE,
				    "'%s' needs %s, which only some of this CPU's cores have; choose those with -C",
				    name, event->base);
	}
	return true;
}

static void note(struct request *request, const char *text)
{
	g_autofree char *all = request->metric_notice ? g_strconcat(request->metric_notice, "; ", text, NULL) : NULL;

	request->metric_notice = g_intern_string(all ?: text);
}

/*
 * The shares of top-down add up only if all are of the same time, so they make one group.
 * Groups are taken from the top, and braces take theirs from the bottom.
 */
static u64 group_for(const struct metric_list *list, const struct chosen_metric *chosen)
{
	const struct chosen_metric *other = metrics_find_member(list, "topdown", chosen->modes);

	return other && !g_strcmp0(chosen->metric->set, "topdown") ? other->group : BIT(63 - list->count);
}

static bool has_topdown(const struct metric_list *list)
{
	for_each_chosen(chosen, list)
		if (!g_strcmp0(chosen->metric->set, "topdown"))
			return true;
	return false;
}

/* A set does without the members that this CPU lacks, unless that leaves none. */
static bool choose_metrics(struct request *request, struct metric_list *typed, void (*probe)(GArray *events),
			   GError **error)
{
	struct metric_list *list = &request->metrics;
	g_autoptr(GString) missing = g_string_new(NULL);
	bool lacking[MAX_METRICS] = {};

	for_each_chosen(chosen, typed) {
		chosen->group = group_for(list, chosen);
		if (check_metric(request, chosen, probe, chosen->optional ? NULL : error))
			list->items[list->count++] = *chosen;
		else if (chosen->optional)
			lacking[chosen - typed->items] = true;
		else
			return false;
	}
	for_each_chosen(chosen, typed) {
		if (!lacking[chosen - typed->items])
			continue;
		if (!metrics_find_member(list, chosen->metric->set, chosen->modes)) {
			check_metric(request, chosen, probe, error);
			g_prefix_error(error, "cannot give '%s': ", chosen->metric->set);
			return false;
		}
		g_string_append_printf(missing, "%s%s", missing->len ? ", " : "not every core here has the events for ",
				       chosen->metric->name);
	}
	if (missing->len)
		note(request, missing->str);
	return true;
}

bool request_add_metrics(struct request *request, const char *text, void (*probe)(GArray *events),
			 GError **error)
{
	struct metric_list typed = {};

	if (!metrics_parse(&typed, text, core_family(), NULL, error) || !choose_metrics(request, &typed, probe, error))
		return false;
	if (core_family() == CORE_SKYLAKE && has_topdown(&request->metrics) && read_setting_number(SMT_ACTIVE))
		note(request, "SMT is on, and backend-bound includes the slots that a core's other thread takes");
	request->metrics_typed = text;
	/* stat has more defaults than the others. */
	if (request->metrics.count)
		request->fewer_defaults = fewer + !request->fewer_defaults;
	return request_add_metric_events(request, error);
}
