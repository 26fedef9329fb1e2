/* SPDX-License-Identifier: GPL-2.0 */
/* Runs loops of known length through each source, and judges the counts. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_CHECKS_H
#define PMUSAMP_CAPTURE_DOCTOR_CHECKS_H

#include "capture/doctor/finding.h"
#include "capture/doctor/run.h"

/* A count may be off by this share, and over by the instructions around the loop too. */
#define TOLERANCE_SHARE		0.0001
#define TOLERANCE_AROUND	5000
#define OVERHEAD_GOAL		0.05

/* In the order in which they are run. */
enum check_kind {
	CHECK_COUNTING,
	CHECK_SKID,
	CHECK_FIRST_PERIOD,
	CHECK_ARMING = CHECK_FIRST_PERIOD + 3,
	NR_CHECKS,
};

struct check {
	struct loop_params params;
	struct loop_run run;
	u64 expected;		/* user instructions */
	u64 least;
	u64 most;
	bool judged;		/* a throttled perf event may have stopped counting */
	bool wrong;
};

/* From best to worst. */
enum verdict {
	VERDICT_UNCHECKED,	/* the source cannot serve */
	VERDICT_SOUND,
	VERDICT_FAILED,		/* a capture did */
	VERDICT_ARMS_LATE,
	VERDICT_NO_INTERRUPTS,
	VERDICT_MISCOUNTS,
	VERDICT_READS_ZERO,
};

/* A figure that was not measured is NAN. */
struct source_result {
	const char *name;
	enum verdict verdict;
	char *problem;		/* with its cure; NULL if it counts right */
	unsigned int nr_checks;	/* they end at the first fault */
	struct check checks[NR_CHECKS];
	double median_skid;
	double most_skid;
	double sample_ns;
	double sample_cycles;
	double shortest_period;	/* in cycles, under OVERHEAD_GOAL */
	double switch_cycles;
	double switch_instructions;	/* the kernel's */
};

#define NR_SOURCES 3

struct doctor_results {
	u32 cpu;
	bool quick;
	double switch_ns;
	GArray *findings;	/* those that only a capture shows */
	struct source_result sources[NR_SOURCES];	/* module, perf and pebs */
};

/* A fault of the PMU's or of a source's is a verdict, and no error. See struct loop_params for @base. */
struct doctor_results *doctor_run_checks(const struct request *base, u32 cpu, bool quick,
					 GError **error);
void doctor_results_free(struct doctor_results *results);
DEFINE_OWNED(doctor_results)

#define for_each_source(each, results) \
	for (const struct source_result *each = (results)->sources; \
	     each < (results)->sources + NR_SOURCES; each++)

/* The worst of the sources'. */
enum verdict doctor_verdict(const struct doctor_results *results);

/* The source that a capture of hardware events would take, or NULL. */
const char *doctor_auto_source(const struct doctor_results *results);

#endif
