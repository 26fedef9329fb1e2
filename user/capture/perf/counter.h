/* SPDX-License-Identifier: GPL-2.0 */
/* The perf source with no samples: it reads the counters at each tick, and at the end. */
#ifndef PMUSAMP_CAPTURE_PERF_COUNTER_H
#define PMUSAMP_CAPTURE_PERF_COUNTER_H

#include "capture/perf/setup.h"

/* Takes over @setup's plan, even if it fails. */
struct source *perf_counter_new(const struct setup *setup, GError **error);

#endif
