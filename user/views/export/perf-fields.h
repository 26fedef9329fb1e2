/* SPDX-License-Identifier: GPL-2.0 */
/* Those of perf script's fields that are neither our names nor their aliases. */
#ifndef PMUSAMP_VIEWS_EXPORT_PERF_FIELDS_H
#define PMUSAMP_VIEWS_EXPORT_PERF_FIELDS_H

#include "rows/ratio.h"

/*
 * Sets *@ours to a copy of @list, which may be NULL, in our names; or says what to use instead.
 * Events, and the metrics in @ratios, keep their own names.
 */
bool perf_fields_translate(const struct capture_info *info, const GArray *ratios, const char *list, char **ours,
			   GError **error);

#endif
