// SPDX-License-Identifier: GPL-2.0
/*
 * A cost is the difference between rounds of the same work with the sampler's
 * work in them and without. Entry code differs with the kernel, its mitigations
 * and the hypervisor, so nothing here is known in advance.
 *
 * The trials count what the capture will count, so that the sampler takes the
 * same path. Only the first trigger may be too rare to wait for, so a pacer
 * takes its place: cycles or instructions, in both modes.
 */
#include "capture/module/calibrate.h"

#include <math.h>
#include <sched.h>

#include "capture/module/trial.h"
#include "spin.h"
#include "util/units.h"

/* For all core types together. What is not measured by then is not waited for. */
#define DEADLINE_NS	(5 * NSEC_PER_SEC)

/* About one loop in two to one in ten gets a sample. The periods are primes. */
#define ITERATIONS	5000
#define PACER_PERIOD	50021
#define TIMER_NS	49999
/* Where interrupts or switches leave too few rounds without a sample, all three are scaled up. */
#define SCALE_STEP	8
#define MAX_SCALE	64
/* Long, but short enough for the module to treat it as it does most periods. */
#define QUIET_PERIOD	1000000000

/* The slots of the trial that measures the first trigger. */
enum { PACER, TWIN, TRIGGER };

struct job {
	struct control *control;
	struct rings *rings;
	const struct module_setup *setup;
	u32 cpu;
	struct core_type_info *core;
	u64 deadline;
	GError *error;
};

/* What one piece of each kind of work adds. */
struct costs {
	struct estimate of[PMUSAMP_NR_WORK];
	/* The first counter's count for a round with the loop in user mode, and for an empty one. */
	double loop;
	double empty;
};

static u64 whole(double value)
{
	return value > 0 ? llround(value) : 0;
}

static struct estimate less(const struct estimate *a, const struct estimate *b, double divisor)
{
	struct estimate result = {
		.rounds = MIN(a->rounds, b->rounds),
		.sparse = a->sparse || b->sparse,
		.out_of_time = a->out_of_time || b->out_of_time,
	};

	for (unsigned int i = 0; i < TRIAL_FIGURES; i++) {
		result.value[i] = (a->value[i] - b->value[i]) / divisor;
		result.spread[i] = hypot(a->spread[i], b->spread[i]) / divisor;
	}
	return result;
}

static double iteration_ns(void)
{
	/* Long enough that reading the clock does not matter. */
	const u64 timed = ITERATIONS * SCALE_STEP;
	u64 least_ns = G_MAXUINT64;

	for (int i = 0; i < 4; i++) {
		u64 began = monotonic_ns(), took;

		pmusamp_spin(timed);
		took = monotonic_ns() - began;
		least_ns = MIN(least_ns, took);
	}
	return (double)MAX(least_ns, 1) / timed;
}

/*
 * A pacer slows down with the CPU and a timer does not. If the loop outlasted the
 * timer's period, no round would go without a sample, so it is cut to a quarter.
 */
static u32 loop_length(const struct module_setup *setup, double each_ns)
{
	return setup->interval_ns ? MIN(ITERATIONS, 1 + TIMER_NS / 4.0 / each_ns) : ITERATIONS;
}

static bool measure_samples(struct trial *trial, u32 iterations, struct costs *costs, GError **error)
{
	struct estimate without, with;

	if (!trial_run(trial, DRILL_USER, iterations, &without, &with, error))
		return false;
	costs->of[PMUSAMP_WORK_USER] = less(&with, &without, 1);
	costs->loop = without.value[0];
	if (costs->of[PMUSAMP_WORK_USER].rounds < TRIAL_FEWEST_ROUNDS)
		return true;
	if (!trial_run(trial, DRILL_KERNEL, iterations, &without, &with, error))
		return false;
	costs->of[PMUSAMP_WORK_KERNEL] = less(&with, &without, 1);
	return true;
}

/* What one context switch counts in all, with whatever probe the running trial has. */
static bool measure_switch(struct trial *trial, struct costs *costs, GError **error)
{
	struct estimate nothing, switches;

	if (!trial_run(trial, DRILL_NOTHING, 0, &nothing, NULL, error) ||
	    !trial_run(trial, DRILL_SWITCHES, 0, &switches, NULL, error))
		return false;
	costs->of[PMUSAMP_WORK_SWITCH] = less(&switches, &nothing, 2);
	costs->empty = nothing.value[0];
	return true;
}

static struct event *first(const GArray *counters)
{
	return &g_array_index(counters, struct event, 0);
}

static GArray *paced(const GArray *counters, u32 scale, GError **error)
{
	g_autoptr(GArray) result = events_new();
	bool by_instructions = first(counters)->quantity == QUANTITY_INSTRUCTIONS;

	if (first(counters)->period) {
		if (!events_parse(result, by_instructions ? "instructions" : "cycles", error))
			return NULL;
		first(result)->period = PACER_PERIOD * scale;
	}
	for (unsigned int i = result->len; i < counters->len; i++) {
		struct event *copy = events_append(result, &g_array_index(counters, struct event, i));

		if (copy->period)
			copy->period = PMUSAMP_MAX_PERIOD;
	}
	return g_steal_pointer(&result);
}

