// SPDX-License-Identifier: GPL-2.0
#include "events/names.h"

#include <fnmatch.h>

#include "events/builtin.h"
#include "events/nearest.h"
#include "events/perf-abi.h"
#include "events/pmu.h"
#include "events/tracepoints.h"
#include "events/vendor.h"

static const struct {
	const char *name;
	const char *description;
} tool_events[] = {
	{ DURATION_TIME, "The time elapsed, in nanoseconds; only in stat" },
	{ USER_TIME, "The command's CPU time in user mode, in nanoseconds; only in stat" },
	{ SYSTEM_TIME, "The command's CPU time in the kernel, in nanoseconds; only in stat" },
};

static bool encode_tool_event(struct event *event, const char *name)
{
	for (size_t i = 0; i < G_N_ELEMENTS(tool_events); i++) {
		if (!strcmp(name, tool_events[i].name)) {
			event->kind = EVENT_TOOL;
			event->encodings[0].config = i + 1;
			event->base = g_strdup(name);
			return true;
		}
	}
	return false;
}

static bool encode_tracepoint(struct event *event, const char *name)
{
	u64 id;

	tracepoints_mount();
	if (!tracepoint_id(name, &id))
		return false;
	event_encode_everywhere(event, EVENT_TRACEPOINT, PERF_TYPE_TRACEPOINT, id);
	event->base = g_strdup(name);
	return true;
}

/* The vendors' names have dots or underscores, but so has the slip "branch_misses". */
static bool is_like_vendors(const char *name)
{
	g_autofree char *dashed = g_strdelimit(g_ascii_strdown(name, -1), "_.", '-');

	return strpbrk(name, "_.") && !builtin_exists(dashed);
}

static void consider(const char *name, const char *description G_GNUC_UNUSED, void *search)
{
	nearest_consider(search, name);
}

static char *nearest_names(const char *name)
{
	struct nearest search = { name };

	for (enum event_family family = 0; family < NR_FAMILIES; family++)
		if (family != FAMILY_TRACEPOINT || strchr(name, ':') || !search.best[0].name)
			events_each(family, consider, &search);
	return nearest_finish(&search);
}

static bool fail_unknown(const char *name, GError **error)
{
	g_autofree char *nearest = nearest_names(name);
	g_autofree char *guess = nearest ? g_strdup_printf("did you mean %s?", nearest) : NULL;
	g_autofree char *why = is_like_vendors(name) ? vendor_why_unknown() : NULL;

	if (why)
		return fail(error, ERROR_USAGE,
			    "cannot look up the event '%s': %s; give its code from the vendor's manual, in the form cpu/event=0xd1,umask=0x8/%s%s",
			    name, why, guess ? "; or " : "", guess ?: "");
	return fail(error, ERROR_USAGE, "there is no event '%s'; %s", name,
		    guess ?: "'pmusamp list' shows what there is");
}

static bool fail_no_tracefs(const char *name, GError **error)
{
	return fail(error, ERROR_UNAVAILABLE,
		    "cannot look up the tracepoint '%s', as /sys/kernel/tracing cannot be read; %s",
		    name, tracepoints_advice());
}

struct search {
	const char *pattern;
	GPtrArray *names;
};

static void add_if_matching(const char *name, const char *description G_GNUC_UNUSED, void *data)
{
	const struct search *search = data;

	if (!fnmatch(search->pattern, name, FNM_CASEFOLD))
		g_ptr_array_add(search->names, g_strdup(name));
}

GPtrArray *names_matching(const char *pattern, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	if (!strchr(pattern, ':')) {
		fail(error, ERROR_USAGE,
		     "'%s' has a wildcard, which only tracepoints take, as in 'sched:*'; 'pmusamp list' finds other names",
		     pattern);
		return NULL;
	}
	tracepoints_mount();
	tracepoints_each(add_if_matching, &(struct search){ pattern, names });
	if (names->len)
		return g_steal_pointer(&names);
	if (tracepoints_visible())
		fail(error, ERROR_USAGE, "no tracepoint matches '%s'; 'pmusamp list tracepoint' shows what there is", pattern);
	else
		fail_no_tracefs(pattern, error);
	return NULL;
}

bool name_encode(struct event *event, const char *name, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);
	const char *colon = strchr(name, ':');
	bool like_tracepoint = colon && !strchr(colon + 1, ':');
	GError *refusal = NULL;

	if (builtin_encode_software(event, lower) || builtin_encode_hardware(event, lower) ||
	    encode_tool_event(event, lower) ||
	    (like_tracepoint && (encode_tracepoint(event, name) || encode_tracepoint(event, lower))))
		return true;
	if (pmu_encode_alias(event, lower) || vendor_encode(event, name, &refusal)) {
		event->base = g_steal_pointer(&lower);
		return true;
	}

	if (refusal) {
		g_propagate_error(error, refusal);
		return false;
	}
	if (like_tracepoint && !tracepoints_visible())
		return fail_no_tracefs(name, error);
	return fail_unknown(name, error);
}

void events_each(enum event_family family, event_name_fn *fn, void *data)
{
	switch (family) {
	case FAMILY_ALIAS:
		pmu_each_alias(fn, data);
		break;
	case FAMILY_VENDOR:
		vendor_each(fn, data);
		break;
	case FAMILY_TRACEPOINT:
		tracepoints_each(fn, data);
		break;
	default:
		builtin_each(family, fn, data);
		for (size_t i = 0; family == FAMILY_SOFTWARE && i < G_N_ELEMENTS(tool_events); i++)
			fn(tool_events[i].name, tool_events[i].description, data);
	}
}
