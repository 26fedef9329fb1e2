// SPDX-License-Identifier: GPL-2.0
#include "events/request.h"

#include "util/proc.h"

struct request *request_new(void)
{
	struct request *request = g_new0(struct request, 1);

	request->cpus = g_array_new(false, false, sizeof(u32));
	request->pids = g_array_new(false, false, sizeof(u32));
	request->tids = g_array_new(false, false, sizeof(u32));
	request->events = events_new();
	return request;
}

void request_free(struct request *request)
{
	g_array_unref(request->cpus);
	g_array_unref(request->pids);
	g_array_unref(request->tids);
	g_array_unref(request->events);
	g_free(request);
}

bool request_add_defaults(struct request *request, const char *list, GError **error)
{
	g_autoptr(GArray) defaults = events_new();

	if (*list && !events_parse(defaults, list, error))
		return false;
	for_each_event(event, defaults) {
		event->named = false;
		if (!events_add(request->events, event, error))
			return false;
	}
	return true;
}

void request_add_stat_defaults(struct request *request)
{
	static const struct fewer_defaults fewer[] = {
		{ DEFAULT_EVENTS ",branches,branch-misses", "branches are not split into user and kernel" },
		{ DEFAULT_EVENTS, "branches and branch-misses are left out" },
		{ "cycles,instructions:u,instructions:k", "branches are left out, and cycles are not split", true },
		{ "cycles,instructions", "branches are left out, and nothing is split", true },
		{},
	};

	request_add_defaults(request, SOFTWARE_EVENTS "," DEFAULT_EVENTS
			     ",branches:u,branches:k,branch-misses:u,branch-misses:k", NULL);
	request->fewer_defaults = fewer;
}

bool request_add_details(struct request *request, unsigned int level, GError **error)
{
	static const char *const details[] = {
		"{cycles,instructions}:W,{branches,branch-misses}:W",
		"{L1-dcache-loads,L1-dcache-load-misses}:W,{LLC-loads,LLC-load-misses}:W",
		"{L1-icache-loads,L1-icache-load-misses}:W,{dTLB-loads,dTLB-load-misses}:W,{iTLB-loads,iTLB-load-misses}:W",
		"{L1-dcache-prefetches,L1-dcache-prefetch-misses}:W",
	};
	bool defaults = false;

	for (unsigned int i = request->events->len; i--;) {
		const struct event *event = &g_array_index(request->events, struct event, i);

		if (event->kind == EVENT_HARDWARE && !event->named) {
			g_array_remove_index(request->events, i);
			defaults = true;
		}
	}
	for (size_t i = !defaults; i <= level && i < G_N_ELEMENTS(details); i++)
		if (!events_parse(request->events, details[i], error))
			return false;
	return true;
}

bool request_counts_type(const struct request *request, const struct core_type *type)
{
	for (unsigned int i = 0; i < request->cpus->len; i++)
		if (ids_contain(type->cpus, g_array_index(request->cpus, u32, i)))
			return true;
	return !request->cpus->len;
}

bool request_can_shrink(const struct request *request)
{
	const struct fewer_defaults *next = request->fewer_defaults;
	bool defaults = false, named = false;

	for_each_event(event, request->events) {
		defaults |= event->kind == EVENT_HARDWARE && !event->named;
		named |= event->kind == EVENT_HARDWARE && event->named;
	}
	return next && next->events && defaults && !(named && next->last_resort);
}

bool request_shrink(struct request *request, GError **error)
{
	const char *fewer = request->fewer_defaults++->events;
	g_autoptr(GArray) before = request->events;

	request->events = events_new();
	for_each_event(event, before)
		if (!(event->kind == EVENT_HARDWARE && !event->named ?
			      request_add_defaults(request, fewer, error) :
			      events_add(request->events, event, error)))
			return false;
	return request_add_metric_events(request, error);
}
