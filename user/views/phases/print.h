/* SPDX-License-Identifier: GPL-2.0 */
/* A line for each phase. @ratios is an array of struct ratio, with a column for each. */
#ifndef PMUSAMP_VIEWS_PHASES_PRINT_H
#define PMUSAMP_VIEWS_PHASES_PRINT_H

#include "analysis/phases.h"

void phases_print(const struct phases *phases, const GArray *ratios, GString *out);
void phases_csv(const struct phases *phases, const GArray *ratios, GString *out);

#endif
