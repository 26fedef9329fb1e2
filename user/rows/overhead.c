// SPDX-License-Identifier: GPL-2.0
#include "rows/overhead.h"

#include <math.h>

#include "rows/correct.h"
#include "rows/ratio.h"

/* Sets of the kinds of work have a bit for each. */
#define SAMPLES		(BIT(PMUSAMP_WORK_USER) | BIT(PMUSAMP_WORK_KERNEL))
#define MARKERS		BIT(PMUSAMP_NR_WORK)
#define ALL_WORK	(MARKERS | (MARKERS - 1))

/* The sampler's work of some kinds, and what it left in each counter's records. */
struct work_sum {
	double count;
	double ns;
	double counted[MAX_EVENTS];
	struct row cost;	/* what is taken off for it, where there is enough to take it from */
};

static void add_work(const struct capture_info *info, struct work_sum *sum, double count, u64 ns,
		     const struct cost *costs)
{
	sum->count += count;
	sum->ns += count * ns;
	for (unsigned int i = 0; info->calibrated && i < info->nr_counters; i++)
		sum->counted[i] += count * costs[i].counted;
}

static void sum_work(const struct capture_info *info, const struct outcome *outcome,
		     unsigned int kinds, struct work_sum *sum)
{
	struct outcome chosen = *outcome;

	*sum = (struct work_sum){};
	for (unsigned int t = 0; t < info->nr_core_types; t++) {
		const struct core_type_info *type = &info->core_types[t];
		struct totals *totals = &chosen.totals[t];

		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			add_work(info, sum, totals->work[w] *= kinds >> w & 1, type->cost_ns[w], type->costs[w]);
		for (int k = 0; k < NR_MARKER_KINDS; k++)
			add_work(info, sum, totals->markers[k] *= !!(kinds & MARKERS), type->marker_ns[k],
				 type->marker_costs[k]);
	}
	rows_total(info, &chosen, false, &sum->cost);
}

static u64 mean(double sum, double count)
{
	return count ? MIN(sum / count + 0.5, (double)BIT(63)) : 0;
}

static bool counts_kernel(const struct capture_info *info, const struct row *total,
			  enum quantity quantity)
{
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (info->columns[i].quantity == quantity && total->counted & BIT(i) &&
		    info->columns[i].modes & PMUSAMP_RING_KERNEL)
			return true;
	return false;
}

static struct mean_cost mean_cost(const struct capture_info *info, const struct outcome *outcome,
				  unsigned int kinds)
{
	struct work_sum work;

	sum_work(info, outcome, kinds, &work);
	return (struct mean_cost){
		.count = mean(work.count, 1),
		.ns = mean(work.ns, work.count),
		.has_cycles = counts_kernel(info, &work.cost, QUANTITY_CYCLES),
		.has_instructions = counts_kernel(info, &work.cost, QUANTITY_INSTRUCTIONS),
		.cycles = mean(work.cost.sampler_cycles, work.count),
		.instructions = mean(work.cost.sampler_instructions, work.count),
	};
}

/* The sampler's cell covers the modes that have columns, so the program's cycles are of those too. */
static double share_of_cycles(const struct capture_info *info, const struct row *total)
{
	struct term term;
	u64 program;

	if (!(term_find(info, "cycles", PMUSAMP_RING_BOTH, &term) ||
	      term_find(info, "cycles", PMUSAMP_RING_KERNEL, &term)) ||
	    !term_read(&term, total, &program))
		return NAN;
	return percent_of(total->sampler_cycles, (double)total->sampler_cycles + program);
}

struct overhead overhead_of(const struct capture_info *info, const struct outcome *outcome)
{
	struct work_sum work;

	sum_work(info, outcome, ALL_WORK, &work);
	work.ns += outcome->callers_ns;
	return (struct overhead){
		.of_cycles = share_of_cycles(info, &work.cost),
		.of_time = work.ns ? percent_of(MIN(work.ns, outcome->counted_ns), outcome->counted_ns) : NAN,
		.sample = mean_cost(info, outcome, SAMPLES),
		.task_switch = mean_cost(info, outcome, BIT(PMUSAMP_WORK_SWITCH)),
		.marker = mean_cost(info, outcome, MARKERS),
	};
}

u64 overhead_ns(const struct capture_info *info, const struct outcome *outcome)
{
	const struct core_type_info *costs = outcome->has_costs ? outcome->costs : info->core_types;
	u64 ns = 0;

	for (unsigned int t = 0; t < info->nr_core_types; t++)
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			ns += outcome->totals[t].work[w] * costs[t].cost_ns[w];
	return MIN(ns, outcome->counted_ns);
}

double overhead_in_column(const struct capture_info *info, const struct outcome *outcome,
			  const struct column_info *column)
{
	struct work_sum work;
	double sum;

	sum_work(info, outcome, SAMPLES, &work);
	sum = work.counted[column->a] + (column->sign ? column->sign * work.counted[column->b] : 0);
	return work.count ? sum / work.count : 0;
}

u64 mean_period(const struct capture_info *info, const struct outcome *outcome,
		unsigned int counter)
{
	const struct counter_info *trigger = &info->counters[counter];
	struct work_sum work;
	double count = 0;

	for (unsigned int t = 0; t < info->nr_core_types; t++)
		count += outcome->totals[t].counts[counter];
	/* Only markers are taken off user instructions. */
	sum_work(info, outcome,
		 trigger->quantity == QUANTITY_INSTRUCTIONS && trigger->modes == PMUSAMP_RING_USER ? MARKERS : ALL_WORK,
		 &work);
	count -= work.counted[counter];
	return mean(MAX(count, 0), outcome->samples);
}

void overhead_set_costs(struct outcome *outcome, const struct corrector *corrector, const GPtrArray *estimates)
{
	outcome->has_costs = corrector->info->calibrated;
	for (unsigned int type = 0; type < corrector->info->nr_core_types; type++) {
		estimate_mean_costs(corrector, estimates, type, &outcome->costs[type]);
		outcome->costs[type].name = NULL;
	}
}
