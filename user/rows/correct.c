// SPDX-License-Identifier: GPL-2.0
#include "rows/correct.h"

/* A column brings its own two, or on each core type what is left of it beside a sibling. */
#define MAX_PARTS	(MAX_EVENTS * (2 + MAX_CORE_TYPES))
#define NONE		(-1)

struct part {
	int plus;		/* counters */
	int minus;		/* or NONE */
	enum quantity quantity;
	unsigned int modes;
};

/* How one part is worked out on one core type. */
struct step {
	struct part part;
	unsigned int index;	/* among all parts, and so in a carry */
	/* The sampler cell that shows what is taken off, or QUANTITY_OTHER. */
	enum quantity cell;
	u64 missed_plus[PMUSAMP_NR_WORK];
	u64 missed_minus[PMUSAMP_NR_WORK];
	u64 share[PMUSAMP_NR_WORK];
};

/* How all columns are worked out on one core type. */
struct correction_plan {
	unsigned int nr_steps;
	struct step steps[2 * MAX_EVENTS];
	int terms[MAX_EVENTS][2];	/* each column's steps, or NONE */
	u64 counted;
	u64 sampled;		/* those of @counted that a trigger's rows have */
	unsigned int modes[QUANTITY_INSTRUCTIONS + 1];	/* that each sampler cell covers */
};

struct corrector {
	const struct capture_info *info;
	bool raw;
	unsigned int nr_parts;
	struct part parts[MAX_PARTS];
	struct correction_plan plans[MAX_CORE_TYPES];
};

/* One for each part. The debts are kept apart so that raw = shown + sampler in every row. */
struct carry {
	u64 skew;		/* by which a difference came out negative */
	u64 share;		/* of the sampler's */
};

static bool is_present(const struct column_info *column, u64 absent)
{
	return column->a >= 0 && !(absent & BIT(column->a)) &&
	       !(column->sign && absent & BIT(column->b));
}

