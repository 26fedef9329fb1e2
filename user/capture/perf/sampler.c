// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/sampler.h"

#include "capture/perf/hotplug.h"
#include "capture/perf/pause.h"
#include "capture/perf/pebs.h"
#include "capture/perf/restart.h"
#include "trace/warnings.h"
#include "util/units.h"

/* How long after its time a record may still be on its way into a ring. */
#define RECORD_LAG_NS (2 * NSEC_PER_MSEC)

/* A context switch costs about as much as a sample. Up to so many are not worth a notice. */
#define FEW_SWITCHES 100

struct sampler {
	struct source source;
	struct setup setup;
	struct decoder decoder;
	struct event_sets sets;
	struct hotplug *hotplug;
	struct restart_timer restarts;
	GArray *interrupts;	/* with PEBS: as at the start */
	u64 stop_ns;		/* 0 until then */
};

static struct sampler *to_sampler(struct source *source)
{
	return container_of(source, struct sampler, source);
}

static void decode_until(struct sampler *sampler, u64 until)
{
	struct event_sets *sets = &sampler->sets;
	struct decoder *decoder = &sampler->decoder;

	if (sampler->setup.pebs && sets->buffers.mapped->len) {
		/* Reading a group has the kernel drain the samples that the CPUs still hold. */
		for_each_pointer(const struct event_set, set, sets->all)
			group_read(set->group, &(struct reading){}, NULL);
		decoder->clock_offset = pebs_clock_offset(sets->buffers.mapped->pdata[0]);
	}
	perf_rings_read(&sets->buffers, until - decoder->clock_offset, decode, decoder);
}

static void flush(struct sampler *sampler)
{
	const struct event_sets *sets = &sampler->sets;

	for (unsigned int i = 0; i < sets->tasks->len; i++)
		decoder_flush_task(&sampler->decoder, sets->tasks->pdata[i], sampler->stop_ns);
	for (unsigned int i = 0; !sets->tasks->len && i < sets->all->len; i++)
		decoder_flush_cpu(&sampler->decoder, sets->all->pdata[i], PMUSAMP_REASON_STOP,
				  sampler->stop_ns);
}

/* The threads that are to get events are known from the records so far. */
static bool open_cpu(u32 cpu, void *data, GError **error)
{
	struct sampler *sampler = data;

	decode_until(sampler, monotonic_ns());
	return event_sets_open_cpu(&sampler->sets, cpu, error);
}

static void close_cpu(u32 cpu, void *data)
{
	struct sampler *sampler = data;

	decode_until(sampler, monotonic_ns());
	event_sets_close_cpu(&sampler->sets, cpu);
}

static const struct hotplug_ops whole_cpu_ops = { open_cpu, close_cpu };
static const struct hotplug_ops thread_ops = { open_cpu };

static bool sampler_start(struct source *source, GError **error)
{
	struct sampler *sampler = to_sampler(source);
	const GPtrArray *sets = sampler->sets.all;

	hotplug_start(sampler->hotplug);
	if (sampler->setup.pebs)
		sampler->interrupts = pebs_read_interrupts();
	sampler->setup.info->epoch_ns = monotonic_ns();
	if (sampler->setup.target->on_exec && sampler->sets.tasks->len) {
		/* The exec does it. */
		sampler->sets.enabled = true;
		return true;
	}
	event_sets_enable(&sampler->sets, true);
	for_each_pointer(const struct event_set, set, sets)
		if (!set->task && !group_read(set->group, &(struct reading){}, error))
			return false;
	return true;
}

static bool sampler_next(struct source *source, struct block *block, GError **error G_GNUC_UNUSED)
{
	struct sampler *sampler = to_sampler(source);
	struct decoder *decoder = &sampler->decoder;
	u64 now;

	if (emitter_next(decoder->emitter, block))
		return true;
	if (!sampler->stop_ns)
		hotplug_check(sampler->hotplug);
	now = sampler->stop_ns ?: monotonic_ns();
	decode_until(sampler, now);
	if (sampler->stop_ns)
		flush(sampler);
	else
		restart_overdue(&sampler->restarts, &sampler->sets, now);
	source->ended = decoder->failure;
	emitter_seal(decoder->emitter, sampler->stop_ns ?: now - RECORD_LAG_NS);
	return emitter_next(decoder->emitter, block);
}

static bool sampler_enable(struct source *source, bool on, GError **error G_GNUC_UNUSED)
{
	(on ? event_sets_resume : event_sets_pause)(&to_sampler(source)->sets);
	return true;
}

