/* SPDX-License-Identifier: GPL-2.0 */
/* What report and top share: the options that shape a profile's table. */
#ifndef PMUSAMP_CLI_VIEW_H
#define PMUSAMP_CLI_VIEW_H

#include <argp.h>

#include "views/report/tables.h"

struct view {
	struct query query;
	struct report_style style;
	bool stdio;
	bool raw;
};

/* A child parser, whose input is a zeroed struct view. */
extern const struct argp view_argp;

/* With no --sort: the browser starts from commands, and a printed table has it all. */
void view_default_sort(struct view *view, bool browser);

/* The keys that a profile needs for @view; with @code, for libraries and functions too. */
unsigned int view_keys(const struct view *view, bool code);

#endif