static bool start_paced(struct trial *trial, const struct module_setup *real, u32 scale, u32 flags,
			GError **error)
{
	g_autoptr(GArray) counters = paced(real->counters, scale, error);
	struct module_setup setup = *real;

	setup.counters = counters;
	setup.flags |= flags;
	setup.interval_ns = real->interval_ns ? TIMER_NS * scale : 0;
	return counters && trial_start(trial, &setup, error);
}

/* The pacer misses events while it is reloaded. A second counter with no period shows how many. */
static bool measure_trigger(struct trial *trial, const struct module_setup *real, u32 scale,
			    u32 iterations, struct costs *costs, GError **error)
{
	g_autoptr(GArray) pacer = paced(real->counters, scale, error);
	g_autoptr(GArray) counters = events_new();
	struct module_setup setup = *real;

	if (!pacer)
		return false;
	events_append(counters, first(pacer));
	events_append(counters, first(pacer))->period = 0;
	events_append(counters, first(real->counters))->period = 0;
	setup.counters = counters;
	return trial_start(trial, &setup, error) && measure_samples(trial, iterations, costs, error) &&
	       measure_switch(trial, costs, error);
}

/* Puts the first trigger's own cost in place of the pacer's. */
static void replace_pacer(const struct job *job, const struct costs *twins)
{
	const struct event *trigger = first(job->setup->counters);
	bool like_pacer = trigger->quantity != QUANTITY_OTHER && trigger->modes & PMUSAMP_RING_KERNEL;
	bool whole_cpus = !job->setup->pids->len && !job->setup->tids->len && !job->setup->cgroup;

	for (unsigned int work = 0; work < PMUSAMP_NR_WORK; work++) {
		struct cost *cost = &job->core->costs[work][0];
		const struct estimate *seen = &twins->of[work];

		if (work == PMUSAMP_WORK_SWITCH && !like_pacer) {
			*cost = (struct cost){};
		} else if (!like_pacer) {
			*cost = (struct cost){ whole(seen->value[TRIGGER]), 0, whole(seen->spread[TRIGGER]) };
		} else if (work != PMUSAMP_WORK_SWITCH || whole_cpus) {
			cost->missed = whole(seen->value[TWIN] - seen->value[PACER]);
			if (work != PMUSAMP_WORK_SWITCH && trigger->modes == PMUSAMP_RING_KERNEL)
				cost->counted = whole(cost->counted + seen->value[TRIGGER] - seen->value[TWIN]);
		}
	}
}

static void store(const struct job *job, const struct costs *costs)
{
	for (unsigned int work = 0; work < PMUSAMP_NR_WORK; work++) {
		const struct estimate *seen = &costs->of[work];

		for (unsigned int i = 0; i < job->setup->counters->len; i++) {
			unsigned int modes = g_array_index(job->setup->counters, struct event, i).modes;

			/* Work that begins and ends in the kernel adds nothing to user mode. */
			if (work == PMUSAMP_WORK_USER || modes & PMUSAMP_RING_KERNEL)
				job->core->costs[work][i] = (struct cost){
					.counted = whole(seen->value[i]), .spread = whole(seen->spread[i]),
				};
		}
		job->core->cost_ns[work] = whole(seen->value[TRIAL_NS]);
	}
}

static bool has_samples(const struct costs *costs)
{
	return MIN(costs->of[PMUSAMP_WORK_USER].rounds, costs->of[PMUSAMP_WORK_KERNEL].rounds) >=
	       TRIAL_FEWEST_ROUNDS;
}

static bool has_switches(const struct costs *costs)
{
	return costs->of[PMUSAMP_WORK_SWITCH].rounds >= TRIAL_FEWEST_ROUNDS;
}

static bool takes_samples(const struct module_setup *setup)
{
	return first(setup->counters)->period || setup->interval_ns;
}

/* All but the first trigger's own cost. It stops at the first kind of work that has too few rounds. */
static bool measure_paced(struct trial *trial, const struct module_setup *setup, u32 scale,
			  u32 iterations, struct costs *costs, GError **error)
{
	struct estimate *switches = &costs->of[PMUSAMP_WORK_SWITCH];
	struct costs bare;

	*costs = (struct costs){};
	if (!start_paced(trial, setup, scale, 0, error))
		return false;
	if (takes_samples(setup)) {
		if (!measure_samples(trial, iterations, costs, error))
			return false;
		if (!has_samples(costs))
			return true;
	}
	if (!measure_switch(trial, costs, error) ||
	    !start_paced(trial, setup, scale, PMUSAMP_F_NO_SWITCHES, error) ||
	    !measure_switch(trial, &bare, error))
		return false;
	*switches = less(switches, &bare.of[PMUSAMP_WORK_SWITCH], 1);
	return true;
}

