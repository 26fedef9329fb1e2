/* SPDX-License-Identifier: GPL-2.0 */
/* The lines that -M adds to stat's counts. */
#ifndef PMUSAMP_VIEWS_STAT_METRICS_H
#define PMUSAMP_VIEWS_STAT_METRICS_H

#include "events/metrics.h"
#include "views/stat/result.h"

/*
 * Appends each metric to @part, in every mode that its counts allow. Call it after
 * stat_complete(), and on the mean of several runs. @ns is the formulas' "time".
 */
void stat_add_metrics(struct stat_part *part, const struct metric_list *list, double ns);

#endif
