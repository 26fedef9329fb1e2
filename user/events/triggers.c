// SPDX-License-Identifier: GPL-2.0
#include "events/triggers.h"

#include "util/units.h"

static bool check_period(const char *event, enum quantity quantity, u64 period, GError **error)
{
	u64 least = quantity == QUANTITY_CYCLES ? PMUSAMP_MIN_CYCLES : 1;

	if (period < least || period > PMUSAMP_MAX_PERIOD)
		return fail(error, ERROR_USAGE,
			    "'%" PRIu64 "' cannot be the period of %s; give one from %" PRIu64 " to %s",
			    period, event, least, format_rounded(PMUSAMP_MAX_PERIOD).text);
	return true;
}

static bool set_period(struct event *event, const char *text, GError **error)
{
	u64 period;

	if (!parse_count(text, &period, error) ||
	    !check_period(event->spelling, event->quantity, period, error))
		return false;
	if (event->period && event->period != period)
		return fail(error, ERROR_USAGE, "'%s' is a second period for %s; give it one", text,
			    event->spelling);
	event->period = period;
	return true;
}

/* "10,000" is one number to its writer, even with two events to share it between. */
static bool apply_periods(const char *text, GArray *typed, struct request *request, GError **error)
{
	g_auto(GStrv) periods = g_strsplit(text, ",", -1);
	unsigned int count = g_strv_length(periods);
	bool thousands = g_regex_match_simple("^\\s*\\d{1,3}(,\\d{3})+\\s*$", text, 0, 0);

	if (thousands && (count != typed->len || strstr(text, ",0")))
		count = 1;
	if (count <= 1 && request->events->len)
		return parse_count(text, &request->period_cycles, error) &&
		       check_period(request->addresses ? "accesses" : "cycles",
				    request->addresses ? QUANTITY_OTHER : QUANTITY_CYCLES,
				    request->period_cycles, error);
	if (count <= 1)
		return set_period(&g_array_index(typed, struct event, 0), text, error);
	if (count != typed->len)
		return fail(error, ERROR_USAGE,
			    "'%s' has %u periods, and -e has %u event%s; give one period, or one for each",
			    text, count, typed->len, typed->len == 1 ? "" : "s");
	for (unsigned int i = 0; i < count; i++)
		if (!set_period(&g_array_index(typed, struct event, i), periods[i], error))
			return false;
	return true;
}

static bool apply_every(const char *text, struct request *request, GError **error)
{
	const char *equals = strrchr(text, '=');
	g_autoptr(GArray) events = events_new();
	g_autofree char *name = NULL;
	struct event *event;

	if (!equals || strchr(equals, '/'))
		return fail(error, ERROR_USAGE, "'%s' has no period; write it like instructions:u=1M", text);
	name = g_strndup(text, equals - text);
	if (!events_parse(events, name, error))
		return false;
	if (events->len != 1)
		return fail(error, ERROR_USAGE, "'%s' is several events; repeat the option for each", name);
	event = &g_array_index(events, struct event, 0);

	/* An event that has a column under another spelling needs no second one. */
	for_each_event(column, request->events) {
		if (event_same(column, event) && column->modes == event->modes) {
			column->named = true;
			return set_period(column, equals + 1, error);
		}
	}
	return set_period(event, equals + 1, error) && events_add(request->events, event, error);
}

bool parse_interval(const char *text, u64 *ns, GError **error)
{
	if (!parse_duration(text, ns, error))
		return false;
	if (*ns < PMUSAMP_MIN_INTERVAL_NS || *ns > PMUSAMP_MAX_INTERVAL_NS)
		return fail(error, ERROR_USAGE, "'%s' cannot be an interval; give one from %s to %llu hours",
			    text, format_duration(PMUSAMP_MIN_INTERVAL_NS).text,
			    PMUSAMP_MAX_INTERVAL_NS / NSEC_PER_SEC / 3600);
	return true;
}

static bool parse_frequency(const char *text, u64 *ns, GError **error)
{
	g_autofree char *number = g_strstrip(g_ascii_strdown(text, -1));
	const u64 most = NSEC_PER_SEC / PMUSAMP_MIN_INTERVAL_NS;
	u64 hz = most;

	if (g_str_has_suffix(number, "hz"))
		number[strlen(number) - 2] = '\0';
	if (strcmp(number, "max") && !parse_count(number, &hz, error))
		return false;
	if (!hz || hz > most)
		return fail(error, ERROR_USAGE, "'%s' cannot be a frequency; give one from 1 to %" PRIu64,
			    text, most);
	*ns = (NSEC_PER_SEC + hz / 2) / hz;
	return true;
}

static bool blame(const char *option, GError **error)
{
	g_prefix_error(error, "%s: ", option);
	return false;
}

static bool check_request(const struct request *request, const char *timer, GError **error)
{
	const char *trigger = request->period_cycles ? "cycles" : NULL;

	for_each_event(event, request->events) {
		if (!event->period)
			continue;
		if (!check_period(event->spelling, event->quantity, event->period, error))
			return false;
		trigger = event->spelling;
	}
	if (timer && trigger)
		return fail(error, ERROR_USAGE,
			    "'%s' asks for a timer, but %s has a period; sample by one or the other",
			    timer, trigger);
	return true;
}

bool triggers_apply(const struct trigger_options *options, GArray *typed, struct request *request,
		    GError **error)
{
	if (options->interval && options->frequency)
		return fail(error, ERROR_USAGE, "-I '%s' and -F '%s' both set the timer; give one",
			    options->interval, options->frequency);
	if (options->interval && !parse_interval(options->interval, &request->interval_ns, error))
		return blame("-I", error);
	if (options->frequency && !parse_frequency(options->frequency, &request->interval_ns, error))
		return blame("-F", error);
	if (options->periods && !apply_periods(options->periods, typed, request, error))
		return blame("-c", error);
	for_each_event(event, typed)
		if (!events_add(request->events, event, error))
			return false;
	for (unsigned int i = 0; i < options->every->len; i++)
		if (!apply_every(options->every->pdata[i], request, error))
			return blame("--every", error);
	return check_request(request, options->interval ?: options->frequency, error);
}
