/* SPDX-License-Identifier: GPL-2.0 */
/* A short capture of the calling thread, cut into rounds of the same work. */
#ifndef PMUSAMP_CAPTURE_MODULE_TRIAL_H
#define PMUSAMP_CAPTURE_MODULE_TRIAL_H

#include "capture/module/control.h"
#include "capture/module/rings.h"

/* After the counters' counts, a round has its length in nanoseconds. */
#define TRIAL_NS	PMUSAMP_MAX_COUNTERS
#define TRIAL_FIGURES	(TRIAL_NS + 1)

/* An estimate from fewer is not to be trusted. */
#define TRIAL_FEWEST_ROUNDS 8

enum drill {
	DRILL_USER,		/* a loop in user mode */
	DRILL_KERNEL,		/* a loop in the module */
	DRILL_NOTHING,
	DRILL_SWITCHES,		/* to another thread and back */
	DRILL_MARKERS,		/* an empty region, in a trial with PMUSAMP_F_REGIONS */
};

/* The typical round, and how far rounds lie from it. */
struct estimate {
	unsigned int rounds;
	bool sparse;		/* samples spoilt most rounds, so the rest may not be typical */
	bool out_of_time;
	double value[TRIAL_FIGURES];
	double spread[TRIAL_FIGURES];
};

struct trial;

/* Pins the calling thread to @cpu for good, and raises its priority. No round begins after @deadline. */
struct trial *trial_new(struct control *control, struct rings *rings, u32 cpu, u64 deadline,
			GError **error);
void trial_free(struct trial *trial);
DEFINE_OWNED(trial)

/* Starts a capture like @setup, but on the one CPU and, if it has targets, of our threads. */
bool trial_start(struct trial *trial, const struct module_setup *setup, GError **error);

/* Sorts rounds into those with no sample and, for the loops, those with one in the loop's mode. */
bool trial_run(struct trial *trial, enum drill drill, u32 iterations, struct estimate *without,
	       struct estimate *with, GError **error);

#endif
