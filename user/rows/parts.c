// SPDX-License-Identifier: GPL-2.0
#include "rows/parts.h"

#include "rows/row.h"

static bool is_present(const struct column_info *column, u64 absent)
{
	return column->a >= 0 && !(absent & BIT(column->a)) &&
	       !(column->sign && absent & BIT(column->b));
}

/* A sample runs no user code. The instruction that silicon counts there for an interrupt stays. */
static bool is_corrected(const struct capture_info *info, const struct part *part)
{
	return part->quantity == QUANTITY_CYCLES ||
	       (part->modes != PMUSAMP_RING_USER && !info->counters[part->plus].software);
}

/* A column of the same event as @total, with a counter of its own for just @modes. */
static const struct column_info *sibling(const struct capture_info *info, u64 absent,
					 const struct column_info *total, unsigned int modes)
{
	for (unsigned int i = 0; i < info->nr_columns; i++) {
		const struct column_info *column = &info->columns[i];

		if (column->modes == modes && !column->sign && is_present(column, absent) &&
		    !g_strcmp0(column->base, total->base))
			return column;
	}
	return NULL;
}

static bool has_difference(const struct capture_info *info, int plus, int minus)
{
	for (const struct column_info *c = info->columns; c < info->columns + info->nr_columns; c++)
		if (c->sign < 0 && c->a == plus && c->b == minus)
			return true;
	return false;
}

/* Returns how many @parts the column has. */
static int split(const struct capture_info *info, u64 absent, const struct column_info *column,
		 struct part parts[2])
{
	const struct column_info *half = NULL;
	enum quantity quantity = column->quantity;
	int a = column->a, b = column->b;

	if (column->sign > 0) {
		parts[0] = (struct part){ a, NONE, quantity, info->counters[a].modes };
		parts[1] = (struct part){ b, NONE, quantity, info->counters[b].modes };
		return 2;
	}
	/* The columns of a joined trace may be from different runs. */
	if (!column->sign && column->modes == PMUSAMP_RING_BOTH && !info->passes)
		half = sibling(info, absent, column, PMUSAMP_RING_USER) ?:
		       sibling(info, absent, column, PMUSAMP_RING_KERNEL);
	if (half && (!info->counters[a].software || has_difference(info, a, half->a))) {
		parts[0] = (struct part){ half->a, NONE, quantity, half->modes };
		parts[1] = (struct part){ a, half->a, quantity, half->modes ^ PMUSAMP_RING_BOTH };
		return 2;
	}
	parts[0] = (struct part){ a, column->sign ? b : NONE, quantity, column->modes };
	return 1;
}

static unsigned int part_index(struct corrector *corrector, const struct part *part)
{
	for (unsigned int i = 0; i < corrector->nr_parts; i++)
		if (corrector->parts[i].plus == part->plus && corrector->parts[i].minus == part->minus)
			return i;
	corrector->parts[corrector->nr_parts] = *part;
	return corrector->nr_parts++;
}

static void set_costs(struct step *step, const struct core_type_info *type)
{
	for (int w = 0; w < PMUSAMP_NR_WORK; w++) {
		struct cost plus = type->costs[w][step->part.plus], minus = {};

		if (step->part.minus != NONE)
			minus = type->costs[w][step->part.minus];
		step->missed_plus[w] = plus.missed;
		step->missed_minus[w] = minus.missed;
		if (step->corrected)
			step->share[w] = excess(plus.counted + plus.missed, minus.counted + minus.missed);
	}
}

static u64 marker_share(const struct part *part, const struct cost *costs)
{
	return excess(costs[part->plus].counted, part->minus == NONE ? 0 : costs[part->minus].counted);
}

