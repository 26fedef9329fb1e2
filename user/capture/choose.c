// SPDX-License-Identifier: GPL-2.0
#include "capture/choose.h"

#include "capture/module/watchdog.h"
#include "capture/perf/addresses.h"
#include "capture/perf/rate.h"
#include "trace/record.h"
#include "util/units.h"

typedef struct source *source_new_fn(const struct request *request, const struct target *target,
				     struct capture_info *info, GError **error);

/* Each try has a description of its own, so that a failed one leaves no trace in it. */
static struct source *try_events(source_new_fn *source_new, const struct request *request,
				 const struct target *target, struct capture_info **result,
				 GError **error)
{
	OWNED(capture_info) *info = capture_info_new(request->invocation);
	struct source *source;

	info->command = g_strdupv(request->command);
	info->whole_cpus = !target->pids->len && !target->tids->len;
	info->cgroup = target->cgroup ? g_strdup(target->cgroup->path) : NULL;
	info->callchains = request->callchains;
	info->regions = request->regions;
	info->only_regions = request->only_regions;
	info->addresses = request->addresses;
	info->nr_cpus = target->cpus->len;
	source = source_new(request, target, info, error);
	if (source)
		*result = g_steal_pointer(&info);
	return source;
}

/* Gives up default events until the rest fit the counters. */
static struct source *try_source(source_new_fn *source_new, struct request *request,
				 const struct target *target, struct capture_info **info, GError **error)
{
	for (;;) {
		g_autoptr(GError) cause = NULL;
		struct source *source = try_events(source_new, request, target, info, &cause);

		if (source)
			return source;
		if (cause->code != ERROR_NO_ROOM || !request_can_shrink(request)) {
			g_propagate_error(error, g_steal_pointer(&cause));
			return NULL;
		}
		if (!request_shrink(request, error))
			return NULL;
	}
}

/* Its triggers are the PMU's events, and nothing else. */
static bool module_would_help(const struct request *request, const GError *refusal)
{
	for_each_event(event, request->events)
		if (event->kind != EVENT_HARDWARE)
			return false;
	return !request->count_only && refusal->code != ERROR_NEEDS_PERF;
}

bool fail_both_sources(const GError *module, const GError *perf, GError **error)
{
	if (perf->code == ERROR_USAGE || !strcmp(perf->message, module->message))
		return fail(error, perf->code, "%s", perf->message);
	return fail(error, perf->code, "neither source can serve\n  module: %s\n  perf: %s", module->message,
		    perf->message);
}

static struct source *fall_back(struct request *request, const struct target *target,
				struct capture_info **info, const GError *refusal, GError **error)
{
	g_autoptr(GError) cause = NULL;
	struct source *source = try_source(perf_source_new, request, target, info, &cause);

	if (!source)
		fail_both_sources(refusal, cause, error);
	/* With no PMU there was no choice to explain, and the perf source says what is missing. */
	if (source && pmu_present())
		notices_add(unless_quiet(request), "taking the perf source: %s%s", refusal->message,
			    module_would_help(request, refusal) ?
			    " (the module samples at less cost, and keeps its own work out of the counts)" : "");
	return source;
}

static struct source *try_sources(struct request *request, const struct target *target,
				  struct capture_info **info, GError **error)
{
	g_autoptr(GError) refusal = NULL;
	struct source *source;

#ifndef __x86_64__
	if (request->regions) {
		fail(error, ERROR_UNAVAILABLE, "markers work only on x86-64; drop --regions");
		return NULL;
	}
#endif
	watchdog_repair(request->notices);
	if (request->addresses)
		return addresses_choose_triggers(request, error) ?
		       try_source(perf_source_new, request, target, info, error) : NULL;
	if (request->source == SOURCE_PERF || request->source == SOURCE_PEBS)
		return try_source(perf_source_new, request, target, info, error);

	source = try_source(module_source_new, request, target, info, &refusal);
	if (source)
		return source;
	if (request->source == SOURCE_AUTO &&
	    (refusal->code == ERROR_UNAVAILABLE || refusal->code == ERROR_NEEDS_PERF))
		return fall_back(request, target, info, refusal, error);
	/* Only perf lets events take turns. */
	if (request->source == SOURCE_AUTO && refusal->code == ERROR_NO_ROOM && request->multiplex)
		return try_source(perf_source_new, request, target, info, error);
	if (refusal->code == ERROR_NEEDS_PERF)
		fail(error, ERROR_UNAVAILABLE, "%s; try --source perf", refusal->message);
	else
		g_propagate_error(error, g_steal_pointer(&refusal));
	return NULL;
}

struct source *choose_source(struct request *request, const struct target *target,
			     struct capture_info **info, GError **error)
{
	const struct fewer_defaults *before = request->fewer_defaults;
	struct source *source = try_sources(request, target, info, error);

	if (source && request->fewer_defaults != before)
		notices_add(unless_quiet(request), "to fit the counters, %s", request->fewer_defaults[-1].loss);
	if (source && request->metric_notice)
		notices_add(unless_quiet(request), "%s", request->metric_notice);
	return source;
}

