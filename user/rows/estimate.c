// SPDX-License-Identifier: GPL-2.0
#include "rows/estimate.h"

#include <math.h>

#include "trace/record.h"

/* No other way into the kernel and out again is as short as this many instructions. */
#define MAX_SLACK	32
/* The running mean is over about this many rows. */
#define WINDOW		128
/* One row moves the mean as if it were this many times the cost at most. It may hold an SMI. */
#define MAX_LEAP	8
/* Jitter is judged over about this many rows, and from this few. Later, one row in so many will do. */
#define JITTER_WINDOW	1024
#define JITTER_LEAST	16
#define JITTER_STRIDE	16
/* What is this many samples old is no longer recent. */
#define MAX_AGE		256
/* How far past the place of a look a sample is sought, in bytes. */
#define REACH		256
/* A look ahead takes this many rows from a block, and ends once this many of them were user-only. */
#define AHEAD_LOOKS	512
#define AHEAD_SEEN	32

struct cost_estimate *estimate_new(const struct corrector *corrector)
{
	struct cost_estimate *estimate =
		g_malloc0(sizeof(*estimate) + corrector->nr_parts * sizeof(*estimate->parts));

	estimate->corrector = corrector;
	return estimate;
}

/* The raw count of a row that holds one sample of user mode. */
static s64 raw_count(const struct step *step, const struct totals *raw)
{
	u64 count = raw->counts[step->part.plus] + step->missed_plus[PMUSAMP_WORK_USER];

	if (step->part.minus != NONE)
		count -= raw->counts[step->part.minus] + step->missed_minus[PMUSAMP_WORK_USER];
	return count;
}

static inline bool is_user_only(const struct step *instructions, const struct totals *raw)
{
	u64 handler, slack;

	if (!instructions || raw->work[PMUSAMP_WORK_USER] != 1 || raw->work[PMUSAMP_WORK_KERNEL] ||
	    raw->work[PMUSAMP_WORK_SWITCH] || totals_markers(raw))
		return false;
	handler = instructions->share[PMUSAMP_WORK_USER];
	slack = MIN(handler / 8, MAX_SLACK);
	return raw_count(instructions, raw) - handler + slack <= 2 * slack;
}

static void observe(struct part_estimate *part, const struct step *step, double count, u64 nr_seen,
		    double weight)
{
	double calibrated = (s64)step->share[PMUSAMP_WORK_USER];
	double most = MAX_LEAP * (MAX(part->mean, calibrated) + MAX_LEAP);

	part->counts += weight * count;
	count = CLAMP(count, 0, most);
	/* To divide by a power of two takes just a multiplication. */
	part->mean += nr_seen >= WINDOW ? (count - part->mean) / WINDOW : (count - part->mean) / (int)nr_seen;
	part->from_mean += weight * fabs(count - part->mean);
	part->from_calibration += weight * fabs(count - calibrated);
}

static void observe_jitter(struct cost_estimate *estimate, const struct correction_plan *plan,
			   const struct totals *raw)
{
	struct jitter *jitter = &estimate->jitter;
	double mean, kernel, user, weight;

	if (!plan->kernel_cycles || !plan->user_cycles)
		return;
	mean = estimate->parts[plan->kernel_cycles->index].mean;
	kernel = raw_count(plan->kernel_cycles, raw) - mean;
	user = raw_count(plan->user_cycles, raw);
	if (kernel > MAX_LEAP * mean)
		return;
	jitter->nr_seen++;
	jitter->user += (user - jitter->user) / MIN(jitter->nr_seen, WINDOW);
	user -= jitter->user;
	weight = 1.0 / MIN(jitter->nr_seen, JITTER_WINDOW);
	jitter->scatter += (fabs(kernel) - jitter->scatter) * weight;
	jitter->variance += (kernel * kernel - jitter->variance) * weight;
	jitter->covariance += (kernel * user - jitter->covariance) * weight;
}

/*
 * Unlike a steady change, jitter shows how it is shared: by the slope of the rows' user cycles
 * on their kernel cycles. As it only ever delays, its mean is about twice its scatter.
 * Returns how many more cycles it hides than a steady change of that size.
 */
static double hidden_jitter(const struct cost_estimate *estimate, const struct step *step)
{
	const struct cost *costs = estimate->corrector->info->core_types[estimate->type].costs[PMUSAMP_WORK_USER];
	const struct jitter *jitter = &estimate->jitter;
	double calibrated;

	if (step != estimate->corrector->plans[estimate->type].kernel_cycles ||
	    jitter->nr_seen < JITTER_LEAST || !jitter->variance)
		return 0;
	calibrated = excess(costs[step->part.plus].spread, step->part.minus == NONE ? 0 : costs[step->part.minus].spread);
	return 2 * MAX(jitter->scatter - calibrated, 0) *
	       (CLAMP(jitter->covariance / jitter->variance, 0, 1) - step->hidden);
}

