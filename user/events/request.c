// SPDX-License-Identifier: GPL-2.0
#include "events/request.h"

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

	if (!events_parse(defaults, list, error))
		return false;
	for_each_event(event, defaults) {
		event->named = false;
		if (!events_add(request->events, event, error))
			return false;
	}
	return true;
}
