/* SPDX-License-Identifier: GPL-2.0 */
/* The perf source with samples. */
#ifndef PMUSAMP_CAPTURE_PERF_SAMPLER_H
#define PMUSAMP_CAPTURE_PERF_SAMPLER_H

#include "capture/perf/setup.h"

/* Takes over @setup's plan, even if it fails. */
struct source *perf_sampler_new(const struct setup *setup, GError **error);

#endif
