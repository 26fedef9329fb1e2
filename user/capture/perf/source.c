// SPDX-License-Identifier: GPL-2.0
/* perf as a source: starts the sampler or the counter, and says what either will leave out. */
#include "capture/source.h"

#include "capture/perf/counter.h"
#include "capture/perf/pebs.h"
#include "capture/perf/sampler.h"
#include "trace/warnings.h"
#include "util/proc.h"
#include "util/units.h"

static bool wants_hardware(const struct request *request)
{
	for_each_event(event, request->events)
		if (event->kind == EVENT_HARDWARE)
			return true;
	return false;
}

/* Why the default trigger is not the usual one, or that a named one is too fast. */
static void explain_rate(const struct setup *setup, struct notices *caveats)
{
	const struct counter_info *trigger = &setup->info->counters[0];
	const struct rate_limit *limit = &setup->limit;
	struct plan_rules usual = setup_usual_rules(setup);
	u64 interval = setup->plan->interval_ns;
	u64 period = trigger->quantity == QUANTITY_CYCLES ? trigger->period : 0;
	g_autofree char *rate = g_strdup_printf("%s samples a second (kernel.perf_event_max_sample_rate)",
						format_count(limit->max_rate).text);

	if (setup->plan->default_trigger && interval > usual.interval_ns)
		notices_add(caveats, "took %s rather than %s, to stay well under perf's limit of %s",
			    format_duration(interval).text, format_duration(usual.interval_ns).text, rate);
	else if (setup->plan->default_trigger && period > usual.period_cycles)
		notices_add(caveats,
			    "took %s cycles rather than %s, to stay well under perf's limit of %s at %.1f GHz",
			    format_count(period).text, format_count(usual.period_cycles).text, rate,
			    limit->clock_hz / 1e9);
	else if (interval && interval < limit->min_interval_ns)
		notices_add(caveats, "perf will throttle an interval under %s, as its limit is %s",
			    format_duration(limit->min_interval_ns).text, rate);
	else if (period && period < limit->min_period_cycles)
		notices_add(caveats,
			    "perf will throttle a period under %s cycles on a busy CPU, as its limit is %s",
			    format_count(limit->min_period_cycles).text, rate);
}

static void explain_threads(const struct setup *setup, struct notices *caveats)
{
	if (setup->info->mixed_rows)
		notices_add(setup->request->notices, "%s", warnings_mixed_rows(setup->info));
	else if (setup->request->no_switch_rows || setup->pebs)
		notices_add(caveats, "context switches end no rows; each thread has counters of its own, so its counts stay exact");

	if (setup->method == METHOD_FIRST_THREADS)
		notices_add(caveats, "new threads and children get no samples, only their totals in the last rows; to sample them, %s or use Linux 6.12",
			    privilege_advice());
}

static void list_caveats(const struct setup *setup, struct notices *caveats)
{
	if (!pmu_present() && wants_hardware(setup->request))
		notices_add(caveats, "this machine has no PMU, as is usual in a virtual machine, so only software events are counted");
	if (!setup->can.kernel)
		notices_add(caveats, "counting user mode only; for the kernel too, %s or set kernel.perf_event_paranoid to 1",
			    privilege_advice());
	if (!setup->request->count_only && !setup->pebs)
		explain_rate(setup, caveats);
	explain_threads(setup, caveats);
	if (setup->request->regions)
		notices_add(caveats, "the markers' own work stays in the counts%s",
			    setup_samples_switches(setup) ? "" :
			    ", and what a thread counts just before it moves to another CPU may go to the wrong region; pin it with taskset");
	if (setup->multiplex)
		notices_add(caveats, "more events than counters, so they take turns on the perf source; totals are scaled estimates, and --passes gives exact ones");
}

struct source *perf_source_new(const struct request *request, const struct target *target,
			       struct capture_info *info, GError **error)
{
	struct source *source;
	struct setup setup;

	if (!setup_init(&setup, request, target, info, error))
		return NULL;
	if (request->source == SOURCE_PEBS && !pebs_check(&setup, error)) {
		plan_free(setup.plan);
		return NULL;
	}
	source = setup_takes_samples(&setup) ? perf_sampler_new(&setup, error) :
					       perf_counter_new(&setup, error);
	if (source)
		list_caveats(&setup, &source->caveats);
	return source;
}

bool perf_can_serve(const struct request *request, const struct target *target, struct capture_info *info,
		    GError **error)
{
	struct setup setup;

	if (!setup_init(&setup, request, target, info, error))
		return false;
	plan_free(setup.plan);
	return true;
}
