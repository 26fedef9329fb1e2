/* SPDX-License-Identifier: GPL-2.0 */
/* Reduces any number of rows to the curves of a plot, in one pass. */
#ifndef PMUSAMP_VIEWS_PLOT_CURVES_H
#define PMUSAMP_VIEWS_PLOT_CURVES_H

#include "rows/ratio.h"
#include "rows/sink.h"
#include "views/plot/chart.h"

struct curves;

/*
 * Follows up to MAX_PANELS of @ratios along @axis, which is time or the running
 * total of an event. The chart has from half of @max_steps to all of them.
 * @info must outlive the curves.
 */
struct curves *curves_new(const struct capture_info *info, const struct term *axis,
			  const GArray *ratios, unsigned int max_steps);
void curves_free(struct curves *curves);
DEFINE_OWNED(curves)

void curves_add(struct curves *curves, const struct row *row);

/* The same as a sink, which belongs to @curves. */
struct sink *curves_sink(struct curves *curves);

/* The chart has no title yet. It fails if there is nothing to draw. */
struct chart *curves_chart(const struct curves *curves, GError **error);

#endif
