// SPDX-License-Identifier: GPL-2.0
#include "capture/perf/pebs.h"

#include "trace/warnings.h"
#include "util/proc.h"
#include "util/units.h"

/* The kernel's buffer, and a record in it, less the counts. */
#define BUFFER_SIZE		(64 << 10)
#define RECORD_SIZE		48
#define SHORTEST_TIMER_NS	100000

#define TRIAL_TURNS		400000
#define TRIAL_PERIOD		50021	/* instructions, for 20 samples or more */
#define TRIAL_TIMER_NS		20000
#define TRIAL_RING_SIZE		(32 << 10)
#define TRIES			3

#define FALLBACK_SAMPLES	200	/* a full buffer has more */

#define NEEDS "it takes Linux 6.15, and an Intel CPU from Lunar Lake or Arrow Lake on; try --source auto"

struct trial {
	u64 while_running;	/* the samples that were in the ring before the group stopped */
	u64 at_stop;
	u64 instructions_k;
	bool has_clock;
};

static void add_timer(struct group_spec *spec, u64 interval_ns, bool kernel)
{
	struct member *timer = group_spec_add_software(spec, PERF_COUNT_SW_CPU_CLOCK, "cpu-clock");

	timer->role = ROLE_DRAIN;
	timer->attr.sample_period = interval_ns;
	timer->attr.sample_type = SAMPLE_FIELDS | PERF_SAMPLE_READ;
	timer->attr.read_format = PERF_FORMAT_GROUP;
	timer->attr.sample_id_all = true;
	timer->attr.exclude_kernel = !kernel;
}

/*
 * The NMI of a full buffer takes so long that the kernel lowers its limit on the rate of samples,
 * for everyone, and in the end throttles us. A timer's sample reads the group, which drains the
 * buffer too, and no one times that. It comes when the buffer is half full at the highest clock.
 */
void pebs_add_timer(const struct setup *setup, struct group_spec *spec)
{
	const struct counter_info *trigger = &setup->info->counters[0];
	double records = BUFFER_SIZE / 2.0 / (RECORD_SIZE + setup->info->nr_counters * sizeof(u64));
	double ns = records * trigger->period * NSEC_PER_SEC / setup->limit.clock_hz;

	/* Where it takes longer than a second, the reader's own rounds are enough. */
	if (trigger->quantity != QUANTITY_OTHER && ns < NSEC_PER_SEC)
		add_timer(spec, MAX(ns, SHORTEST_TIMER_NS), setup->can.kernel);
}

void pebs_use_perf_clock(struct group_spec *spec)
{
	for (unsigned int i = 0; i < spec->nr_members; i++) {
		spec->members[i].attr.use_clockid = false;
		spec->members[i].attr.clockid = 0;
	}
}

