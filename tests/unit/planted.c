// SPDX-License-Identifier: GPL-2.0
#include "planted.h"

#include "events/request.h"

struct capture_info *planted_info(const char *events)
{
	static const struct plan_rules rules = { PLANTED_PERIOD, .hardware = true, .kernel = true };
	struct capture_info *info = capture_info_new(NULL);
	OWNED(request) *request = request_new();
	g_autoptr(GError) error = NULL;
	struct plan *plan = NULL;

	if (events_parse(request->events, events, &error))
		plan = plan_new(request, &rules, info, &error);
	if (!plan)
		g_error("%s", error->message);
	plan_free(plan);
	return info;
}