static bool sampler_stop(struct source *source, GError **error G_GNUC_UNUSED)
{
	struct sampler *sampler = to_sampler(source);

	hotplug_stop(sampler->hotplug);
	event_sets_sample_last(&sampler->sets);
	event_sets_enable(&sampler->sets, false);
	sampler->stop_ns = monotonic_ns();
	return true;
}

/* The kernel lowers its limit when samples take long, so it is read anew. */
static void warn_of_throttling(const struct setup *setup, struct outcome *outcome)
{
	g_autofree char *cause = g_strdup_printf("perf throttled the sampling, at its limit of %s samples a second",
						 format_count(perf_rate_limit().max_rate).text);

	if (rate_throttles_groups())
		warnings_add(outcome, g_strconcat(cause, ", and this kernel then stops counting: the totals are too low; sample less often", NULL));
	else if (!setup->extra_counters && info_nr_triggers(setup->info))
		warnings_add(outcome, g_strconcat(cause, ", and no second counter stood in for the trigger: its total is too low; sample less often, or drop an event", NULL));
}

/* The ways in which the rows can fail to sum to the truth. */
static void warn_of_wrong_totals(const struct sampler *sampler, struct outcome *outcome)
{
	warnings_add(outcome, hotplug_late_text(sampler->hotplug));
	warnings_add(outcome, hotplug_failed_text(sampler->hotplug));
	if (sampler->sets.missed_children)
		warnings_add(outcome, g_strdup(HOTPLUG_MISSED_CHILDREN));
	if (sampler->decoder.throttled)
		warn_of_throttling(&sampler->setup, outcome);
	if (outcome->dropped && sampler->setup.method == METHOD_FILTERED)
		warnings_add(outcome, g_strdup("a ring was full: rows marked lost may hold other programs' work, and children born meanwhile may be missing; sample less often, or raise --ring-kb"));
}

static void sampler_finish(struct source *source, struct outcome *outcome)
{
	struct sampler *sampler = to_sampler(source);

	emitter_finish(sampler->decoder.emitter, outcome);
	outcome->missed = sampler->decoder.missed;
	if (!sampler->decoder.failure)
		setup_check_totals(&sampler->setup, outcome, &sampler->decoder.failure);
	if (sampler->decoder.failure)
		outcome->failure = g_strdup(sampler->decoder.failure->message);
	warn_of_wrong_totals(sampler, outcome);
	if (sampler->setup.pebs)
		pebs_explain_interrupts(&sampler->setup, sampler->interrupts, sampler->decoder.nr_drains,
					outcome, &source->caveats);
	if (!sampler->setup.request->count_only && !sampler->setup.request->passes &&
	    sampler->decoder.nr_switches > MAX(outcome->samples, FEW_SWITCHES))
		notices_add(&source->caveats,
			    "each context switch ends a row, and these %s cost more than the samples did; --no-switch-rows turns that off",
			    format_count(sampler->decoder.nr_switches).text);
}

static void sampler_free(struct source *source)
{
	struct sampler *sampler = to_sampler(source);

	restart_timer_uninit(&sampler->restarts);
	g_clear_pointer(&sampler->interrupts, g_array_unref);
	g_clear_pointer(&sampler->hotplug, hotplug_free);
	event_sets_close(&sampler->sets);
	decoder_uninit(&sampler->decoder);
	plan_free(sampler->setup.plan);
	g_free(sampler);
}

static bool open_all(struct sampler *sampler, GError **error)
{
	struct event_sets *sets = &sampler->sets;

	if (!event_sets_init(sets, &sampler->decoder, error))
		return false;
	sampler->hotplug = hotplug_new(sampler->setup.target->cpus, sets->buffers.epoll,
				       setup_on_threads(&sampler->setup) ? &thread_ops : &whole_cpu_ops,
				       sampler);
	if (!event_sets_open(sets, error))
		return false;
	for (unsigned int i = 0; i < sets->nr_rings; i++)
		if (sets->rings[i].buffer.kpage)
			hotplug_set_open(sampler->hotplug, sets->rings[i].cpu);
	return restart_timer_init(&sampler->restarts, sets, error);
}

struct source *perf_sampler_new(const struct setup *setup, GError **error)
{
	struct sampler *sampler = g_new0(struct sampler, 1);

	sampler->setup = *setup;
	sampler->restarts.fd = -1;
	decoder_init(&sampler->decoder, &sampler->setup);
	if (!open_all(sampler, error)) {
		sampler_free(&sampler->source);
		return NULL;
	}
	sampler->source = (struct source){
		.fd = sampler->sets.buffers.epoll,
		.start = sampler_start,
		.next = sampler_next,
		.stop = sampler_stop,
		.enable = sampler_enable,
		.finish = sampler_finish,
		.free = sampler_free,
	};
	return &sampler->source;
}
