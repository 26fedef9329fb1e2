/* SPDX-License-Identifier: GPL-2.0 */
/* One capture of one loop, made as any other command would make it. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_RUN_H
#define PMUSAMP_CAPTURE_DOCTOR_RUN_H

#include "capture/doctor/loops.h"
#include "events/request.h"

struct loop_params {
	const struct request *base;	/* has the notices and the interrupt */
	enum source_choice source;
	u32 cpu;
	loop_fn *loop;
	u64 iterations;		/* in each of the workload's rounds */
	/* One at most. With neither, no samples are taken. */
	u64 period_cycles;
	u64 period_instructions;
	/* Another process runs the same loop on the CPU first, while the capture is on. */
	bool after_another;
};

/* A figure that was not measured is NAN. */
struct loop_run {
	u64 iterations;		/* in all */
	double instructions_u;
	double instructions_k;
	double cycles_u;
	double cycles_k;
	u64 samples;
	u64 missed;
	u64 firmware_counters;
	bool throttled;
	u64 interrupts;		/* of the whole machine, so no fewer than the loop's */
	u64 faults;
	double bare_ns;		/* the loop's length with no capture */
	double slowdown;	/* 0.05 for 5% */
	/* With @period_instructions: by how many the samples were late. */
	double median_skid;
	double most_skid;
	bool interrupted;	/* by a signal; the run then fails */
};

/* Fails with ERROR_UNAVAILABLE if the source cannot serve. */
bool capture_loop(const struct loop_params *params, struct loop_run *run, GError **error);

#endif
