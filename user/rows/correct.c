// SPDX-License-Identifier: GPL-2.0
#include "rows/correct.h"

/* A debt that outgrows this many samples and switches comes from a cost that is too high. */
#define MAX_DEBT 4
/* No other way into the kernel and out again is as short as this many instructions. */
#define MARKER_SLACK 24
/* The running mean of a marker's cost is over about this many rows. */
#define MARKER_WINDOW 8

/* One for each part. The debts are kept apart so that raw = shown + sampler in every row. */
struct carry {
	u64 skew;		/* by which a difference came out negative */
	u64 share;		/* of the sampler's */
	u64 marker;		/* the cost of the one that ended the last row */
	double marker_change;	/* in its cost since calibration, by the latest rows that showed it */
	unsigned int after_marker;	/* in the first: as carry_marker() gives it */
	/* In the first: the plan of the last row, if that left no debt which a user-only row would pay. */
	const struct correction_plan *settled;
};

struct carry *carry_new(const struct corrector *corrector)
{
	return g_new0(struct carry, MAX(corrector->nr_parts, 1));
}

unsigned int carry_marker(const struct carry *carry)
{
	return carry->after_marker;
}

static void owe_marker(struct carry *carry, u64 cost)
{
	carry->marker = CLAMP(cost + carry->marker_change + 0.5, 0, (double)BIT(62));
}

