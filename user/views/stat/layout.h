/* SPDX-License-Identifier: GPL-2.0 */
/* A readout as text. Each function appends to @out. */
#ifndef PMUSAMP_VIEWS_STAT_LAYOUT_H
#define PMUSAMP_VIEWS_STAT_LAYOUT_H

#include "views/stat/readout.h"

/* User, kernel and total side by side, under a heading unless @subject is NULL. */
void layout_table(GString *out, const struct readout *readout, const char *subject);

/* A line for each figure, with the fields of "perf stat -x". */
void layout_separated(GString *out, const struct readout *readout, const char *separator);

/* One object, on one line. */
void layout_json(GString *out, const struct readout *readout, const char *subject);

#endif
