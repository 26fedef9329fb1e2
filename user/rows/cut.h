/* SPDX-License-Identifier: GPL-2.0 */
/* A smaller capture: the raw rows that pass a filter, with all that describes them. */
#ifndef PMUSAMP_ROWS_CUT_H
#define PMUSAMP_ROWS_CUT_H

#include "rows/filter.h"

/* @whole and @filter stay the caller's, and must outlive the feed. */
struct feed *cut_feed_new(struct feed *whole, const struct filter *filter);

#endif