void carry_set_marker(const struct corrector *corrector, unsigned int type, struct carry *carry, unsigned int marker)
{
	const struct correction_plan *plan = &corrector->plans[type];

	carry->after_marker = marker <= NR_MARKER_KINDS ? marker : 0;
	for (const struct step *step = plan->steps; step < plan->steps + plan->nr_steps; step++) {
		carry[step->index].marker = 0;
		if (carry->after_marker)
			owe_marker(&carry[step->index], step->marker_share[marker - 1]);
	}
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

static void forgive(u64 *debt, const u64 *share, u64 marker)
{
	u64 sample = MAX(share[PMUSAMP_WORK_USER], share[PMUSAMP_WORK_KERNEL]);

	*debt = MIN(*debt, MAX_DEBT * (sample + share[PMUSAMP_WORK_SWITCH] + marker));
}

static u64 markers_cost(const u64 *markers, const struct step *step)
{
	return markers[MARKER_PRIVATE] * step->marker_share[MARKER_PRIVATE] +
	       markers[MARKER_SHARED] * step->marker_share[MARKER_SHARED];
}

/* Whether a row runs from one marker to the next, and has no other kernel work. */
static bool is_lone_marker(const struct step *instructions, const struct totals *raw, const struct carry *carry)
{
	u64 count;

	if (!instructions || totals_markers(raw) != 1 || !carry->after_marker || raw->work[PMUSAMP_WORK_USER] ||
	    raw->work[PMUSAMP_WORK_KERNEL] || raw->work[PMUSAMP_WORK_SWITCH])
		return false;
	count = raw->counts[instructions->part.plus];
	if (instructions->part.minus != NONE)
		count = excess(count, raw->counts[instructions->part.minus]);
	return count <= markers_cost(raw->markers, instructions) + MARKER_SLACK;
}

/*
 * Takes the work of markers off *@value, and returns how much that was.
 *
 * From one marker to the next there is the end of one and the start of the other, and samples
 * may cut that into several rows. So a marker's cost is owed by the rows that follow it, and
 * is then paid within their region.
 */
static u64 take_off_markers(const struct step *step, const struct totals *raw, const struct row *row,
			    struct carry *carry, u64 *value)
{
	u64 cost = markers_cost(raw->markers, step), due = carry->marker, taken = 0;

	if (row->lone_markers && step->corrected && step->part.modes == PMUSAMP_RING_KERNEL) {
		/* It may hold an SMI. */
		double seen = MIN(*value, MARKER_WINDOW * (cost + 1));

		carry->marker_change += (seen - cost - carry->marker_change) / MARKER_WINDOW;
		taken = *value;
		*value = 0;
		due = 0;
	}
	/* A sum of rows has none that follow. */
	carry->marker = 0;
	if (reason_is_marker(row->reason))
		owe_marker(carry, cost);
	else
		due += cost;
	carry->share += due;
	if (step->corrected)
		return taken;
	taken = take_off(value, &carry->share, 0);
	forgive(&carry->share, step->share, step->marker_share[MARKER_SHARED]);
	return taken;
}

/* Whether all that a user-only row counts in @step is the sampler's. */
static bool is_samplers(const struct step *step)
{
	return step->corrected && step->part.modes == PMUSAMP_RING_KERNEL;
}

/* It is inlined for rows with one unit of work and no regions, which then pay for neither. */
static inline __attribute__((always_inline)) void
correct_parts(const struct correction_plan *plan, const struct totals *raw, const struct cost_estimate *estimate,
	      struct carry *carry, struct row *row, u64 *values, int only, bool user_only, bool regions)
{
	u64 taken[QUANTITY_INSTRUCTIONS + 1] = {}, owed = 0;

	for (const struct step *step = plan->steps, *end = step + plan->nr_steps; step < end; step++) {
		struct carry *debts = &carry[step->index];
		u64 value = raw->counts[step->part.plus] + work_cost(raw->work, only, step->missed_plus);

		if (step->part.minus != NONE) {
			take_off(&value, &debts->skew, raw->counts[step->part.minus] +
						       work_cost(raw->work, only, step->missed_minus));
			owed |= debts->skew;
		}
		if (regions)
			taken[step->cell] += take_off_markers(step, raw, row, debts, &value);
		if (user_only && is_samplers(step)) {
			taken[step->cell] += value;
			value = 0;
		} else if (step->corrected) {
			const u64 *share = step->measured && !user_only ? estimate->parts[step->index].share : step->share;

			taken[step->cell] += take_off(&value, &debts->share, work_cost(raw->work, only, share));
			if (debts->share && step->part.quantity != QUANTITY_INSTRUCTIONS)
				forgive(&debts->share, share, step->marker_share[MARKER_SHARED]);
			if (debts->share && !is_samplers(step))
				owed |= debts->share;
		}
		*values++ = value;
	}
	carry->settled = owed ? NULL : plan;
	row->sampler_cycles = taken[QUANTITY_CYCLES];
	row->sampler_instructions = taken[QUANTITY_INSTRUCTIONS];
}

static __attribute__((noinline)) void correct_any(const struct correction *correction, const struct totals *raw,
					 struct cost_estimate *estimate, struct carry *carry, struct row *row,
					 bool user_only)
{
	const struct correction_plan *plan = correction->plan;
	bool regions = correction->corrector->info->regions;
	u64 slots[1 + G_N_ELEMENTS(plan->steps)];
	int only = only_work(raw->work);
	u64 *values = slots + 1;

	if (regions) {
		row->markers = totals_markers(raw);
		row->lone_markers = is_lone_marker(plan->marker_instructions, raw, carry);
		carry->after_marker = row->markers ? 1 + !!raw->markers[MARKER_SHARED] : 0;
		estimate->markers += row->markers;
		estimate->lone_markers += row->lone_markers;
	}
	values[NONE] = 0;
	if (only != NONE && !regions)
		correct_parts(plan, raw, estimate, carry, row, values, only, user_only, false);
	else
		correct_parts(plan, raw, estimate, carry, row, values, only, user_only, regions);
	for (size_t i = 0, nr_columns = correction->nr_columns; i < nr_columns; i++)
		row->values[i] = values[plan->terms[i][0]] + values[plan->terms[i][1]];
}

static struct shortcut shortcut_of(const struct step *step, u64 share)
{
	bool difference = step->part.minus != NONE;

	return (struct shortcut){
		.plus = step->part.plus,
		.minus = difference ? step->part.minus : 0,
		.mask = difference ? UINT64_MAX : 0,
		.more = step->missed_plus[PMUSAMP_WORK_USER],
		.less = step->missed_minus[PMUSAMP_WORK_USER] + share,
		.cell = step->cell,
	};
}

/* False if the column is a sum of two steps that both keep something. */
static bool find_column_shortcut(const struct correction_plan *plan, const int terms[2], struct shortcut *shortcut)
{
	unsigned int nr_kept = 0;

	/* With no step, it is a counter less itself. */
	*shortcut = (struct shortcut){ .mask = UINT64_MAX };
	for (int k = 0; k < 2; k++) {
		if (terms[k] == NONE || is_samplers(&plan->steps[terms[k]]))
			continue;
		*shortcut = shortcut_of(&plan->steps[terms[k]], plan->steps[terms[k]].share[PMUSAMP_WORK_USER]);
		nr_kept++;
	}
	return nr_kept < 2;
}

void correction_init(struct correction *correction, const struct corrector *corrector, unsigned int type)
{
	const struct correction_plan *plan = &corrector->plans[type];
	unsigned int nr_columns = corrector->info->nr_columns;

	*correction = (struct correction){
		corrector, plan, type, !corrector->info->regions, .nr_columns = nr_columns, .nr_shortcuts = nr_columns,
	};
	for (unsigned int i = 0; i < nr_columns; i++)
		correction->has_shortcuts &= find_column_shortcut(plan, plan->terms[i], &correction->shortcuts[i]);
	for (const struct step *step = plan->steps; step < plan->steps + plan->nr_steps; step++) {
		if (is_samplers(step))
			correction->shortcuts[correction->nr_shortcuts++] = shortcut_of(step, 0);
		else
			correction->shares[step->cell] += step->share[PMUSAMP_WORK_USER];
	}
}

static inline bool shortcut_fails(const struct shortcut *shortcut, const u64 *counts, u64 *value)
{
	return __builtin_sub_overflow(counts[shortcut->plus] + shortcut->more,
				      (counts[shortcut->minus] & shortcut->mask) + shortcut->less, value);
}

/* Gives what correct_any() would for a user-only row of a settled thread. False if it would leave a debt. */
static inline bool take_shortcuts(const struct correction *correction, const u64 *counts, struct row *row)
{
	const struct shortcut *shortcut = correction->shortcuts, *end = shortcut + correction->nr_shortcuts;
	u64 cycles = correction->shares[QUANTITY_CYCLES], instructions = correction->shares[QUANTITY_INSTRUCTIONS];
	u64 value;

	for (u64 *to = row->values, *last = to + correction->nr_columns; to < last; to++, shortcut++) {
		if (shortcut_fails(shortcut, counts, &value))
			return false;
		*to = value;
	}
	for (; shortcut < end; shortcut++) {
		if (shortcut_fails(shortcut, counts, &value))
			return false;
		if (shortcut->cell == QUANTITY_CYCLES)
			cycles += value;
		else if (shortcut->cell == QUANTITY_INSTRUCTIONS)
			instructions += value;
	}
	row->sampler_cycles = cycles;
	row->sampler_instructions = instructions;
	return true;
}

void correct(const struct correction *correction, const struct totals *raw, struct cost_estimate *estimate,
	     struct carry *carry, struct row *row)
{
	bool user_only = estimate_update(estimate, correction->type, raw, 1);
	const struct correction_plan *plan = correction->plan;

	estimate->ns += row->dur_ns;
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		row->work[w] = raw->work[w];
	row->counted = row->triggers ? plan->sampled : plan->counted;
	row->flags |= correction->corrector->row_flags;
	row->has_sampler_cycles = plan->modes[QUANTITY_CYCLES];
	row->has_sampler_instructions = plan->modes[QUANTITY_INSTRUCTIONS];
	if (!(user_only && correction->has_shortcuts && carry->settled == plan &&
	      take_shortcuts(correction, raw->counts, row)))
		correct_any(correction, raw, estimate, carry, row, user_only);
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
		.dur_ns = excess(excess(outcome->end_ns, info_start_ns(info)), outcome->disabled_ns),
		.cpu = NO_CPU,
		.pid = PMUSAMP_NO_ID,
		.tid = PMUSAMP_NO_ID,
		.reason = REASON_BIN,
		.flags = (outcome->throttled ? ROW_THROTTLED : 0) | (outcome->dropped ? ROW_LOST : 0),
		.dropped = outcome->dropped,
	};
	for (unsigned int t = 0; t < info->nr_core_types; t++) {
		g_autofree struct cost_estimate *estimate = estimate_new(corrector);
		struct correction correction;
		struct row row = {};

		/* An event that only an unused core type has was not counted. */
		if (used && !(used & BIT(t)))
			continue;
		correction_init(&correction, corrector, t);
		correct(&correction, &outcome->totals[t], estimate, carry, &row);
		row_add(sum, &row);
	}
}
