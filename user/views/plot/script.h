/* SPDX-License-Identifier: GPL-2.0 */
/* A chart as a gnuplot script, which holds its data and draws to standard output. */
#ifndef PMUSAMP_VIEWS_PLOT_SCRIPT_H
#define PMUSAMP_VIEWS_PLOT_SCRIPT_H

#include "views/plot/chart.h"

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

GString *script_new(const struct chart *chart, const struct canvas *canvas);

#endif
