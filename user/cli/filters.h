/* SPDX-License-Identifier: GPL-2.0 */
/* The options that pick rows of a trace, which every view of one takes. */
#ifndef PMUSAMP_CLI_FILTERS_H
#define PMUSAMP_CLI_FILTERS_H

#include <argp.h>

#include "rows/filter.h"

/* A child parser whose input is a zeroed struct filter. Release that with filters_uninit(). */
extern const struct argp filters_argp;

/* The same with --comms and --force, for the commands that have those in perf. */
extern const struct argp filters_like_perf_argp;

void filters_uninit(struct filter *filter);

/*
 * Opens a trace for a view, and refuses a filter that it cannot serve. With --phase it
 * reads the trace through first, and narrows the filter's times to suit this one trace.
 */
struct feed *filters_open_trace(const char *path, struct filter *filter, GError **error);

/* An argp help_filter. It lists the keys after an option's text that ends in KEYS_HELP. */
#define KEYS_HELP "The keys are "
char *keys_help(int key, const char *text, void *input);

#endif
