/* SPDX-License-Identifier: GPL-2.0 */
/* Stops the sampler's events for a while, so that no row has any of that time or of its counts. */
#ifndef PMUSAMP_CAPTURE_PERF_PAUSE_H
#define PMUSAMP_CAPTURE_PERF_PAUSE_H

#include "capture/perf/sets.h"

void event_sets_pause(struct event_sets *sets);
void event_sets_resume(struct event_sets *sets);

#endif
