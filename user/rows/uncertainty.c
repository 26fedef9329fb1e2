// SPDX-License-Identifier: GPL-2.0
#include "rows/uncertainty.h"

#include <math.h>

#include "trace/warnings.h"
#include "util/units.h"

/* A cost that no row shows may have grown by this many times itself since calibration. */
#define MAX_GROWTH	2
/* Calibration is warm, and sees next to no misses. A handler has room for this many. */
#define MAX_MISSES	128
/* The slow path costs a sample twice at most, and one in 256 takes it. So do the first few. */
#define SLOW_SAMPLES	128
/* It takes all samples that are 2^22 TSC ticks apart, and that is at least this long. */
#define SLOW_APART_NS	(NSEC_PER_MSEC / 2)
/* The module's periodic check and its latency probe cost less than a sample in this time. */
#define CHECK_NS	(10 * NSEC_PER_MSEC)
/* An uncertainty is large from this percentage of its event, unless the capture is tiny. */
#define LARGE_PERCENT	5
#define LEAST_WORK	200

/* Means over the user-only rows. */
struct seen {
	double cost;
	double scatter;		/* about the running mean */
	double change;		/* since calibration */
};

static struct seen seen_in(const struct cost_estimate *estimate, const struct step *step)
{
	const struct part_estimate *part = &estimate->parts[step->index];
	double rows = estimate->work[EVIDENCE_OWN][PMUSAMP_WORK_USER];

	if (!rows)
		return (struct seen){ part->mean, 0, fabs(part->mean - step->share[PMUSAMP_WORK_USER]) };
	return (struct seen){ fabs(part->counts) / rows, part->from_mean / rows, part->from_calibration / rows };
}

/* A whole sample of user mode, in cycles. */
static double sample_cycles(const struct capture_info *info, const struct core_type_info *type)
{
	for (unsigned int i = 0; i < info->nr_counters; i++)
		if (info->counters[i].quantity == QUANTITY_CYCLES && info->counters[i].modes & PMUSAMP_RING_KERNEL)
			return type->costs[PMUSAMP_WORK_USER][i].counted + type->costs[PMUSAMP_WORK_USER][i].missed;
	return type->cost_ns[PMUSAMP_WORK_USER] * MAX(type->clock_khz / 1e6, 1);
}

/*
 * No row shows an interrupt's cycles in user mode. They change by no more than those in the
 * kernel, where a jitter can hide a change from the mean.
 */
static double user_mode_error(const struct cost_estimate *estimate, enum evidence evidence)
{
	const struct capture_info *info = estimate->corrector->info;
	const struct step *kernel = estimate->corrector->plans[estimate->type].kernel_cycles;
	struct seen seen;

	if (evidence == EVIDENCE_NONE || !kernel)
		return MAX_GROWTH / 2.0 * sample_cycles(info, &info->core_types[estimate->type]);
	seen = seen_in(estimate, kernel);
	return seen.change + seen.scatter + (evidence == EVIDENCE_OLD ? seen.cost / 4 : 0);
}

/* The most by which what was taken off a @step for one piece of @work is wrong, on average. */
static double error_of(const struct cost_estimate *estimate, const struct step *step, int work,
		       enum evidence evidence)
{
	const struct core_type_info *type = &estimate->corrector->info->core_types[estimate->type];
	double spread = type->costs[work][step->part.plus].spread, share = step->share[work], error;
	bool cycles = step->part.quantity == QUANTITY_CYCLES;
	struct seen seen;

	/* A sample runs the same code every time, and a switch nearly so. */
	if (step->part.quantity == QUANTITY_INSTRUCTIONS)
		return evidence == EVIDENCE_OWN ? 0 : spread + share / 16;
	if (step->part.modes == PMUSAMP_RING_USER)
		return work == PMUSAMP_WORK_USER ? spread + user_mode_error(estimate, evidence) : 0;
	if (!step->measured || work == PMUSAMP_WORK_SWITCH || evidence == EVIDENCE_NONE)
		return spread + MAX_GROWTH * share + (cycles ? 0 : MAX_MISSES);
	if (evidence == EVIDENCE_OWN)
		return 0;

	/* The kernel's own work leaves the caches otherwise than a user-only row does. */
	seen = seen_in(estimate, step);
	error = 1 + seen.scatter + seen.cost / (evidence == EVIDENCE_RECENT ? 8 : 2);
	if (!cycles)
		return error + seen.cost + MAX_MISSES / 8.0;
	return error + (work == PMUSAMP_WORK_KERNEL ? (1 - step->hidden) * seen.change + seen.scatter : 0);
}

/* Errors in a cost are alike from one sample to the next, so they add up. */
static double mean_error(const struct cost_estimate *estimate, const struct step *step, int work)
{
	double sum = 0, count = 0;

	for (int evidence = 0; evidence < NR_EVIDENCE; evidence++) {
		sum += estimate->work[evidence][work] * error_of(estimate, step, work, evidence);
		count += estimate->work[evidence][work];
	}
	if (!count)
		return error_of(estimate, step, work, EVIDENCE_NONE);
	/* Where a few rows stand for many: over two standard errors, and the rounding of their mean. */
	if (step->measured && work == PMUSAMP_WORK_USER && estimate->weight_squares)
		sum += 3 * seen_in(estimate, step).scatter * sqrt(estimate->weight_squares) + count / 2;
	return sum / count;
}

/* The module's work that is not taken off, in samples' worth. */
static double untaken_work(const u64 *work, u64 ns)
{
	double samples = (double)work[PMUSAMP_WORK_USER] + work[PMUSAMP_WORK_KERNEL];

	return (ns >= samples * SLOW_APART_NS ? samples : ceil(samples / SLOW_SAMPLES)) + (double)ns / CHECK_NS;
}

