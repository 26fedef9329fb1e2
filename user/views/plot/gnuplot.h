/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of a gnuplot script share while it is written. */
#ifndef PMUSAMP_VIEWS_PLOT_GNUPLOT_H
#define PMUSAMP_VIEWS_PLOT_GNUPLOT_H

#include "views/plot/chart.h"

#define FONT_POINTS	8
#define NOTE_POINTS	6
#define LETTER_WIDTH	0.155	/* in centimetres, at FONT_POINTS */
#define NOTE_LETTER_WIDTH (LETTER_WIDTH * NOTE_POINTS / FONT_POINTS)

/* The labels and objects of one panel are numbered from here, above those that all panels have. */
#define KEY_TAGS	100000U

enum medium {
	MEDIUM_TEXT,
	MEDIUM_PNG,
	MEDIUM_SVG,
	MEDIUM_PDF,
};

struct canvas {
	enum medium medium;
	double width;		/* in characters for text, else in centimetres */
	double height;		/* likewise; 0 to suit the number of panels */
};

struct script {
	GString *text;
	const struct chart *chart;
	struct canvas canvas;
	double x_unit;
	double left;		/* where the panels start, in the canvas's unit */
	double right;		/* and end */
	bool level_labels;	/* panels have their labels above them, not on their sides */
	u8 marks;		/* those that the chart has */
	unsigned int nr_keys;
	double key_x;		/* where the key's next entry goes, in centimetres */
	double key_y;
};

#define put(script, ...) g_string_append_printf((script)->text, __VA_ARGS__)

void put_quoted(struct script *script, const char *before, const char *text, const char *after);

/* Starts a label that the panel at hand alone has. Its place and a newline must follow. */
void put_label(struct script *script, const char *text, double points);

/* An SVG has two pixels to the point, as the driver's fontscale leaves out the spacing. */
static inline double font_size(const struct script *script, double points)
{
	return script->canvas.medium == MEDIUM_SVG ? 2 * points : points;
}

/* @bytes as text of at most @length characters, with ".." for what is left out of the middle. */
char *shortened(const char *bytes, unsigned int length);

#endif
