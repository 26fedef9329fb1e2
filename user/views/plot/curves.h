/* SPDX-License-Identifier: GPL-2.0 */
/* Reduces any number of rows to the curves of a plot, in one pass. */
#ifndef PMUSAMP_VIEWS_PLOT_CURVES_H
#define PMUSAMP_VIEWS_PLOT_CURVES_H

#include "analysis/phases.h"
#include "rows/keys.h"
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

/* Before any row: asks for a panel with a lane for each value of the keys, which are ROW_KEYS. */
void curves_add_lanes(struct curves *curves, const struct sort *by);

void curves_add(struct curves *curves, const struct row *row);

/* The same as a sink, which belongs to @curves. */
struct sink *curves_sink(struct curves *curves);

/* The chart has no title yet. It fails if there is nothing to draw. */
struct chart *curves_chart(const struct curves *curves, GError **error);

/* Shades and names the @phases of the same rows, if there are several. Unless @numbered, they go by kind. */
void curves_shade(const struct curves *curves, const struct phases *phases, bool numbered, struct chart *chart);

#endif
