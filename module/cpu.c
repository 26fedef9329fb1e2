// SPDX-License-Identifier: GPL-2.0
#include <linux/slab.h>

#include "capture.h"
#include "cpu.h"
#include "late.h"
#include "placeholder.h"
#include "tasks.h"
#include "timer.h"
#include "watch.h"

struct pmusamp_sampler *pmusamp_cpu_alloc(struct pmusamp_capture *capture, unsigned int cpu)
{
	const struct pmusamp_config *config = capture->config;
	struct pmusamp_sampler *s = kzalloc_node(sizeof(*s), GFP_KERNEL, cpu_to_node(cpu));

	if (!s)
		return NULL;
	s->capture = capture;
	s->nr_counters = config->nr_counters;
	s->nr_hardware = config->nr_hardware;
	s->four_hardware = s->nr_counters == 4 && s->nr_hardware == 4;
	s->nr_triggers = config->nr_triggers;
	s->interval_ns = config->interval_ns;
	s->follows_threads = capture->threads;
	pmusamp_stream_init(&s->stream, &capture->buffers->of[cpu], config->nr_counters);
	pmusamp_software_init(&s->software, config, cpu);
	pmusamp_timer_init(s);
	pmusamp_watch_init(s);
	pmusamp_echo_init(s);
	return s;
}

void pmusamp_cpu_free(struct pmusamp_sampler *s)
{
	if (!s)
		return;
	/* The watch may have stopped its own CPU, and not yet have returned. */
	hrtimer_cancel(&s->watch);
	pmusamp_echo_uninit(s);
	pmusamp_software_uninit(&s->software);
	kfree(s);
}

static void give_up(struct pmusamp_sampler *s, enum pmusamp_cause_code code)
{
	struct pmusamp_cause cause = { .code = code, .cpu = smp_processor_id() };

	pmusamp_capture_abort(s->capture, &cause);
}

/*
 * Notes how the PMU was left. With perf kept out, a counter that is enabled is
 * firmware's or an MSR tool's. We can share the PMU with it, unless it is one of
 * the @needed ones, or it interrupts: there is only one LVTPC.
 */
static bool survey(struct pmusamp_sampler *s, u64 needed)
{
	struct pmusamp_cause cause;
	u64 in_the_way;

	if (pmusamp_pmu_save(&s->pmu, &s->found, &cause))
		goto err;
	in_the_way = (pmusamp_controls_enabled(&s->found) & needed) |
		     pmusamp_controls_interrupting(&s->found);
	s->taken = needed | in_the_way;
	if (!in_the_way || s->capture->config->flags & PMUSAMP_F_FORCE)
		return true;
	cause = pmusamp_controls_blame(&s->found, in_the_way, &s->pmu, smp_processor_id());
err:
	pmusamp_capture_abort(s->capture, &cause);
	return false;
}

void pmusamp_cpu_join(struct pmusamp_sampler *s)
{
	if (s->joined)
		return;
	if (!pmusamp_pmu_probe(&s->pmu))
		give_up(s, PMUSAMP_CAUSE_NO_PMU);
	/*
	 * With rdpmc=2, perf zeroes the counters that it last used at context switches.
	 * A placeholder has had it do that already.
	 */
	else if (!s->capture->claim.by_placeholders && native_read_cr4() & X86_CR4_PCE)
		give_up(s, PMUSAMP_CAUSE_RDPMC);
	else
		s->joined = survey(s, 0);
}

/* Undoes what perf wrote while it placed the events, which may have stopped firmware's counters. */
void pmusamp_cpu_repair(struct pmusamp_sampler *s)
{
	if (s->joined)
		pmusamp_pmu_restore(&s->pmu, &s->found, PMUSAMP_ALL_COUNTERS);
}

bool pmusamp_cpu_pick_layout(struct pmusamp_sampler *s)
{
	const struct pmusamp_config *config = s->capture->config;
	unsigned int i;

	if (!s->joined)
		return false;
	for (i = 0; i < config->nr_layouts; i++) {
		if (config->layouts[i].core_type == s->pmu.core_type) {
			s->layout = &config->layouts[i];
			s->events = s->layout->events;
			return true;
		}
	}
	give_up(s, PMUSAMP_CAUSE_CORE_TYPE);
	return false;
}