static u64 whole(double value)
{
	return CLAMP(value + 0.5, 0, (double)BIT(62));
}

/* What each kind of work now adds to a measured @step. */
static void find_share(const struct cost_estimate *estimate, const struct step *step, u64 share[PMUSAMP_NR_WORK])
{
	double user = step->share[PMUSAMP_WORK_USER], kernel = step->share[PMUSAMP_WORK_KERNEL];
	double mean = estimate->parts[step->index].mean;

	memcpy(share, step->share, sizeof(step->share));
	if (!estimate->nr_seen)
		return;
	share[PMUSAMP_WORK_USER] = whole(mean);
	share[PMUSAMP_WORK_KERNEL] = whole(kernel + (mean - user) * (1 + step->hidden) + hidden_jitter(estimate, step));
}

static __attribute__((noinline)) void note_other_row(struct cost_estimate *estimate, const struct correction_plan *plan,
					    const struct totals *raw, u64 weight)
{
	enum evidence evidence = !estimate->nr_seen     ? EVIDENCE_NONE :
				 estimate->age > MAX_AGE ? EVIDENCE_OLD : EVIDENCE_RECENT;

	estimate->age += weight * (raw->work[PMUSAMP_WORK_USER] + raw->work[PMUSAMP_WORK_KERNEL]);
	for (int w = 0; w < PMUSAMP_NR_WORK; w++)
		estimate->work[evidence][w] += weight * raw->work[w];
	for_each_measured(step, plan) {
		struct part_estimate *part = &estimate->parts[step->index];

		find_share(estimate, step, part->share);
		for (int w = 0; w < PMUSAMP_WORK_SWITCH; w++)
			part->estimated[w] += weight * raw->work[w] * part->share[w];
	}
}

bool estimate_update(struct cost_estimate *estimate, unsigned int type, const struct totals *raw,
		     u64 weight)
{
	const struct correction_plan *plan = &estimate->corrector->plans[type];

	estimate->type = type;
	if (!is_user_only(plan->kernel_instructions, raw)) {
		note_other_row(estimate, plan, raw, weight);
		return false;
	}
	estimate->nr_seen++;
	estimate->age = 0;
	estimate->work[EVIDENCE_OWN][PMUSAMP_WORK_USER] += weight;
	estimate->weight_squares += weight * (weight - 1);
	for_each_measured(step, plan)
		observe(&estimate->parts[step->index], step, raw_count(step, raw), estimate->nr_seen, (s64)weight);
	if (estimate->nr_seen <= JITTER_WINDOW || !(estimate->nr_seen % JITTER_STRIDE))
		observe_jitter(estimate, plan, raw);
	return true;
}

/*
 * Walking all the records would add a hundredth to a sample's cost, so this goes by
 * the look of a header. Counts that look like one merely give a row that shows nothing.
 */
static const struct pmusamp_sample *find_sample(const u8 *from, const u8 *last, size_t size)
{
	for (; from <= last; from += sizeof(u64)) {
		const struct pmusamp_header *header = (const void *)from;

		if (header->type == PMUSAMP_RECORD_SAMPLE && header->size == size &&
		    reason_is_sample(header->info & PMUSAMP_INFO_REASON))
			return (const void *)from;
	}
	return NULL;
}

static void look_until(struct cost_estimate *estimate, const struct block *block, size_t looks, u64 nr_seen)
{
	unsigned int nr_counters = estimate->corrector->info->nr_counters;
	size_t size = record_sample_size(nr_counters);
	/* Odd, so as not to keep step with the samples that take the slow path. */
	size_t stride = block->size / size / looks | 1;
	const u8 *data = block->data;
	struct totals raw = {};

	for (size_t at = 0; at + size <= block->size && estimate->nr_seen < nr_seen; at += stride * size) {
		size_t last = MIN(at + MIN(stride * size - 1, REACH), block->size - size);
		const struct pmusamp_sample *sample = find_sample(data + at, data + last, size);

		if (!sample)
			continue;
		raw.work[PMUSAMP_WORK_USER] = !!(sample->header.info & PMUSAMP_INFO_USER);
		raw.work[PMUSAMP_WORK_KERNEL] = !raw.work[PMUSAMP_WORK_USER];
		for (unsigned int i = 0; i < nr_counters; i++)
			raw.counts[i] = sample->counts[i];
		estimate_update(estimate, estimate->type, &raw, stride);
	}
}

