/* SPDX-License-Identifier: GPL-2.0 */
/* What sampling cost a whole capture, from its calibration and its outcome. */
#ifndef PMUSAMP_ROWS_OVERHEAD_H
#define PMUSAMP_ROWS_OVERHEAD_H

#include "rows/estimate.h"

/* The means over all samples, or over all switches. */
struct mean_cost {
	u64 count;		/* if it is 0, so is the rest */
	u64 ns;
	bool has_cycles;	/* they were counted in the kernel, where the cost lies */
	bool has_instructions;
	u64 cycles;
	u64 instructions;
};

struct overhead {
	double of_cycles;	/* the sampler's percentage of all cycles, or NaN */
	double of_time;		/* likewise; a guest's counters do not see its exits, but this does */
	struct mean_cost sample;
	struct mean_cost task_switch;
	struct mean_cost marker;
};

/* Sets the @outcome's costs to the means of the CPUs' @estimates, of which some may be NULL. */
void overhead_set_costs(struct outcome *outcome, const struct corrector *corrector, const GPtrArray *estimates);

/* Only for a capture that was calibrated. */
struct overhead overhead_of(const struct capture_info *info, const struct outcome *outcome);

/* Likewise, the time that all of the sampler's work took. */
u64 overhead_ns(const struct capture_info *info, const struct outcome *outcome);

/* What a sample adds to a @column, on average. */
double overhead_in_column(const struct capture_info *info, const struct outcome *outcome,
			  const struct column_info *column);

/* The program's own count of a @counter for each sample, on average. */
u64 mean_period(const struct capture_info *info, const struct outcome *outcome,
		unsigned int counter);

#endif
