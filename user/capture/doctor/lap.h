/* SPDX-License-Identifier: GPL-2.0 */
/* One capture of one loop, made as any other command would make it. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_LAP_H
#define PMUSAMP_CAPTURE_DOCTOR_LAP_H

#include "capture/doctor/loops.h"
#include "events/request.h"

struct lap_order {
	enum source_choice source;
	u32 cpu;
	loop_fn *loop;
	u64 turns;		/* in each of the subject's rounds */
	/* One at most. With neither, no samples are taken. */
	u64 period_cycles;
	u64 period_instructions;
	/* Another process runs the same loop on the CPU first, while the capture is on. */
	bool after_another;
};

/* A figure that was not measured is NAN. */
struct lap {
	u64 turns;		/* in all */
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
	bool interrupted;	/* by a signal; the lap then fails */
};

/* Fails with ERROR_UNAVAILABLE if the source cannot serve. */
bool lap_run(const struct lap_order *order, struct lap *lap, GError **error);

#endif