static void give_back(struct pmusamp_sampler *s)
{
	u64 counters = s->taken;

	/* Those that perf has taken from us go on counting for it. */
	if (pmusamp_placeholder_was_evicted())
		counters &= ~pmusamp_pmu_changed(&s->pmu, &s->ours);
	pmusamp_pmu_halt(&s->pmu, s->events, s->nr_hardware, counters);
	pmusamp_pmu_swap_reloads(&s->pmu, s->events, s->nr_hardware, counters, s->reloads);
	pmusamp_pmu_restore(&s->pmu, &s->found, counters);
}

void pmusamp_cpu_start(struct pmusamp_sampler *s)
{
	struct pmusamp_capture *capture = s->capture;
	struct pmusamp_cause cause;

	if (__this_cpu_read(pmusamp_sampler) || !pmusamp_cpu_pick_layout(s) ||
	    !survey(s, pmusamp_events_counters(s->events, s->nr_hardware)))
		return;
	memset(s->reloads, 0, sizeof(s->reloads));
	pmusamp_pmu_swap_reloads(&s->pmu, s->events, s->nr_hardware, s->taken, s->reloads);
	if (pmusamp_pmu_program(&s->pmu, s->events, s->nr_hardware, s->taken, &s->ours, &cause)) {
		give_back(s);
		pmusamp_capture_abort(capture, &cause);
		return;
	}

	/* Hold the reader back before taking the time that rows will start from. */
	pmusamp_stream_promise(&s->stream, max(capture->epoch, s->stream.clock.ns));
	smp_mb(); /* The reader reads the clock, then the watermarks. */
	pmusamp_stream_set_clock(&s->stream, s->layout->id);
	/* A suspend may have set the TSC back. */
	s->stream.ticks = s->stream.clock.ticks;
	s->epoch = capture->epoch;
	pmusamp_governor_init(&s->governor, capture->config->max_overhead,
			      pmusamp_governor_ticks(s->layout->cost_ns),
			      pmusamp_governor_ticks(s->interval_ns), s->stream.ticks);
	pmusamp_sampler_prepare(s, capture->kernel_ips);
	pmusamp_watch_start(s);

	/* An NMI must not find the sampler before it is prepared. */
	barrier();
	__this_cpu_write(pmusamp_sampler, s);
	pmusamp_tasks_adopt(s);
	pmusamp_sampler_leave(s);
}

void pmusamp_cpu_stop(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	struct pmusamp_cause cause;
	bool intact;

	if (__this_cpu_read(pmusamp_sampler) != s)
		return;
	pmusamp_sampler_enter(s);
	s->stream.urgency = PMUSAMP_PAUSING;
	if (s->follows_threads && current->exit_state)
		reason = PMUSAMP_REASON_EXIT;
	intact = !pmusamp_placeholder_was_evicted() &&
		 !pmusamp_pmu_verify(&s->pmu, &s->ours, &cause);
	pmusamp_sampler_end(s, reason, intact);
	if (pmusamp_watch_verify(s, &cause))
		pmusamp_capture_abort(s->capture, &cause);

	pmusamp_sampler_park(s);
	if (s->nr_triggers)
		pmusamp_late_note_stop();
	__this_cpu_write(pmusamp_sampler, NULL);
	/* Cleared counters look overflowed, so no NMI may see them. */
	barrier();
	give_back(s);
	pmusamp_timer_stop(s);
	pmusamp_watch_stop(s);
	pmusamp_stream_promise(&s->stream, U64_MAX);
	s->stream.urgency = PMUSAMP_ROUTINE;
}

void pmusamp_cpu_leave(struct pmusamp_sampler *s, enum pmusamp_reason reason)
{
	pmusamp_cpu_stop(s, reason);
	s->joined = false;
}

/* From any CPU, once the sampler's own has left for good. */
void pmusamp_cpu_finish(struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_counters; i++)
		s->totals.counts[i] = s->counters[i].last - s->counters[i].base;
	s->totals.dropped = s->stream.dropped;
	s->stream.shared->totals = s->totals;
	s->stream.shared->counted_ns = mul_u64_u32_div(s->counted_ticks, NSEC_PER_MSEC, tsc_khz);
	s->stream.shared->software_gap_ns = s->software.gap_ns;
	s->stream.shared->missed = s->missed;
	s->stream.shared->layout = s->stream.clock.layout;
	s->stream.urgency = PMUSAMP_FINAL;
	pmusamp_stream_promise(&s->stream, U64_MAX);
}
