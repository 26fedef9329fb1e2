/* SPDX-License-Identifier: GPL-2.0 */
/* Turns rows into a chart of data addresses against time, in a fixed amount of memory. */
#ifndef PMUSAMP_VIEWS_PLOT_ADDRESSES_H
#define PMUSAMP_VIEWS_PLOT_ADDRESSES_H

#include "rows/filter.h"
#include "views/plot/chart.h"

/* Reads all of @rows. The chart has no title yet. It fails if there is nothing to draw. */
struct chart *addresses_chart(struct rows *rows, const struct filter *filter, GError **error);

#endif
