/* SPDX-License-Identifier: GPL-2.0 */
/* A result as text. Each function appends to @out. @notices are strings, and may be NULL. */
#ifndef PMUSAMP_VIEWS_STAT_PRINT_H
#define PMUSAMP_VIEWS_STAT_PRINT_H

#include "views/stat/result.h"

/* User, kernel and total side by side, under a heading unless @subject is NULL. */
void stat_print_table(GString *out, const struct stat_result *result, const char *subject);

/* A line for each count with the fields of "perf stat -x", then as many fields for each notice. */
void stat_print_separated(GString *out, const struct stat_result *result, const char *separator,
			  const GList *notices);

/* One object, on one line. */
void stat_print_json(GString *out, const struct stat_result *result, const char *subject,
		     const GList *notices);

#endif
