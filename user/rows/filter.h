/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PMUSAMP_ROWS_FILTER_H
#define PMUSAMP_ROWS_FILTER_H

#include "views/export/export.h"

/* On CLOCK_MONOTONIC; @otherwise if it is not set. */
u64 moment_ns(const struct capture_info *info, const struct moment *moment, u64 otherwise);

/* A writer that tallies rows, and gives those that pass to @next, which stays the caller's. */
struct writer *filter_new(const struct capture_info *info, const struct export_spec *spec,
			  struct export_tally *tally, struct writer *next);

#endif
