/* SPDX-License-Identifier: GPL-2.0 */
/* Sums a capture's rows into results: one for each interval, or one for all of it. */
#ifndef PMUSAMP_VIEWS_STAT_SUM_H
#define PMUSAMP_VIEWS_STAT_SUM_H

#include "events/request.h"
#include "trace/feed.h"
#include "views/stat/result.h"

typedef bool stat_interval_fn(struct stat_result *interval, void *data, GError **error);

/*
 * Reads the feed of @request to its end, and gives the result of the whole. With
 * intervals it gives that of the last one, and lends the others to @fn as they end.
 * With a @topology, CPUs are summed by its groups.
 */
struct stat_result *stat_sum(struct feed *feed, const struct request *request, const struct topology *topology,
			     stat_interval_fn *fn, void *data, GError **error);

/* A column's names and modes, with a count of 0. */
struct stat_count stat_describe_column(const struct column_info *column);

#endif