static void describe_triggers(GString *text, const struct capture_info *info)
{
	if (info->interval_ns)
		g_string_append_printf(text, "a sample every %s", format_duration(info->interval_ns).text);
	for (unsigned int i = 0; i < info_nr_triggers(info); i++) {
		const struct counter_info *trigger = &info->counters[i];

		g_string_append(text, i ? " and every " : "a sample every ");
		if (trigger->period > 1)
			g_string_append_printf(text, "%s ", format_count(trigger->period).text);
		g_string_append(text, trigger->event);
	}
}

/* The share that sampling adds to a busy CPU, or 0 if that depends on the events' rates. */
static double expected_overhead(const struct capture_info *info)
{
	const struct core_type_info *core = &info->core_types[0];
	const struct cost *cost = &core->costs[PMUSAMP_WORK_USER][0];
	const struct counter_info *trigger = &info->counters[0];

	if (info->interval_ns)
		return (double)core->cost_ns[PMUSAMP_WORK_USER] / info->interval_ns;
	/* In a virtual machine, most of a sample's time passes with the counters stopped. */
	if (info_nr_triggers(info) == 1 && trigger->quantity == QUANTITY_CYCLES &&
	    trigger->modes == PMUSAMP_RING_BOTH)
		return MAX(cost->counted + cost->missed,
			   core->cost_ns[PMUSAMP_WORK_USER] * (core->clock_khz / 1e6)) / trigger->period;
	return 0;
}

/* The timer's period is wall time. A counter's is the program's, and samples come on top. */
static bool will_be_throttled(const struct capture_info *info)
{
	double added = expected_overhead(info);

	return info->max_overhead &&
	       100 * (info->interval_ns ? added : added / (1 + added)) > info->max_overhead;
}

char *describe_capture(const struct capture_info *info)
{
	GString *text = g_string_new(NULL);
	double percent = 100 * expected_overhead(info);

	g_string_printf(text, "%s source, ", info->source);
	if (!info->interval_ns && !info_nr_triggers(info))
		return g_string_free(g_string_append(text, "counting with no samples"), FALSE);
	describe_triggers(text, info);
	if (!info->calibrated)
		g_string_append(text, "; its overhead is not measured, and stays in the counts");
	else if (will_be_throttled(info))
		g_string_append_printf(text, "; a sample takes %s, so fewer will be taken, to keep the overhead under %u%%",
				       format_duration(info->core_types[0].cost_ns[PMUSAMP_WORK_USER]).text,
				       info->max_overhead);
	else if (percent >= 0.1)
		g_string_append_printf(text, "; expected overhead %.1f%%", percent);
	else if (percent > 0)
		g_string_append(text, "; expected overhead under 0.1%");
	else
		g_string_append_printf(text, "; expected overhead %s a sample",
				       format_duration(info->core_types[0].cost_ns[PMUSAMP_WORK_USER]).text);
	return g_string_free(text, FALSE);
}

/* On a busy CPU, or 0 if that depends on the events' rates. */
static double samples_a_second(const struct capture_info *info)
{
	const struct core_type_info *core = &info->core_types[0];
	double cost_ns = core->cost_ns[PMUSAMP_WORK_USER], apart_ns = info->interval_ns;

	if (info_nr_triggers(info) == 1 && info->counters[0].quantity == QUANTITY_CYCLES)
		apart_ns = cost_ns + info->counters[0].period *
				     (core->clock_khz ? 1e6 / core->clock_khz : 1e9 / perf_rate_limit().clock_hz);
	if (!apart_ns)
		return 0;
	return 1e9 / MAX(apart_ns, info->max_overhead ? 100 * cost_ns / info->max_overhead : 0);
}

char *describe_volume(const struct capture_info *info)
{
	size_t size = record_sample_size(info->nr_counters);
	double bytes = size * samples_a_second(info);
	GString *text = g_string_new(NULL);

	if (bytes >= 1)
		g_string_printf(text, "about %s of samples a second from each busy CPU", format_size(bytes).text);
	else
		g_string_printf(text, "%zu bytes a sample", size);
	if (bytes >= 1 && info->whole_cpus && info->nr_cpus > 1)
		g_string_append_printf(text, ", or %s from all %u", format_size(bytes * info->nr_cpus).text,
				       info->nr_cpus);
	if (info->callchains)
		g_string_append(text, ", plus 8 bytes for each caller");
	return g_string_free(text, FALSE);
}

/* Chosen threads may keep any number of CPUs busy, so they are taken for one. */
bool check_volume(const struct request *request, const struct capture_info *info, GError **error)
{
	double rate;

	if (!request->keep_ns)
		return true;
	rate = record_sample_size(info->nr_counters) * samples_a_second(info) * (info->whole_cpus ? info->nr_cpus : 1);
	if (rate * request->keep_ns / NSEC_PER_SEC <= request->keep_bytes)
		return true;
	return fail(error, ERROR_USAGE,
		    "at about %s a second, %s would not fit in the limit of %s; keep %s at most, sample less often, or raise --keep-memory",
		    format_size(rate).text, format_duration(request->keep_ns).text, format_size(request->keep_bytes).text,
		    format_duration(0.99 * request->keep_bytes / rate * NSEC_PER_SEC).text);
}
