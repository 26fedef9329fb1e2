/* SPDX-License-Identifier: GPL-2.0 */
/* A child on one CPU that times a loop twice: at once, and again when it is let go. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_WORKLOAD_H
#define PMUSAMP_CAPTURE_DOCTOR_WORKLOAD_H

#include "capture/doctor/loops.h"

/* The loop runs so many times, and the median counts: other tasks spoil a round or two. */
#define WORKLOAD_ROUNDS 9

struct timing {
	u64 round_ns;
	u64 faults;		/* in all rounds */
};

struct workload {
	pid_t pid;
	int socket;
	struct timing bare;
};

/* Returns once the first timing is done. A round is @iterations of @loop. */
struct workload *workload_new(u32 cpu, loop_fn *loop, u64 iterations, GError **error);
void workload_free(struct workload *workload);
DEFINE_OWNED(workload)

/* The child runs the rounds and sleeps again: an exit would add much work to a capture. */
bool workload_release(struct workload *workload, GError **error);

/* Whether workload_timing() would return at once. */
bool workload_is_done(const struct workload *workload);

/* Waits for the second timing. */
bool workload_timing(struct workload *workload, struct timing *timing, GError **error);

#endif