static bool measure_core(const struct job *job, GError **error)
{
	OWNED(trial) *trial = trial_new(job->control, job->rings, job->cpu, job->deadline, error);
	const struct module_setup *setup = job->setup;
	bool triggered = first(setup->counters)->period;
	u32 last_scale = takes_samples(setup) ? MAX_SCALE : 1;
	bool steady = !takes_samples(setup), stored = false;
	struct costs costs, twins = {};
	const struct estimate *switches = &costs.of[PMUSAMP_WORK_SWITCH];
	const struct estimate *twin_switches = &twins.of[PMUSAMP_WORK_SWITCH];
	double each_ns;
	u32 iterations;

	if (!trial)
		return false;
	each_ns = iteration_ns();
	iterations = loop_length(setup, each_ns);
	for (u32 scale = 1; scale <= last_scale; scale *= SCALE_STEP) {
		bool complete;

		if (!measure_paced(trial, setup, scale, iterations * scale, &costs, error))
			return false;
		steady |= has_samples(&costs);
		complete = has_switches(&costs);
		if (complete && triggered) {
			if (!measure_trigger(trial, setup, scale, iterations * scale, &twins, error))
				return false;
			complete = has_samples(&twins) && has_switches(&twins);
		}
		/* A sparse result is kept too, in case no longer period gives any. */
		if (complete) {
			store(job, &costs);
			if (triggered)
				replace_pacer(job, &twins);
			if (triggered && first(setup->counters)->quantity == QUANTITY_CYCLES)
				job->core->clock_khz = whole(1e6 * (costs.loop - costs.empty) /
							     (each_ns * iterations * scale));
			stored = true;
			job->core->sparse = switches->sparse || twin_switches->sparse;
			if (!job->core->sparse)
				break;
		}
		/* No period helps switches that wait for other work. */
		if (switches->out_of_time || twin_switches->out_of_time || monotonic_ns() >= job->deadline)
			break;
	}
	if (!stored && monotonic_ns() >= job->deadline)
		return fail(error, ERROR_FAILED,
			    "it took over %s on CPU %u, which is too busy or too slow to sample; 'pmusamp doctor' may tell why",
			    format_duration(DEADLINE_NS).text, job->cpu);
	if (!steady)
		return fail(error, ERROR_FAILED,
			    "no samples came at a steady rate; 'pmusamp doctor' may tell why");
	if (!stored)
		return fail(error, ERROR_FAILED, "CPU %u is too busy; run as root, or when it is quieter",
			    job->cpu);
	return true;
}

static bool measure_marker(const struct job *job, struct trial *trial, enum marker_kind kind, GError **error)
{
	struct estimate marker;

	if (!trial_run(trial, DRILL_MARKERS, 0, &marker, NULL, error))
		return false;
	if (marker.rounds < TRIAL_FEWEST_ROUNDS)
		return fail(error, ERROR_FAILED, "CPU %u is too busy to time a marker on", job->cpu);
	for (unsigned int i = 0; i < job->setup->counters->len; i++)
		job->core->marker_costs[kind][i] = (struct cost){ whole(marker.value[i]), 0, whole(marker.spread[i]) };
	job->core->marker_ns[kind] = MAX(whole(marker.value[TRIAL_NS]), 1);
	return true;
}

/* With the capture's own counters, and periods so long that no sample comes. */
static bool measure_markers(const struct job *job, GError **error)
{
	/* So that the trial's descriptors are not left open in the process. A sandbox may forbid it. */
	bool can_unshare = !unshare(CLONE_FILES);
	OWNED(trial) *trial = trial_new(job->control, job->rings, job->cpu, job->deadline, error);
	g_autoptr(GArray) counters = events_new();
	struct module_setup setup = *job->setup;

	for_each_event(event, setup.counters)
		events_append(counters, event)->period = event->period ? MAX(event->period, QUIET_PERIOD) : 0;
	setup.counters = counters;
	setup.interval_ns = setup.interval_ns ? QUIET_PERIOD : 0;
	if (!trial || !trial_start(trial, &setup, error) || !measure_marker(job, trial, MARKER_SHARED, error))
		return false;
	if (can_unshare)
		unshare(CLONE_FILES);
	return measure_marker(job, trial, MARKER_PRIVATE, error);
}

static void *work(void *data)
{
	struct job *job = data;

	if (measure_core(job, &job->error) && job->setup->flags & PMUSAMP_F_REGIONS)
		measure_markers(job, &job->error);
	return NULL;
}

bool calibrate(struct control *control, struct rings *rings, const struct module_setup *setup,
	       struct capture_info *info, GError **error)
{
	u64 deadline = monotonic_ns() + DEADLINE_NS;

	for (unsigned int type = 0; type < MAX_CORE_TYPES; type++) {
		int cpu = setup->layouts[type].cpu;
		struct job job = { control, rings, setup, cpu, &info->core_types[type], deadline };
		GThread *thread;

		if (cpu < 0)
			continue;
		/* In a thread, as a trial changes its thread's affinity and priority. */
		thread = g_thread_try_new(NULL, work, &job, error);
		if (!thread)
			return false;
		g_thread_join(thread);
		if (job.error) {
			g_propagate_error(error, job.error);
			return false;
		}
	}
	return true;
}