static int step_for(struct corrector *corrector, unsigned int type, const struct part *part)
{
	struct correction_plan *plan = &corrector->plans[type];
	unsigned int index = part_index(corrector, part);
	struct step *step;

	for (unsigned int i = 0; i < plan->nr_steps; i++)
		if (plan->steps[i].index == index)
			return i;
	step = &plan->steps[plan->nr_steps];
	*step = (struct step){ *part, index };
	step->corrected = !corrector->raw && is_corrected(corrector->info, part);
	if (corrector->info->calibrated)
		set_costs(step, &corrector->info->core_types[type]);
	for (int k = 0; k < NR_MARKER_KINDS && !corrector->raw; k++)
		step->marker_share[k] = marker_share(part, corrector->info->core_types[type].marker_costs[k]);
	if (*step->marker_share && part->quantity == QUANTITY_INSTRUCTIONS && part->modes == PMUSAMP_RING_KERNEL)
		plan->marker_instructions = step;
	/* Two counters of one thing see the same sampler, which must show only once. */
	if (!corrector->raw && !(plan->modes[part->quantity] & part->modes)) {
		plan->modes[part->quantity] |= part->modes;
		step->cell = part->quantity;
	}
	return plan->nr_steps++;
}

/*
 * A sample of the kernel also has the cycles that another counts in user mode, where no
 * row shows them. A steady change is taken to fall alike on an interrupt's entry and its
 * return, and the mode to switch halfway through the entry. That hides one part in four,
 * unless calibration found that this CPU counts next to none there.
 */
static double hidden_of(const struct step *step, const struct core_type_info *type)
{
	u64 user_mode = step->part.minus == NONE ? excess(step->share[PMUSAMP_WORK_KERNEL], step->share[PMUSAMP_WORK_USER]) :
						   type->costs[PMUSAMP_WORK_USER][step->part.minus].counted;

	return step->part.quantity == QUANTITY_CYCLES && user_mode > step->share[PMUSAMP_WORK_USER] / 100 ? 1.0 / 3 : 0;
}

static void find_measured(struct correction_plan *plan, const struct core_type_info *type)
{
	const struct step **measured = plan->measured;
	struct step *end = plan->steps + plan->nr_steps;

	for (const struct step *step = plan->steps; step < end; step++) {
		if (step->part.modes == PMUSAMP_RING_USER && step->part.quantity == QUANTITY_CYCLES)
			plan->user_cycles = step;
		if (step->part.modes != PMUSAMP_RING_KERNEL || !step->share[PMUSAMP_WORK_USER])
			continue;
		if (step->part.quantity == QUANTITY_INSTRUCTIONS)
			plan->kernel_instructions = step;
		else if (step->part.quantity == QUANTITY_CYCLES)
			plan->kernel_cycles = step;
	}
	for (struct step *step = plan->steps; plan->kernel_instructions && step < end; step++) {
		step->measured = step->corrected && step->part.modes == PMUSAMP_RING_KERNEL &&
				 step->part.quantity != QUANTITY_INSTRUCTIONS;
		step->hidden = hidden_of(step, type);
		if (step->measured)
			*measured++ = step;
	}
}

static void plan_corrections(struct corrector *corrector, unsigned int type)
{
	const struct capture_info *info = corrector->info;
	struct correction_plan *plan = &corrector->plans[type];
	u64 absent = info->core_types[type].absent;

	for (unsigned int i = 0; i < info->nr_columns; i++) {
		struct part parts[2];
		int count = 0;

		if (is_present(&info->columns[i], absent)) {
			count = split(info, absent, &info->columns[i], parts);
			plan->counted |= BIT(i);
			plan->sampled |= info_samples_column(info, i) ? BIT(i) : 0;
		}
		for (int k = 0; k < 2; k++)
			plan->terms[i][k] = k < count ? step_for(corrector, type, &parts[k]) : NONE;
	}
	find_measured(plan, &info->core_types[type]);
}

struct corrector *corrector_new(const struct capture_info *info, bool raw)
{
	struct corrector *corrector = g_new0(struct corrector, 1);

	corrector->info = info;
	corrector->raw = raw || !info->calibrated;
	corrector->row_flags = (corrector->raw && !info->corrected ? ROW_RAW : 0) | (info->mixed_rows ? ROW_MIXED : 0);
	for (unsigned int type = 0; type < info->nr_core_types; type++)
		plan_corrections(corrector, type);
	return corrector;
}

void corrector_free(struct corrector *corrector)
{
	g_free(corrector);
}
