/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture changes about our own process, and puts back for the next command. */
#ifndef PMUSAMP_CAPTURE_DRAINER_H
#define PMUSAMP_CAPTURE_DRAINER_H

#include "capture/source.h"

struct drainer;

/* Notes the CPUs, the priority and the limit on descriptors that we have now. */
struct drainer *drainer_new(void);
void drainer_free(struct drainer *drainer);

/* Leaves the measured CPUs if there are others, and takes a higher priority if it may. */
void drainer_step_aside(const struct drainer *drainer, const struct target *target);

#endif
