/* SPDX-License-Identifier: GPL-2.0 */
/* Loops in assembly, so that their length does not hang on the compiler. */
#ifndef PMUSAMP_CAPTURE_DOCTOR_LOOPS_H
#define PMUSAMP_CAPTURE_DOCTOR_LOOPS_H

#include "util/base.h"

#define LOOP_ADDS_LENGTH 16	/* instructions in one turn */

/* @iterations is 1 or more. */
typedef void loop_fn(u64 iterations);

/* Each addition waits for the last, so the pace is steady and near one a cycle on any core. */
void loop_adds(u64 iterations);

/* A turn is one getppid(), which does next to nothing and passes any system call filter. */
void loop_system_calls(u64 iterations);

/* False on an architecture that the loops were not written for. */
extern const bool loops_exist;

#endif
