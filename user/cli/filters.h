/* SPDX-License-Identifier: GPL-2.0 */
/* The options that pick rows of a trace: --from, --to, -p, -t, --comm and -C. */
#ifndef PMUSAMP_CLI_FILTERS_H
#define PMUSAMP_CLI_FILTERS_H

#include <argp.h>

#include "rows/filter.h"

/* A child parser whose input is a zeroed struct filter. Release that with filters_uninit(). */
extern const struct argp filters_argp;

void filters_uninit(struct filter *filter);

#endif
