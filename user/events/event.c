// SPDX-License-Identifier: GPL-2.0
/* Parsed events, and arrays of them. */
#include "events/events.h"
#include "events/perf-abi.h"

/* Fields that were added since the first release are not here. They give way to an event of their name. */
static const char *const fixed_columns[] = {
	"time_ns", "dur_ns", "cpu", "pid", "tid", "comm", "interval", "reason", "flags", "ip",
	"trigger", "sampler_cycles", "sampler_instructions", "elapsed_ns", "mode", "dso", "symbol",
	"dropped", NULL,
};

static void event_clear(void *data)
{
	struct event *event = data;

	g_free(event->spelling);
	g_free(event->base);
	g_free(event->column);
}

GArray *events_new(void)
{
	GArray *events = g_array_new(false, true, sizeof(struct event));

	g_array_set_clear_func(events, event_clear);
	return events;
}

struct event *events_append(GArray *events, const struct event *event)
{
	struct event copy = *event;

	copy.spelling = g_strdup(event->spelling);
	copy.base = g_strdup(event->base);
	copy.column = g_strdup(event->column);
	g_array_append_val(events, copy);
	return &g_array_index(events, struct event, events->len - 1);
}

static bool merge(struct event *old, const struct event *new, GError **error)
{
	if (!event_same(old, new) || old->modes != new->modes)
		return fail(error, ERROR_USAGE,
			    "'%s' and '%s' would both be the column '%s'; give one another with /name=NAME/",
			    old->spelling, new->spelling, new->column);
	if (old->period && new->period && old->period != new->period)
		return fail(error, ERROR_USAGE,
			    "'%s' has two periods, %" PRIu64 " and %" PRIu64 "; give it one",
			    new->spelling, old->period, new->period);
	old->period = old->period ?: new->period;
	old->named |= new->named;
	old->groups |= new->groups;
	old->weak |= new->weak;
	return true;
}

bool is_fixed_column(const char *name)
{
	g_autofree char *lower = g_ascii_strdown(name, -1);

	return g_strv_contains(fixed_columns, lower);
}

bool events_add(GArray *events, const struct event *event, GError **error)
{
	g_autofree char *lower = g_ascii_strdown(event->column, -1);

	if (is_fixed_column(lower))
		return fail(error, ERROR_USAGE,
			    "every row has a column '%s' already; give '%s' another name", lower,
			    event->spelling);
	/* Spreadsheets and SQL do not tell headings apart by their case. */
	for_each_event(old, events)
		if (!g_ascii_strcasecmp(old->column, event->column))
			return merge(old, event, error);
	if (events->len == MAX_EVENTS)
		return fail(error, ERROR_USAGE, "a capture takes %d events at most; drop '%s' and the rest",
			    MAX_EVENTS, event->spelling);
	events_append(events, event);
	return true;
}

void event_encode_everywhere(struct event *event, enum event_kind kind, u32 type, u64 config)
{
	event->kind = kind;
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++)
		event->encodings[i] = (struct encoding){ true, type, config };
}

bool event_same(const struct event *a, const struct event *b)
{
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++) {
		const struct encoding *x = &a->encodings[i], *y = &b->encodings[i];

		if (x->present != y->present || x->type != y->type || x->config != y->config ||
		    x->config1 != y->config1 || x->config2 != y->config2)
			return false;
	}
	return true;
}

bool event_present(const struct event *event)
{
	for (unsigned int i = 0; i < MAX_CORE_TYPES; i++)
		if (event->encodings[i].present)
			return true;
	return false;
}

static bool is_software(const struct event *event, enum perf_sw_ids id)
{
	return event->kind == EVENT_SOFTWARE && event->encodings[0].config == id;
}

bool event_is_clock(const struct event *event)
{
	return is_software(event, PERF_COUNT_SW_TASK_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_CPU_CLOCK);
}

bool event_needs_kernel(const struct event *event)
{
	/* The tracepoints of system calls are charged to the caller's mode. */
	if (event->kind == EVENT_TRACEPOINT)
		return g_ascii_strncasecmp(event->spelling, "syscalls:", strlen("syscalls:"));
	return is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES) ||
	       is_software(event, PERF_COUNT_SW_CPU_MIGRATIONS) ||
	       is_software(event, PERF_COUNT_SW_CGROUP_SWITCHES);
}

static void extend(char **text, const char *suffix)
{
	g_autofree char *old = *text;

	*text = g_strconcat(old, suffix, NULL);
}

void event_narrow(struct event *event, unsigned int mode)
{
	bool user = mode == PMUSAMP_RING_USER;

	extend(&event->spelling, g_str_has_suffix(event->spelling, "/") ? "" : ":");
	extend(&event->spelling, user ? "u" : "k");
	extend(&event->column, user ? "_u" : "_k");
	event->modes = mode;
	event->any_mode = false;
}
