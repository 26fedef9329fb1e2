/* SPDX-License-Identifier: GPL-2.0 */
/* How a trace was made and what it holds, for people and as JSON. Each appends to @out. */
#ifndef PMUSAMP_VIEWS_INFO_INFO_H
#define PMUSAMP_VIEWS_INFO_INFO_H

#include "analysis/survey.h"

/* What is known without reading a row, as lines that start with "# ". */
void info_print_header(const struct capture_info *info, GString *out);

void info_print(const struct survey *survey, GString *out);
void info_print_json(const struct survey *survey, GString *out);

#endif
