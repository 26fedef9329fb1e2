/* SPDX-License-Identifier: GPL-2.0 */
/* When each thread, CPU or other group of rows was running, as a panel with a lane for each. */
#ifndef PMUSAMP_VIEWS_PLOT_LANES_H
#define PMUSAMP_VIEWS_PLOT_LANES_H

#include "analysis/buckets.h"
#include "rows/keys.h"
#include "views/plot/chart.h"

struct lanes;

/* @by has only ROW_KEYS. @max_steps is that of the chart. */
struct lanes *lanes_new(const struct capture_info *info, const struct sort *by, unsigned int max_steps);
void lanes_free(struct lanes *lanes);

/* @row lies between @from and @to, counted from the chart's left edge. */
void lanes_add(struct lanes *lanes, const struct row *row, u64 from, u64 to);

/* Adds the panel, once. The chart's steps end at @end. */
void lanes_to_chart(struct lanes *lanes, struct chart *chart, u64 end);

#endif