static u64 read_tsc(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

static u64 perf_clock_ns(const volatile struct perf_event_mmap_page *kpage)
{
	u64 tsc = read_tsc(), ns;
	u32 lock;

	do {
		lock = kpage->lock;
		ns = kpage->time_zero + (u64)((unsigned __int128)tsc * kpage->time_mult >> kpage->time_shift);
	} while (kpage->lock != lock);
	return ns;
}

u64 pebs_clock_offset(const struct perf_ring *ring)
{
	u64 offset = 0, least = UINT64_MAX;

	/* The quickest try was not interrupted. */
	for (int try = 0; try < TRIES; try++) {
		u64 before = monotonic_ns(), ns = perf_clock_ns(ring->kpage);
		u64 took = monotonic_ns() - before;

		if (took < least) {
			least = took;
			offset = before + took / 2 - ns;
		}
	}
	return offset;
}

/* A group like the capture's, but on instructions, as any other trigger might never fire. */
static struct group_spec *trial_spec(const struct plan *plan, u32 layout, bool with_timer)
{
	struct group_spec *spec = group_spec_new(layout, &(struct group_options){});
	struct member *trigger = group_spec_add_counter(spec, plan, 0);

	trigger->role = ROLE_TRIGGER;
	trigger->attr.precise_ip = PEBS_PRECISION;
	trigger->attr.sample_period = TRIAL_PERIOD;
	trigger->attr.sample_type = SAMPLE_FIELDS | PERF_SAMPLE_READ;
	trigger->attr.read_format = PERF_FORMAT_GROUP;
	group_spec_lead_with_last(spec);
	if (with_timer) {
		add_timer(spec, TRIAL_TIMER_NS, true);
		group_spec_add_counter(spec, plan, 1);
	}
	group_spec_add_reader(spec, false);
	pebs_use_perf_clock(spec);
	return spec;
}

static u64 take_samples(struct perf_ring *ring)
{
	const struct perf_event_header *record;
	u64 count = 0;

	while ((record = perf_ring_peek(ring))) {
		count += record->type == PERF_RECORD_SAMPLE;
		perf_ring_consume(ring, record);
	}
	return count;
}

/* Samples a loop of our own. With the timer, the samples that it counts are the timer's. */
static bool run_trial(const struct plan *plan, u32 layout, bool with_timer, struct trial *trial,
		      GError **error)
{
	g_autofree struct group_spec *spec = trial_spec(plan, layout, with_timer);
	OWNED(group) *group = group_open(spec, (struct site){ .tid = 0, .cpu = -1 }, NULL);
	struct reading reading = {};
	struct perf_ring ring;

	if (!group)
		return fail(error, ERROR_UNAVAILABLE, "the kernel offers no PEBS here: " NEEDS);
	if (!perf_ring_map(&ring, group->fds[with_timer], TRIAL_RING_SIZE, error))
		return false;
	group_enable(group, true);
	for (volatile unsigned int turn = 0; turn < TRIAL_TURNS; turn++)
		;
	trial->while_running = take_samples(&ring);
	group_enable(group, false);
	trial->at_stop = take_samples(&ring);
	trial->has_clock = ring.kpage->cap_user_time_zero;
	perf_ring_unmap(&ring);
	if (!group_read(group, &reading, error))
		return false;
	trial->instructions_k = reading.counts[1];
	return true;
}

/* The least of a few trials, as other work in the kernel can only add. */
static bool measure_drain(struct setup *setup, const struct plan *plan, u32 layout, GError **error)
{
	u64 least = UINT64_MAX;
	struct trial trial = {};

	for (int try = 0; try < TRIES; try++) {
		if (!run_trial(plan, layout, true, &trial, error))
			return false;
		least = MIN(least, trial.instructions_k / MAX(trial.while_running + trial.at_stop, 1));
	}
	/* In a capture, an interrupt can also find other timers due, or the reader to wake. */
	setup->drain_instructions = MAX(setup->drain_instructions, 2 * least);
	return true;
}

/*
 * A kernel that cannot take the counts from PEBS interrupts for each sample, and says nothing.
 * Its samples then reach the ring at once. A context switch has the same effect, so try again.
 */
static bool try_core_type(struct setup *setup, const struct plan *plan, u32 layout, GError **error)
{
	struct trial trial = {};

	for (int try = 0; try < TRIES && trial.at_stop <= 1; try++)
		if (!run_trial(plan, layout, false, &trial, error))
			return false;
	if (!trial.while_running && !trial.at_stop)
		return fail(error, ERROR_UNAVAILABLE, "PEBS wrote no samples in a trial; try --source auto");
	if (trial.at_stop <= 1)
		return fail(error, ERROR_UNAVAILABLE,
			    "PEBS would interrupt for each sample here, as its records hold no counts, or another program uses it so: " NEEDS);
	if (!trial.has_clock)
		return fail(error, ERROR_UNAVAILABLE,
			    "PEBS samples would have no times, as the kernel does not trust the TSC; try --source auto");
	return !setup->can.kernel || measure_drain(setup, plan, layout, error);
}

static bool check_plan(const struct setup *setup, GError **error)
{
	if (setup->request->callchains)
		return fail(error, ERROR_USAGE, "PEBS records no callers; drop -g or --source pebs");
	if (!setup->pebs)
		return true;
	if (setup->plan->interval_ns)
		return fail(error, ERROR_USAGE, "PEBS samples by events, not by time; drop -I or --source pebs");
	if (info_nr_triggers(setup->info) > 1)
		return fail(error, ERROR_USAGE, "the pebs source takes one trigger; drop the others or --source pebs");
	for_each_event(event, setup->plan->counters)
		if (event->kind != EVENT_HARDWARE)
			return fail(error, ERROR_USAGE,
				    "PEBS records only the PMU's counters; drop '%s' or --source pebs",
				    event->spelling);
	return true;
}

bool pebs_check(struct setup *setup, GError **error)
{
	g_autoptr(GArray) events = events_new();
	bool works = true;

	if (!pmu_present())
		return fail(error, ERROR_UNAVAILABLE, "this machine has no PMU, and so no PEBS; try --source auto");
	if (!check_plan(setup, error) || !events_parse(events, "instructions:u,instructions:k", error))
		return false;
	for (u32 layout = 0; works && layout < nr_core_types(); layout++) {
		struct cpu_mask before;
		bool moved = nr_core_types() > 1 && proc_move_to(core_type(layout)->cpus, &before);

		if (moved || nr_core_types() == 1)
			works = try_core_type(setup, &(struct plan){ events }, layout, error);
		if (moved)
			proc_move_back(&before);
	}
	return works;
}

/* The first line names the online CPUs, and the line "PMI:" has a count for each. */
GArray *pebs_read_interrupts(void)
{
	g_autofree char *text = read_setting("/proc/interrupts");
	char *name = text ? strstr(text, "CPU") : NULL, *count, *end;
	GArray *counts;

	if (!name)
		return NULL;
	counts = g_array_new(FALSE, TRUE, sizeof(u32));
	g_array_set_size(counts, MAX_CPUS);
	end = strchrnul(name, '\n');
	count = strstr(end, "PMI:");
	for (count = count ? count + strlen("PMI:") : NULL; count && name && name < end; name = strstr(name, "CPU")) {
		u64 cpu = g_ascii_strtoull(name + strlen("CPU"), &name, 10);
		u32 taken = g_ascii_strtoull(count, &count, 10);

		if (cpu < MAX_CPUS)
			g_array_index(counts, u32, cpu) = taken;
	}
	return counts;
}

static u64 interrupts_between(const GArray *cpus, const GArray *before, const GArray *after)
{
	u64 sum = 0;

	/* A CPU that has gone offline is not listed. */
	for_each_id(cpu, cpus)
		if (g_array_index(after, u32, cpu))
			sum += (u32)(g_array_index(after, u32, cpu) - g_array_index(before, u32, cpu));
	return sum;
}

void pebs_explain_interrupts(const struct setup *setup, const GArray *at_start, u64 by_timer,
			     struct outcome *outcome, struct notices *notices)
{
	g_autoptr(GArray) at_end = pebs_read_interrupts();
	const GArray *cpus = setup->target->cpus;
	/* The NMI watchdog's come less often than one a second. */
	u64 watchdog = cpus->len * (1 + (monotonic_ns() - setup->info->epoch_ns) / NSEC_PER_SEC);
	g_autofree char *cost = NULL;
	u64 by_pmu;

	if (!at_start || !at_end) {
		warnings_add(outcome, g_strdup("/proc/interrupts cannot be read, so it is not known whether the kernel interrupted for each sample"));
		return;
	}
	by_pmu = interrupts_between(cpus, at_start, at_end);
	if (by_pmu > watchdog + outcome->samples / FALLBACK_SAMPLES) {
		warnings_add(outcome, g_strdup_printf("the PMU interrupted %s times during these %s samples, as when another program uses it, and that work is in the counts; end that program",
						      format_count(by_pmu).text,
						      format_count(outcome->samples).text));
		return;
	}
	if (setup->drain_instructions && by_pmu + by_timer)
		cost = g_strdup_printf(", which left at most %s kernel instructions in the counts",
				       format_count((by_pmu + by_timer) * setup->drain_instructions).text);
	notices_add(notices, "%s samples took %s interrupts%s", format_count(outcome->samples).text,
		    format_count(by_pmu + by_timer).text, cost ?: "");
}
