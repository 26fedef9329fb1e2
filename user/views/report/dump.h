/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as text for other programs: arrays of lines, safe to print as they are. */
#ifndef PMUSAMP_VIEWS_REPORT_DUMP_H
#define PMUSAMP_VIEWS_REPORT_DUMP_H

#include "analysis/lines.h"

/* A heading, then one for each of @lines. */
GPtrArray *dump_csv(const struct profile *profile, const struct query *query,
		    const GPtrArray *lines);

/* "comm;main;leaf 123" for each stack in the tree @lines, as flame graph tools take it. */
GPtrArray *dump_folded(const struct query *query, const GPtrArray *lines);

#endif
