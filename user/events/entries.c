// SPDX-License-Identifier: GPL-2.0
#include "events/entries.h"

const struct entry_kind entry_kinds[] = {
	[ENTRY_SYSTEM_CALL] = { "system-calls", { "raw_syscalls:sys_enter" } },
	[ENTRY_FAULT] = { "faults", { "page-faults:u" } },
	[ENTRY_INTERRUPT] = { "interrupts", {
		"irq:irq_handler_entry", "irq_vectors:local_timer_entry", "irq_vectors:reschedule_entry",
		"irq_vectors:call_function_entry", "irq_vectors:call_function_single_entry",
		"irq_vectors:irq_work_entry",
	} },
};

const char *const entry_measures[] = { "instructions", "cycles", "L1-dcache-loads" };

static bool exists(const char *name)
{
	g_autoptr(GArray) events = events_new();

	return events_parse(events, name, NULL);
}

bool request_count_entries(struct request *request, GError **error)
{
	g_autoptr(GArray) before = request->events;
	bool complete = true;

	request->events = events_new();
	request->fewer_defaults = NULL;
	for (size_t i = 0; i < NR_ENTRY_MEASURES; i++) {
		g_autofree char *list = g_strconcat(entry_measures[i], ":u,", entry_measures[i], ":k", NULL);

		if (!request_add_defaults(request, list, error))
			return false;
	}
	for_each_event(event, before)
		if (event->named && !events_add(request->events, event, error))
			return false;
	for (const struct entry_kind *kind = entry_kinds; kind < entry_kinds + NR_ENTRY_KINDS; kind++) {
		bool visible = exists(kind->events[0]);

		complete &= visible;
		for (const char *const *name = kind->events; visible && *name; name++)
			if (exists(*name) && !request_add_defaults(request, *name, error))
				return false;
	}
	if (!complete)
		notices_add(unless_quiet(request),
			    "system calls and interrupts are counted by tracepoints; %s",
			    tracepoints_visible() ? "this kernel lacks some of them" : tracepoints_advice());
	return true;
}