u64 uncertainty_of_totals(const struct cost_estimate *estimate, unsigned int column,
			  const u64 work[PMUSAMP_NR_WORK], u64 ns)
{
	const struct correction_plan *plan = &estimate->corrector->plans[estimate->type];
	const struct core_type_info *type = &estimate->corrector->info->core_types[estimate->type];
	double sum = 0;

	for (int k = 0; k < 2 && plan->terms[column][k] != NONE; k++) {
		const struct step *step = &plan->steps[plan->terms[column][k]];

		/* What a sample adds to another event in user mode is not taken off. */
		if (!step->corrected && !estimate->corrector->raw && step->part.quantity == QUANTITY_OTHER &&
		    step->part.modes == PMUSAMP_RING_USER)
			sum += (1.0 + MAX_GROWTH) * work[PMUSAMP_WORK_USER] *
			       type->costs[PMUSAMP_WORK_USER][step->part.plus].counted;
		if (!step->corrected)
			continue;
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			sum += work[w] * mean_error(estimate, step, w);
		if (step->part.modes & PMUSAMP_RING_KERNEL)
			sum += untaken_work(work, ns) *
			       MAX(MAX(step->share[PMUSAMP_WORK_KERNEL], 2.0 * step->share[PMUSAMP_WORK_SWITCH]),
				   step->measured ? seen_in(estimate, step).cost / 2 : 0);
	}
	return MIN(ceil(sum), (double)BIT(50));
}

static bool counts_branches(const struct counter_info *counter)
{
	return g_str_has_prefix(counter->event, "branches") || g_str_has_prefix(counter->event, "branch-instructions");
}

/* A marker runs the same code each time in user mode, and nearly so in the kernel. */
static double marker_error(const struct capture_info *info, unsigned int type, const struct step *step)
{
	double spread = info->core_types[type].marker_costs[MARKER_SHARED][step->part.plus].spread;
	double share = step->marker_share[MARKER_SHARED];

	if (step->part.quantity == QUANTITY_INSTRUCTIONS || counts_branches(&info->counters[step->part.plus]))
		return step->part.modes == PMUSAMP_RING_USER ? 0 : spread + share / 16;
	return spread + MAX_GROWTH * share;
}

u64 uncertainty_of_markers(const struct corrector *corrector, unsigned int column, u64 markers, u64 lone_markers)
{
	double most = 0;

	for (unsigned int type = 0; markers && !corrector->raw && type < corrector->info->nr_core_types; type++) {
		const struct correction_plan *plan = &corrector->plans[type];
		double sum = 0;

		for (int k = 0; k < 2 && plan->terms[column][k] != NONE; k++) {
			const struct step *step = &plan->steps[plan->terms[column][k]];
			bool exact_if_lone = step->corrected && step->part.modes == PMUSAMP_RING_KERNEL;

			sum += (markers - (exact_if_lone ? lone_markers : 0)) * marker_error(corrector->info, type, step);
		}
		most = MAX(most, sum);
	}
	return MIN(ceil(most), (double)BIT(50));
}

u64 uncertainty_of_rows(const struct cost_estimate *estimate, unsigned int column)
{
	u64 work[PMUSAMP_NR_WORK] = {};

	estimate_add_work(estimate, work);
	return uncertainty_of_totals(estimate, column, work, estimate->ns) +
	       uncertainty_of_markers(estimate->corrector, column, estimate->markers, estimate->lone_markers);
}

u64 uncertainty_of_calibration(const struct corrector *corrector, unsigned int column,
			       const u64 work[PMUSAMP_NR_WORK], u64 ns)
{
	g_autofree struct cost_estimate *nothing = estimate_new(corrector);
	u64 most = 0;

	for (; nothing->type < corrector->info->nr_core_types; nothing->type++)
		most = MAX(most, uncertainty_of_totals(nothing, column, work, ns));
	return most;
}

/* In both modes, if they were counted. */
static double event_total(const struct capture_info *info, const struct row *total, unsigned int column)
{
	u64 columns = info_event_columns(info, info->columns[column].base) ?: BIT(column);
	double sum = 0;

	for (; columns; columns &= columns - 1)
		sum += total->values[__builtin_ctzll(columns)];
	return sum;
}

void warn_of_uncertainty(const struct capture_info *info, const struct row *total, bool rough,
			 const u64 *uncertainty, GArray *warnings)
{
	g_autoptr(GString) list = g_string_new(NULL);

	if (total->work[PMUSAMP_WORK_USER] + total->work[PMUSAMP_WORK_KERNEL] + total->work[PMUSAMP_WORK_SWITCH] +
	    total->markers < LEAST_WORK)
		return;
	for (unsigned int i = 0; i < info->nr_columns; i++)
		if (100.0 * uncertainty[i] > LARGE_PERCENT * event_total(info, total, i))
			g_string_append_printf(list, "%s%s%s%s +/- %s", list->len ? " and " : "", info->columns[i].name,
					       rough ? "" : " ", rough ? "" : format_rounded(total->values[i]).text,
					       format_rounded(uncertainty[i]).text);
	if (list->len)
		warnings_append(warnings, WARNING_SAMPLES,
				"some totals are uncertain, as rows cannot show all that the sampler adds to them: %s%s", list->str,
				info_nr_triggers(info) || info->interval_ns ? "; a longer period narrows that" :
				total->markers ? "; fewer markers narrow that" : "");
}
