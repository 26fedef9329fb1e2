// SPDX-License-Identifier: GPL-2.0
/* Starting, stopping and checking a sampler. None of this runs in NMI context, but for a panic. */
#include <linux/math64.h>
#include <asm/tsc.h>

#include "late_pmi.h"
#include "sampler.h"

/* The CPU is starved if its periodic check comes this late. */
#define OVERDUE_MS 50

/* What a kernel trigger may gain between its read and its reload, if accesses take no time. */
#define RELOAD_COUNTS 256

static void latency_probe_arrived(struct irq_work *work)
{
	struct pmusamp_sampler *s = container_of(work, struct pmusamp_sampler, latency.work);
	u64 now = rdtsc();

	if (__this_cpu_read(pmusamp_sampler) != s)
		return;
	pmusamp_sampler_enter(s);
	pmusamp_latency_receive(&s->latency, &s->governor, now, pmusamp_sampler_interrupts(s));
	pmusamp_sampler_leave(s);
}

void pmusamp_sampler_init(struct pmusamp_sampler *s, unsigned int cpu,
			  const struct pmusamp_config *config, struct pmusamp_buffer *buffer,
			  bool follows_threads)
{
	s->config = config;
	s->nr_counters = config->nr_counters;
	s->nr_hardware = config->nr_hardware;
	s->four_hardware = pmusamp_config_is_four_hardware(config);
	s->nr_triggers = config->nr_triggers;
	s->interval_ns = config->interval_ns;
	s->follows_threads = follows_threads;
	s->entry_size = config->flags & PMUSAMP_F_ENTRIES ? sizeof(struct pmusamp_entry) : 0;
	s->no_switches = config->flags & PMUSAMP_F_NO_SWITCHES;
	pmusamp_stream_init(&s->stream, buffer, config->nr_counters, config->callers,
			    config->flags & PMUSAMP_F_CGROUPS);
	pmusamp_software_init(&s->software, config, cpu);
	pmusamp_latency_init(&s->latency, latency_probe_arrived);
}

void pmusamp_sampler_uninit(struct pmusamp_sampler *s)
{
	pmusamp_latency_uninit(&s->latency);
	pmusamp_software_uninit(&s->software);
}

/* Where accesses trap, they are most of what the sampler adds to a count of cycles. */
static u32 measure_access(const struct pmusamp_counter *counter)
{
	u32 least = U16_MAX;
	int tries = 3;

	while (tries--) {
		u32 before = pmusamp_rdpmc(counter->rdpmc);

		least = min_t(u32, least, pmusamp_rdpmc(counter->rdpmc) - before);
	}
	return least;
}

static void describe_counters(struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_hardware; i++) {
		s->counters[i].mask = pmusamp_pmu_mask(&s->pmu, &s->events[i]);
		s->counters[i].rdpmc = s->events[i].rdpmc;
		s->counters[i].msr = s->events[i].msr;
	}
	for (; i < s->nr_counters; i++)
		s->counters[i].mask = pmusamp_software_mask(&s->software, i);
	for (i = 0; i < s->nr_triggers; i++) {
		/* A CPU that comes back goes on from where it stood. */
		if (!s->positions[i].interval)
			pmusamp_position_init(&s->positions[i], &s->events[i]);
		if (s->events[i].modes & PMUSAMP_RING_KERNEL) {
			s->access_counts[i] = measure_access(&s->counters[i]);
			s->reload_counts[i] = RELOAD_COUNTS + 2 * s->access_counts[i];
		}
		if (s->pmu.stop_to_arm)
			s->enables[i] = pmusamp_pmu_enable_of(&s->pmu, &s->events[i]);
	}
}

/* Makes this the CPU's sampler, once @layout's counters are programmed. It is left entered. */
void pmusamp_sampler_start(struct pmusamp_sampler *s, const struct pmusamp_pmu *pmu,
			   const struct pmusamp_layout *layout, u64 epoch, bool kernel_ips)
{
	s->pmu = *pmu;
	s->layout = layout;
	s->events = layout->events;
	s->epoch = epoch;
	s->kernel_ip_mask = kernel_ips ? U64_MAX : 0;
	s->entered = true;
	/* A suspend may have set the TSC back. */
	s->found_at = 0;
	s->reloaded_at = 0;
	if (!s->costs.sample_ns)
		s->costs = layout->costs;
	describe_counters(s);
	pmusamp_stream_start(&s->stream, layout->id, epoch);
	pmusamp_governor_init(&s->governor, s->config->max_overhead,
			      pmusamp_governor_ticks(s->costs.sample_ns),
			      pmusamp_governor_ticks(s->interval_ns), s->stream.ticks);
	pmusamp_latency_restart(&s->latency);
	pmusamp_sampler_tune(s);

	/* An NMI must not find the sampler before it is ready. */
	barrier();
	__this_cpu_write(pmusamp_sampler, s);
}