/* The extra instruction that silicon counts for an interrupt is in user mode, and stays. */
static bool is_corrected(const struct part *part)
{
	return part->quantity == QUANTITY_CYCLES ||
	       (part->quantity == QUANTITY_INSTRUCTIONS && part->modes != PMUSAMP_RING_USER);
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
	if (!column->sign && column->modes == PMUSAMP_RING_BOTH)
		half = sibling(info, absent, column, PMUSAMP_RING_USER) ?:
		       sibling(info, absent, column, PMUSAMP_RING_KERNEL);
	if (half && (quantity != QUANTITY_OTHER || has_difference(info, a, half->a))) {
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

static u64 excess(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

static void set_costs(struct step *step, const struct core_type_info *type, bool raw)
{
	for (int w = 0; w < PMUSAMP_NR_WORK; w++) {
		struct cost plus = type->costs[w][step->part.plus], minus = {};

		if (step->part.minus != NONE)
			minus = type->costs[w][step->part.minus];
		step->missed_plus[w] = plus.missed;
		step->missed_minus[w] = minus.missed;
		if (!raw && is_corrected(&step->part))
			step->share[w] = excess(plus.counted + plus.missed, minus.counted + minus.missed);
	}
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
	if (corrector->info->calibrated)
		set_costs(step, &corrector->info->core_types[type], corrector->raw);
	/* Two counters of one thing see the same sampler, which must show only once. */
	if (!corrector->raw && !(plan->modes[part->quantity] & part->modes)) {
		plan->modes[part->quantity] |= part->modes;
		step->cell = part->quantity;
	}
	return plan->nr_steps++;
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
}

struct corrector *corrector_new(const struct capture_info *info, bool raw)
{
	struct corrector *corrector = g_new0(struct corrector, 1);

	corrector->info = info;
	corrector->raw = raw || !info->calibrated;
	for (unsigned int type = 0; type < info->nr_core_types; type++)
		plan_corrections(corrector, type);
	return corrector;
}

void corrector_free(struct corrector *corrector)
{
	g_free(corrector);
}

struct carry *carry_new(const struct corrector *corrector)
{
	return g_new0(struct carry, MAX(corrector->nr_parts, 1));
}

/* With @only a kind of work, @work is known to be one unit of that. */
static inline u64 work_cost(const u64 *work, int only, const u64 *costs)
{
	if (only != NONE)
		return costs[only];
	return work[PMUSAMP_WORK_USER] * costs[PMUSAMP_WORK_USER] +
	       work[PMUSAMP_WORK_KERNEL] * costs[PMUSAMP_WORK_KERNEL] +
	       work[PMUSAMP_WORK_SWITCH] * costs[PMUSAMP_WORK_SWITCH];
}

/* Nearly every row holds one unit of work, and then needs no multiplication. */
static int only_work(const u64 *work)
{
	u64 user = work[PMUSAMP_WORK_USER], kernel = work[PMUSAMP_WORK_KERNEL];
	u64 switches = work[PMUSAMP_WORK_SWITCH];

	if ((user | kernel | switches) != 1 || user + kernel + switches != 1)
		return NONE;
	return user * PMUSAMP_WORK_USER + kernel * PMUSAMP_WORK_KERNEL + switches * PMUSAMP_WORK_SWITCH;
}

/* Takes as much of @debt plus @more off @value as it has, and returns how much that was. */
static u64 take_off(u64 *value, u64 *debt, u64 more)
{
	u64 taken = MIN(*value, *debt + more);

	*debt += more - taken;
	*value -= taken;
	return taken;
}

void correct(const struct corrector *corrector, unsigned int type, const struct totals *raw,
	     struct carry *carry, struct row *row)
{
	const struct correction_plan *plan = &corrector->plans[type];
	u64 taken[QUANTITY_INSTRUCTIONS + 1] = {};
	u64 slots[1 + G_N_ELEMENTS(plan->steps)];
	int only = only_work(raw->work);
	u64 *values = slots + 1;

	values[NONE] = 0;
	for (unsigned int i = 0; i < plan->nr_steps; i++) {
		const struct step *step = &plan->steps[i];
		struct carry *debts = &carry[step->index];
		u64 value = raw->counts[step->part.plus] + work_cost(raw->work, only, step->missed_plus);

		if (step->part.minus != NONE)
			take_off(&value, &debts->skew, raw->counts[step->part.minus] +
						       work_cost(raw->work, only, step->missed_minus));
		taken[step->cell] += take_off(&value, &debts->share,
					      work_cost(raw->work, only, step->share));
		values[i] = value;
	}
	for (unsigned int i = 0; i < corrector->info->nr_columns; i++)
		row->values[i] = values[plan->terms[i][0]] + values[plan->terms[i][1]];

	row->counted = row->triggers ? plan->sampled : plan->counted;
	row->flags |= corrector->raw ? ROW_RAW : 0;
	row->flags |= corrector->info->mixed_rows ? ROW_MIXED : 0;
	row->has_sampler_cycles = plan->modes[QUANTITY_CYCLES];
	row->has_sampler_instructions = plan->modes[QUANTITY_INSTRUCTIONS];
	row->sampler_cycles = taken[QUANTITY_CYCLES];
	row->sampler_instructions = taken[QUANTITY_INSTRUCTIONS];
}

static bool any_count(const struct totals *totals, unsigned int nr_counters)
{
	for (unsigned int i = 0; i < nr_counters; i++)
		if (totals->counts[i])
			return true;
	return false;
}

void rows_total(const struct capture_info *info, const struct outcome *outcome, bool raw,
		struct row *sum)
{
	OWNED(corrector) *corrector = corrector_new(info, raw);
	g_autofree struct carry *carry = carry_new(corrector);
	u64 used = 0;

	for (unsigned int t = 0; t < info->nr_core_types; t++)
		used |= any_count(&outcome->totals[t], info->nr_counters) ? BIT(t) : 0;

	*sum = (struct row){
		.time_ns = outcome->end_ns,
		.dur_ns = excess(outcome->end_ns, info->epoch_ns),
		.cpu = NO_CPU,
		.pid = PMUSAMP_NO_ID,
		.tid = PMUSAMP_NO_ID,
		.reason = REASON_BIN,
		.flags = (outcome->throttled ? ROW_THROTTLED : 0) | (outcome->dropped ? ROW_LOST : 0),
		.dropped = outcome->dropped,
	};
	for (unsigned int t = 0; t < info->nr_core_types; t++) {
		struct row row = {};

		/* An event that only an unused core type has was not counted. */
		if (used && !(used & BIT(t)))
			continue;
		correct(corrector, t, &outcome->totals[t], carry, &row);
		row_add(sum, &row);
	}
}

u64 column_uncertainty(const struct capture_info *info, const struct outcome *outcome,
		       unsigned int index)
{
	const struct column_info *column = &info->columns[index];
	u64 sum = 0;

	if (!info->calibrated || column->quantity != QUANTITY_CYCLES)
		return 0;
	for (unsigned int t = 0; t < info->nr_core_types; t++) {
		const struct core_type_info *type = &info->core_types[t];

		if (!is_present(column, type->absent))
			continue;
		/* An error in a cost is the same in every sample, so the errors add up. */
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			sum += outcome->totals[t].work[w] *
			       (type->costs[w][column->a].spread +
				(column->sign ? type->costs[w][column->b].spread : 0));
	}
	return sum;
}
