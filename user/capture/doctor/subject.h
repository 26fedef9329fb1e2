/* SPDX-License-Identifier: GPL-2.0 */
/* A child on one CPU that times a loop twice: at once, and again when it is let go. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_SUBJECT_H
#define PMUSAMP_CAPTURE_DOCTOR_SUBJECT_H

#include "capture/doctor/loops.h"

/* The loop runs so many times, and the median counts: other tasks spoil a round or two. */
#define SUBJECT_ROUNDS 9

struct timing {
	u64 round_ns;
	u64 faults;		/* in all rounds */
};

struct subject {
	pid_t pid;
	int line;
	struct timing bare;
};

/* Returns once the first timing is done. A round is @turns of @loop. */
struct subject *subject_new(u32 cpu, loop_fn *loop, u64 turns, GError **error);
void subject_free(struct subject *subject);
DEFINE_OWNED(subject)

/* The child runs the rounds and sleeps again: an exit would add much work to a capture. */
bool subject_release(struct subject *subject, GError **error);

/* Whether subject_timing() would return at once. */
bool subject_is_done(const struct subject *subject);

/* Waits for the second timing. */
bool subject_timing(struct subject *subject, struct timing *timing, GError **error);

#endif
