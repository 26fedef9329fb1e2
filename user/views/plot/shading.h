/* SPDX-License-Identifier: GPL-2.0 */
/* A chart's phases in a gnuplot script: a strip that names them, and their shades in each panel. */
#ifndef PMUSAMP_VIEWS_PLOT_SHADING_H
#define PMUSAMP_VIEWS_PLOT_SHADING_H

#include "views/plot/gnuplot.h"

#define STRIP_HEIGHT 0.45	/* centimetres */

/* For all panels that follow. Text has no shades. */
void put_shades(struct script *script);

/* For the panel at hand, @y centimetres up the picture. */
void put_strip(struct script *script, double y);
void put_text_strip(struct script *script);

/* Names the longest phases whose names do not fit in the strip, in about @length characters. */
char *strip_footnote(const struct script *script, unsigned int length);

#endif
