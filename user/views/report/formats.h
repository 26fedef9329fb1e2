/* SPDX-License-Identifier: GPL-2.0 */
/* A profile as text for other programs. Each function appends whole lines to @out. */
#ifndef PMUSAMP_VIEWS_REPORT_FORMATS_H
#define PMUSAMP_VIEWS_REPORT_FORMATS_H

#include "analysis/lines.h"

void report_csv(const struct profile *profile, const struct query *query, GString *out);

/* "comm;main;leaf 123" for each stack, as flame graph tools take it. */
void report_folded(const struct profile *profile, const struct query *query, GString *out);

#endif
