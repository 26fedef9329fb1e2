/* SPDX-License-Identifier: GPL-2.0 */
/* For "stat --passes": one result from those of the passes. */
#ifndef PMUSAMP_VIEWS_STAT_PASSES_H
#define PMUSAMP_VIEWS_STAT_PASSES_H

#include "util/notices.h"
#include "views/stat/result.h"

/*
 * Takes each column of @all from its pass among @results, whose parts may be reordered
 * or summed. A column whose pass is not there is not counted. Times are the first pass's.
 */
struct stat_result *stat_join(const struct capture_info *all, const GPtrArray *results, u32 pid_max,
			      struct notices *notices);

/* Adds a warning if the passes of @result ran too differently for their counts to be compared. */
void stat_warn_of_passes(const struct stat_result *result, struct notices *notices);

#endif