/* The counters are about to be cleared. They then look overflowed, so no NMI may see them. */
struct pmusamp_sampler *pmusamp_sampler_detach(void)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);

	if (s && s->nr_triggers)
		pmusamp_late_pmi_note_stop();
	__this_cpu_write(pmusamp_sampler, NULL);
	barrier();
	return s;
}

/* Once entered. Without @read, the counters are not to be believed. */
void pmusamp_sampler_stop(struct pmusamp_sampler *s, enum pmusamp_reason reason, bool read)
{
	pmusamp_stream_set_urgency(&s->stream, PMUSAMP_PAUSING);
	if (s->follows_threads && current->exit_state)
		reason = PMUSAMP_REASON_EXIT;
	pmusamp_sampler_end(s, reason, read);
	pmusamp_sampler_detach();
	pmusamp_stream_promise(&s->stream, U64_MAX);
	pmusamp_stream_set_urgency(&s->stream, PMUSAMP_ROUTINE);
}

void pmusamp_sampler_keep_costs(struct pmusamp_sampler *s, const struct pmusamp_costs *costs)
{
	s->costs = *costs;
}

/* Whether it is running or not. Entering books the samples that were taken at the old costs. */
void pmusamp_sampler_set_costs(struct pmusamp_sampler *s, const struct pmusamp_costs *costs)
{
	if (__this_cpu_read(pmusamp_sampler) != s) {
		pmusamp_sampler_keep_costs(s, costs);
		return;
	}
	pmusamp_sampler_enter(s);
	s->costs = *costs;
	pmusamp_governor_set_cost(&s->governor, pmusamp_governor_ticks(costs->sample_ns));
	pmusamp_sampler_tune(s);
	pmusamp_sampler_leave(s);
}

/* Hands the totals and the last records to the reader. */
void pmusamp_sampler_finish(struct pmusamp_sampler *s)
{
	struct pmusamp_ring *shared = s->stream.shared;

	pmusamp_sampler_sum_counts(s);
	s->totals.dropped = s->stream.dropped;
	shared->totals = s->totals;
	shared->counted_ns = mul_u64_u32_div(s->counted_ticks, NSEC_PER_MSEC, tsc_khz);
	shared->callers_ns = mul_u64_u32_div(s->callers_ticks, NSEC_PER_MSEC, tsc_khz);
	shared->missed = s->missed;
	shared->late = s->late;
	shared->markers = s->markers.taken;
	shared->shared_markers = s->markers.shared;
	shared->delayed_markers = s->markers.delayed;
	shared->lost_markers = s->markers.lost;
	pmusamp_software_end_gap(&s->software, s->epoch);
	shared->software_gap_ns = s->software.gap_ns;
	shared->layout = s->stream.clock.layout;
	pmusamp_stream_set_urgency(&s->stream, PMUSAMP_FINAL);
	pmusamp_stream_promise(&s->stream, U64_MAX);
}

/* A single counter may pass zero by chance. */
static bool counters_read_zero(const struct pmusamp_sampler *s)
{
	unsigned int i;

	for (i = 0; i < s->nr_hardware; i++)
		if (pmusamp_rdpmc(s->counters[i].rdpmc))
			return false;
	return s->nr_hardware > 1;
}

/* Fails if the counters' values have made no sense. */
int pmusamp_sampler_verify(const struct pmusamp_sampler *s, struct pmusamp_cause *cause)
{
	if (counters_read_zero(s)) {
		*cause = (struct pmusamp_cause){
			.code = PMUSAMP_CAUSE_DEAD_PMU,
			.cpu = smp_processor_id(),
			.msr = s->counters->msr,
		};
		return -EIO;
	}
	if (!s->overwritten)
		return 0;
	*cause = (struct pmusamp_cause){
		.code = PMUSAMP_CAUSE_CLOBBERED, .cpu = smp_processor_id(), .msr = s->overwritten,
	};
	return -EBUSY;
}

void pmusamp_sampler_expect_check(struct pmusamp_sampler *s, unsigned int ms)
{
	s->starved_at = rdtsc() + (u64)tsc_khz * (ms + OVERDUE_MS);
}

/* Once entered. Gives the governor its turn, however few samples there have been. */
void pmusamp_sampler_review(struct pmusamp_sampler *s)
{
	pmusamp_governor_forget(&s->governor);
	pmusamp_backlog_check(&s->backlog, s->stream.buffer);
	pmusamp_latency_request(&s->latency);
	/* A window that has only just begun says too little. */
	pmusamp_sampler_govern(s, rdtsc() - s->governor.since > (u64)tsc_khz * OVERDUE_MS);
}

/* Once entered. Tells the reader the time, so that it need not wait for this CPU's rows. */
void pmusamp_sampler_sync_clock(struct pmusamp_sampler *s)
{
	pmusamp_stream_set_clock(&s->stream, s->layout->id);
	pmusamp_stream_promise(&s->stream, s->stream.clock.ns);
}
