/* SPDX-License-Identifier: GPL-2.0 */
/* Runs a command unsampled and at several periods, to see how far sampling moves its totals. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_SWEEP_H
#define PMUSAMP_CAPTURE_DOCTOR_SWEEP_H

#include <sys/types.h>

#include "events/request.h"

#define MAX_PERIODS	12
#define SWEEP_TOLERANCE	0.01

struct sweep_spec {
	u64 periods[MAX_PERIODS];	/* in cycles, the shortest first */
	unsigned int nr_periods;
	u64 runs;			/* of each kind; at least 2 */
	off_t input_offset;		/* where standard input is to stand at each start */
};

/* From best to worst. */
enum shift_verdict {
	SHIFT_WITHIN,
	SHIFT_UNCLEAR,		/* the runs vary too much to tell */
	SHIFT_BEYOND,
};

/* The sums over some runs of one total. */
struct run_sums {
	unsigned int count;
	double mean;
	double squares;		/* of the differences from the mean */
};

/* How a total moved. The shares are of its event's unsampled total in all counted modes. */
struct shift {
	double mean;
	double change;
	double margin;		/* either way, at 95% confidence */
	enum shift_verdict verdict;
};

struct sweep_period {
	u64 cycles;
	bool throttled;			/* so that the runs were not at this period */
	enum shift_verdict verdict;	/* the worst */
	struct shift shifts[MAX_EVENTS];
};

struct sweep_total {
	char *name;
	double unsampled;
};

struct sweep {
	char *source;
	bool corrected;
	unsigned int runs;
	unsigned int nr_totals;
	unsigned int nr_periods;
	struct sweep_total totals[MAX_EVENTS];
	struct sweep_period periods[MAX_PERIODS];
	const struct sweep_period *shortest;	/* that keeps all within the tolerance, or NULL */
};

/* Adds the events that a sweep counts by default. */
void sweep_add_defaults(struct request *request);

bool sweep_is_possible(GError **error);

/* The number of runs in all. */
unsigned int sweep_length(const struct sweep_spec *spec);

/* Runs @request's command. A run that does not exit with 0 is an error. */
struct sweep *sweep_run(struct request *request, const struct sweep_spec *spec, GError **error);
void sweep_free(struct sweep *sweep);
DEFINE_OWNED(sweep)

/* The arithmetic. Both sets have the same number of runs, and @whole is what the shares are of. */
void run_sums_add(struct run_sums *sums, double value);
struct shift shift_between(const struct run_sums *unsampled, const struct run_sums *sampled, double whole);

#endif
