/* SPDX-License-Identifier: GPL-2.0 */
/* What a picture shows: panels of step curves, one above the other, on one x axis. */
#ifndef PMUSAMP_VIEWS_PLOT_CHART_H
#define PMUSAMP_VIEWS_PLOT_CHART_H

#include "rows/row.h"
#include "trace/warnings.h"

#define MAX_PANELS	8
#define MAX_CURVES	2

enum mark {
	MARK_LOST,
	MARK_THROTTLED,
	MARK_SLOWER,
	MARK_FASTER,
	NR_MARKS,
};

/* A bit for each mark that these flags of rows call for. */
static inline u8 marks_of_flags(unsigned int flags)
{
	return !!(flags & ROW_LOST) << MARK_LOST | !!(flags & ROW_THROTTLED) << MARK_THROTTLED;
}

/* NAN in @value leaves a gap. */
struct point {
	double value;
	double low;
	double high;
};

struct dot {
	double x;
	double y;
};

enum panel_style {
	PANEL_BAND,		/* one curve, with a band from least to most */
	PANEL_SPLIT,		/* the kernel's percentage, stacked under the user's */
	PANEL_LINES,		/* curves with names, and no band */
	PANEL_DOTS,		/* a curve only says how high its dots go */
	PANEL_LANES,		/* no curves, but the chart's lanes */
};

struct panel {
	char *label;
	enum panel_style style;
	double ceiling;			/* if not 0, higher values run off the panel */
	unsigned int nr_curves;
	char *names[MAX_CURVES];	/* NULL to stay out of the key */
	struct point *curves[MAX_CURVES];
	GArray *dots[MAX_CURVES];	/* of struct dot, with that style */
};

/* In each point, @value is the share of the lane's height that is filled, and @low the kernel's part. */
struct lane {
	char *name;
	struct point *points;
};

/* A phase. */
struct shade {
	double from;		/* along x */
	double to;
	unsigned int colour;	/* from 0, for the kind that matters most */
	char tag[16];		/* its number or its kind */
	char *name;
};

struct chart {
	char *title;		/* other people's bytes, like all the text; may be NULL */
	char *x_label;		/* what is counted along x; NULL for nanoseconds */
	GPtrArray *notes;	/* lines of small print, below all else */
	unsigned int nr_steps;
	double *edges;		/* one more than there are steps */
	u8 *marks;		/* for each step, a bit for each enum mark */
	unsigned int nr_panels;
	struct panel panels[MAX_PANELS + 1];	/* one more for the lanes */
	bool no_peaks;		/* a split has no dots */
	bool lanes_have_modes;
	GArray *lanes;		/* of struct lane, from the top down */
	GArray *shades;		/* of struct shade, from left to right */
};

struct chart *chart_new(unsigned int nr_steps);
void chart_free(struct chart *chart);
DEFINE_OWNED(chart)

/* Sets the title to @title, where "" is none. With NULL, it is the @command, if there is one. */
void chart_set_title(struct chart *chart, const char *title, char **command);

/* A picture is passed on without its standard error. @name tells whose they are, or is NULL. */
void chart_add_warnings(struct chart *chart, const GArray *warnings, const char *name);

struct panel *chart_add_panel(struct chart *chart, const char *label, enum panel_style style);

/* Gives the new curve's points, one for each step, all of them gaps. */
struct point *chart_add_curve(struct chart *chart, struct panel *panel, const char *name);

#endif
