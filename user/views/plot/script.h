/* SPDX-License-Identifier: GPL-2.0 */
/* A chart as a gnuplot script, which holds its data and draws to standard output. */
#ifndef PMUSAMP_VIEWS_PLOT_SCRIPT_H
#define PMUSAMP_VIEWS_PLOT_SCRIPT_H

#include "views/plot/gnuplot.h"

GString *script_new(const struct chart *chart, const struct canvas *canvas);

#endif
