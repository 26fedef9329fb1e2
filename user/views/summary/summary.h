/* SPDX-License-Identifier: GPL-2.0 */
/* What is said on standard error after a capture. */
#ifndef PMUSAMP_VIEWS_SUMMARY_SUMMARY_H
#define PMUSAMP_VIEWS_SUMMARY_SUMMARY_H

#include <stdio.h>

#include "rows/row.h"

/* All of it. @sum is what the rows that were written add up to, or NULL if none were made. */
void summary_print(FILE *out, const struct capture_info *info, const struct outcome *outcome,
		   const struct row *sum, bool raw);

#endif
