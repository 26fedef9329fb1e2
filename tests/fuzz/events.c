// SPDX-License-Identifier: GPL-2.0
/* The parsers of events and units, and the plan. The first byte picks the machine and its rules. */
#include <stdlib.h>

#include "../unit/fake-sysfs.h"
#include "events/request.h"
#include "util/units.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size);

static void check_plan(const struct request *request, u8 choice)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	struct plan_rules rules = { 10000, 0, (choice & 3) != FAKE_NO_PMU, choice & 4 };
	OWNED(plan) *plan = plan_new(request, &rules, info, NULL);

	for (const struct column_info *c = info->columns; plan && c < info->columns + info->nr_columns; c++) {
		g_assert(*c->name);
		g_assert(c->a >= 0 && c->a < (int)info->nr_counters);
		g_assert(!c->sign || (c->b >= 0 && c->modes != PMUSAMP_RING_USER));
	}
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	g_autofree char *text = size ? g_strndup((const char *)data + 1, size - 1) : NULL;
	OWNED(request) *request = request_new();
	g_autoptr(GError) error = NULL;
	u64 value;

	if (!size)
		return 0;
	parse_duration(text, &value, NULL);
	parse_count(text, &value, NULL);
	parse_ids(text, 1, request->pids, NULL);
	parse_cpus(text, request->cpus, NULL);

	/* Its smallest table: each unknown name is compared with all that it holds. */
	setenv("LIBPFM_FORCE_PMU", "ix86arch", false);
	setenv("PATH", "/nonexistent", true);
	fake_sysfs(*data & 3);
	request->count_only = *data & 8;
	if (events_parse(request->events, text, &error))
		check_plan(request, *data);
	else
		g_assert(error && *error->message);
	return 0;
}
