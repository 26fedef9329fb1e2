/* SPDX-License-Identifier: GPL-2.0 */
/* What report and top share: the options that shape a profile's table. */
#ifndef PMUSAMP_CLI_REPORT_OPTIONS_H
#define PMUSAMP_CLI_REPORT_OPTIONS_H

#include <argp.h>

#include "views/report/tables.h"

struct report_options {
	struct query query;
	struct report_style style;
	bool stdio;
	bool raw;
};

/* A child parser, whose input is a zeroed struct report_options. */
extern const struct argp report_options_argp;

/* The argument of "perf report -g", such as graph,0.5,caller: whether @text is meant as one, and what it asks for. */
bool is_call_graph_spec(const char *text);
bool parse_call_graph_spec(const char *text, struct report_style *style, bool *folded, GError **error);

/* With no --sort: the browser starts from commands, and a printed table has it all. */
void report_options_default_sort(struct report_options *options, bool browser);

/* The keys that a profile needs for @options; with @code, for libraries and functions too. */
unsigned int report_options_keys(const struct report_options *options, bool code);

#endif