void estimate_add_work(const struct cost_estimate *estimate, u64 work[PMUSAMP_NR_WORK])
{
	for (int evidence = 0; evidence < NR_EVIDENCE; evidence++)
		for (int w = 0; w < PMUSAMP_NR_WORK; w++)
			work[w] += estimate->work[evidence][w];
}

void estimate_look(struct cost_estimate *estimate, const struct block *block, size_t looks)
{
	look_until(estimate, block, looks, UINT64_MAX);
}

void estimate_look_ahead(struct cost_estimate *estimate, const struct block *block)
{
	const struct corrector *corrector = estimate->corrector;
	const struct pmusamp_clock *clock = block->data;
	g_autofree struct cost_estimate *ahead = NULL;

	/* A CPU's first record names its core type. */
	if (block->size >= sizeof(*clock) && clock->header.type == PMUSAMP_RECORD_CLOCK &&
	    clock->layout < corrector->info->nr_core_types)
		estimate->type = clock->layout;
	if (estimate->nr_seen || !corrector->plans[estimate->type].kernel_instructions)
		return;
	ahead = estimate_new(corrector);
	ahead->type = estimate->type;
	look_until(ahead, block, AHEAD_LOOKS, AHEAD_SEEN);
	estimate->nr_seen = ahead->nr_seen;
	estimate->jitter = ahead->jitter;
	/* The samples that came before the first of them. */
	if (ahead->nr_seen)
		estimate->age = ahead->work[EVIDENCE_NONE][PMUSAMP_WORK_USER] +
				ahead->work[EVIDENCE_NONE][PMUSAMP_WORK_KERNEL];
	for (unsigned int i = 0; i < corrector->nr_parts; i++)
		estimate->parts[i].mean = ahead->parts[i].mean;
}

/* Makes @costs say that one piece of the @work adds @share to the @step. */
static void revise(struct core_type_info *costs, const struct core_type_info *calibration,
		   const struct correction_plan *plan, const struct step *step, int work, double share)
{
	double change = share - step->share[work], ns = calibration->cost_ns[work];

	costs->costs[work][step->part.plus].counted =
		whole(calibration->costs[work][step->part.plus].counted + change);
	if (step != plan->kernel_cycles || !step->share[work])
		return;
	/* In a virtual machine, a sample takes longer than its cycles say. */
	costs->cost_ns[work] = whole(calibration->clock_khz ? ns + 1e6 * change / calibration->clock_khz :
							      ns * share / step->share[work]);
}

void estimate_present_costs(const struct cost_estimate *estimate, struct core_type_info *costs)
{
	const struct core_type_info *calibration = &estimate->corrector->info->core_types[estimate->type];
	const struct correction_plan *plan = &estimate->corrector->plans[estimate->type];
	u64 share[PMUSAMP_NR_WORK];

	*costs = *calibration;
	for_each_measured(step, plan) {
		find_share(estimate, step, share);
		for (int w = 0; w < PMUSAMP_WORK_SWITCH; w++)
			revise(costs, calibration, plan, step, w, share[w]);
	}
}

/* NaN if there was no such @work. */
static double mean_share(const GPtrArray *estimates, unsigned int type, const struct step *step, int work)
{
	u64 counts[PMUSAMP_NR_WORK] = {};
	double sum = 0;

	for (unsigned int i = 0; i < estimates->len; i++) {
		const struct cost_estimate *estimate = estimates->pdata[i];

		if (!estimate || estimate->type != type)
			continue;
		sum += estimate->parts[step->index].estimated[work];
		sum += work == PMUSAMP_WORK_USER ? estimate->parts[step->index].counts : 0;
		estimate_add_work(estimate, counts);
	}
	return counts[work] ? sum / counts[work] : NAN;
}

void estimate_mean_costs(const struct corrector *corrector, const GPtrArray *estimates,
			 unsigned int type, struct core_type_info *costs)
{
	const struct core_type_info *calibration = &corrector->info->core_types[type];
	const struct correction_plan *plan = &corrector->plans[type];

	*costs = *calibration;
	for_each_measured(step, plan) {
		for (int w = 0; w < PMUSAMP_WORK_SWITCH; w++) {
			double share = mean_share(estimates, type, step, w);

			if (!isnan(share))
				revise(costs, calibration, plan, step, w, share);
		}
	}
}
