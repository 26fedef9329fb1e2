/* SPDX-License-Identifier: GPL-2.0 */
/* Has gnuplot draw a chart, into a file or on the terminal. */
#ifndef PMUSAMP_VIEWS_PLOT_PICTURE_H
#define PMUSAMP_VIEWS_PLOT_PICTURE_H

#include <sys/ioctl.h>

#include "util/output.h"
#include "views/plot/script.h"

#define PICTURE_ENDINGS ".png, .svg, .pdf, .txt or .gp"

struct picture {
	struct canvas canvas;
	bool as_script;		/* write gnuplot's input rather than its output */
};

/* @ending has its dot, and may be in either case in @path. */
bool path_ends_in(const char *path, const char *ending);

/*
 * Picks the medium by @path's ending; NULL or "-" is text that fits the @terminal.
 * @size is "WIDTHxHEIGHT", "WIDTH" or NULL. This fails if gnuplot is missing, so call it
 * before any long work. @endings lists what the command takes, for the message.
 */
bool picture_choose(struct picture *picture, const char *path, const char *size,
		    struct winsize terminal, const char *endings, GError **error);

/* How many steps are worth drawing. */
unsigned int picture_steps(const struct picture *picture);

bool picture_draw(const struct picture *picture, const struct chart *chart, struct output *output,
		  GError **error);

#endif
