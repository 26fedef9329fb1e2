// SPDX-License-Identifier: GPL-2.0
#include "views/plot/chart.h"

#include <math.h>

#include "util/text.h"

#define TITLE_LENGTH 80

struct chart *chart_new(unsigned int nr_steps)
{
	struct chart *chart = g_new0(struct chart, 1);

	chart->notes = g_ptr_array_new_with_free_func(g_free);
	chart->lanes = g_array_new(false, false, sizeof(struct lane));
	chart->shades = g_array_new(false, false, sizeof(struct shade));
	chart->nr_steps = nr_steps;
	chart->edges = g_new0(double, nr_steps + 1);
	chart->marks = g_new0(u8, nr_steps);
	return chart;
}

void chart_free(struct chart *chart)
{
	for (struct panel *p = chart->panels; p < chart->panels + chart->nr_panels; p++) {
		for (unsigned int i = 0; i < p->nr_curves; i++) {
			g_free(p->names[i]);
			g_free(p->curves[i]);
			g_clear_pointer(&p->dots[i], g_array_unref);
		}
		g_free(p->label);
	}
	for_each_element(struct lane, lane, chart->lanes) {
		g_free(lane->name);
		g_free(lane->points);
	}
	for_each_element(struct shade, shade, chart->shades)
		g_free(shade->name);
	g_array_unref(chart->lanes);
	g_array_unref(chart->shades);
	g_ptr_array_unref(chart->notes);
	g_free(chart->title);
	g_free(chart->x_label);
	g_free(chart->edges);
	g_free(chart->marks);
	g_free(chart);
}

static char *command_title(char **command)
{
	g_autofree char *line = g_strjoinv(" ", command);
	/* The program goes without its directory. */
	const char *slash = strrchr(command[0], '/');
	g_autofree char *title = text_terminal(line + (slash ? slash + 1 - command[0] : 0));

	if (g_utf8_strlen(title, -1) <= TITLE_LENGTH)
		return g_steal_pointer(&title);
	*g_utf8_offset_to_pointer(title, TITLE_LENGTH) = '\0';
	return g_strconcat(title, "...", NULL);
}

void chart_set_title(struct chart *chart, const char *title, char **command)
{
	if (title && *title)
		chart->title = g_strdup(title);
	else if (!title && command && *command)
		chart->title = command_title(command);
}

void chart_add_warnings(struct chart *chart, const GArray *warnings, const char *name)
{
	for_each_warning(warning, warnings) {
		const char *cure = strstr(warning->text, "; ") ?: strchr(warning->text, '\0');

		g_ptr_array_add(chart->notes,
				g_strdup_printf("Warning: %s%s%.*s", name ?: "", name ? ": " : "",
						(int)(cure - warning->text), warning->text));
	}
}

struct panel *chart_add_panel(struct chart *chart, const char *label, enum panel_style style)
{
	struct panel *panel = &chart->panels[chart->nr_panels++];

	panel->label = g_strdup(label);
	panel->style = style;
	return panel;
}

struct point *chart_add_curve(struct chart *chart, struct panel *panel, const char *name)
{
	struct point *points = g_new(struct point, chart->nr_steps);

	for (unsigned int i = 0; i < chart->nr_steps; i++)
		points[i] = (struct point){ NAN, NAN, NAN };
	panel->names[panel->nr_curves] = g_strdup(name);
	panel->curves[panel->nr_curves++] = points;
	return points;
}
