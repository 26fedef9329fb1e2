/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture changes about our own process, and puts back for the next command. */
#ifndef PMUSAMP_CAPTURE_DRAINER_H
#define PMUSAMP_CAPTURE_DRAINER_H

#include "capture/source.h"

struct drainer;

/* From here on, the signals that end a capture wait to be read. */
struct drainer *drainer_new(GError **error);
void drainer_free(struct drainer *drainer);

/* Readable when such a signal has come. */
int drainer_fd(const struct drainer *drainer);

/* The next of them, or 0. @from_terminal: then the command has had it too. */
int drainer_signal(struct drainer *drainer, bool *from_terminal);

/* Leaves the measured CPUs if there are others, and takes a higher priority if it may. */
void drainer_step_aside(const struct drainer *drainer, const struct target *target);

#endif
