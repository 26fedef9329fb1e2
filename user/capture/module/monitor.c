// SPDX-License-Identifier: GPL-2.0
#include "capture/module/monitor.h"

#include "rows/overhead.h"
#include "rows/uncertainty.h"
#include "trace/record.h"

/* A CPU's first blocks may be all that it has, so they get more looks than later ones. */
#define FIRST_LOOKS	512
/* A cost that scatters by more cycles than this takes more of them to average. */
#define WIDE_SCATTER	32
#define WIDE_LOOKS	4096
#define LEAST_LOOKS	32
#define USUAL_STRIDE	128
/* The module is told once this many rows have shown a change of one part in this many. */
#define LEAST_SEEN	16
#define CHANGE_PARTS	32

/* What the module goes by. */
struct told {
	u64 trigger;
	u64 ns;
};

struct monitor {
	const struct capture_info *info;
	struct corrector *corrector;
	GPtrArray *estimates;		/* by CPU; NULL until it has had a block */
	GArray *told;			/* likewise zeroes */
	struct core_type_info costs;
};

struct monitor *monitor_new(const struct capture_info *info)
{
	struct monitor *monitor = g_new0(struct monitor, 1);

	monitor->info = info;
	monitor->corrector = corrector_new(info, false);
	monitor->estimates = g_ptr_array_new_with_free_func(g_free);
	monitor->told = g_array_new(FALSE, TRUE, sizeof(struct told));
	return monitor;
}

void monitor_free(struct monitor *monitor)
{
	g_array_unref(monitor->told);
	g_ptr_array_unref(monitor->estimates);
	corrector_free(monitor->corrector);
	g_free(monitor);
}

static struct told told_of(const struct core_type_info *costs)
{
	return (struct told){ costs->costs[PMUSAMP_WORK_USER][0].counted, costs->cost_ns[PMUSAMP_WORK_USER] };
}

static struct cost_estimate *estimate_for(struct monitor *monitor, u32 cpu)
{
	if (cpu >= monitor->estimates->len) {
		g_ptr_array_set_size(monitor->estimates, cpu + 1);
		g_array_set_size(monitor->told, cpu + 1);
	}
	if (!monitor->estimates->pdata[cpu])
		monitor->estimates->pdata[cpu] = estimate_new(monitor->corrector);
	return monitor->estimates->pdata[cpu];
}

static size_t count_looks(const struct cost_estimate *estimate, size_t nr_samples)
{
	size_t first = estimate->jitter.scatter > WIDE_SCATTER ? WIDE_LOOKS : FIRST_LOOKS;

	if (estimate->nr_seen < first / 2 && estimate->age < FIRST_LOOKS * USUAL_STRIDE)
		return first;
	return MAX(nr_samples / USUAL_STRIDE, LEAST_LOOKS);
}

static bool has_moved(u64 before, u64 now)
{
	return MAX(before, now) - MIN(before, now) > before / CHANGE_PARTS;
}

const struct core_type_info *monitor_look(struct monitor *monitor, const struct block *block)
{
	struct cost_estimate *estimate = estimate_for(monitor, block->cpu);
	struct told now, *told = &g_array_index(monitor->told, struct told, block->cpu);

	estimate_look_ahead(estimate, block);
	if (!monitor->corrector->plans[estimate->type].kernel_instructions)
		return NULL;
	estimate_look(estimate, block, count_looks(estimate, block->size / record_sample_size(monitor->info->nr_counters)));
	if (estimate->nr_seen < LEAST_SEEN)
		return NULL;
	estimate_present_costs(estimate, &monitor->costs);
	now = told_of(&monitor->costs);
	if (!told->ns)
		*told = told_of(&monitor->info->core_types[estimate->type]);
	if (!has_moved(told->trigger, now.trigger) && !has_moved(told->ns, now.ns))
		return NULL;
	*told = now;
	return &monitor->costs;
}

void monitor_add_cpu(const struct monitor *monitor, u32 cpu, const u64 work[PMUSAMP_NR_WORK], u64 ns,
		     struct outcome *outcome)
{
	const struct cost_estimate *estimate = cpu < monitor->estimates->len ? monitor->estimates->pdata[cpu] : NULL;

	for (unsigned int i = 0; estimate && i < monitor->info->nr_columns; i++)
		outcome->uncertainty[i] += uncertainty_of_totals(estimate, i, work, ns);
}

void monitor_finish(const struct monitor *monitor, struct outcome *outcome)
{
	overhead_set_costs(outcome, monitor->corrector, monitor->estimates);
}
