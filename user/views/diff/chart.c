// SPDX-License-Identifier: GPL-2.0
#include <math.h>
#include <stdlib.h>

#include "rows/ratio.h"
#include "views/diff/comparison.h"

static int by_value(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* An exec or an exit spends its cycles on no user instructions, and would flatten all else. */
static double ceiling_of(const struct panel *panel, unsigned int nr_steps)
{
	g_autofree double *values = g_new(double, nr_steps);

	for (unsigned int i = 0; i < nr_steps; i++)
		values[i] = fmax(fmax(panel->curves[0][i].value, panel->curves[1][i].value), 0);
	qsort(values, nr_steps, sizeof(*values), by_value);
	return 2 * values[nr_steps * 98 / 100];
}

struct chart *comparison_chart(const struct alignment *alignment, const struct run *a,
			       const struct run *b)
{
	struct chart *chart = chart_new(alignment->nr_steps);
	struct panel *rates = chart_add_panel(chart, "Cycles per user instruction", PANEL_LINES);
	struct panel *total = chart_add_panel(chart, "Cycles so far, B less A", PANEL_LINES);
	const struct metric *cpi = metric_find("cpi");
	struct point *behind = chart_add_curve(chart, total, NULL);

	chart->x_label = g_strdup("User instructions");
	for (int side = 0; side < 2; side++) {
		g_autofree char *file = g_path_get_basename((side ? b : a)->name);
		g_autofree char *name = g_strdup_printf("%c: %s", 'A' + side, file);
		struct point *points = chart_add_curve(chart, rates, name);

		for (unsigned int i = 0; i < chart->nr_steps; i++) {
			const struct step *step = &alignment->steps[i];

			points[i].value = metric_value(cpi, step->cycles[side], step->reached[side]);
		}
	}
	rates->ceiling = ceiling_of(rates, chart->nr_steps);
	for (unsigned int i = 0; i < chart->nr_steps; i++) {
		chart->edges[i + 1] = alignment->steps[i].to;
		chart->marks[i] = marks_of_flags(alignment->steps[i].flags);
		behind[i].value = alignment->steps[i].behind;
	}
	for (unsigned int n = 0; n < alignment->stretches->len; n++) {
		const struct stretch *s = &g_array_index(alignment->stretches, struct stretch, n);

		for (unsigned int i = s->first; i < s->end; i++)
			chart->marks[i] |= 1 << (s->change > 0 ? MARK_SLOWER : MARK_FASTER);
	}
	return chart;
}
