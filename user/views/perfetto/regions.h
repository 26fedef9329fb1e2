/* SPDX-License-Identifier: GPL-2.0 */
/* One thread's calls of regions, as slices that nest. */
#ifndef PMUSAMP_VIEWS_PERFETTO_REGIONS_H
#define PMUSAMP_VIEWS_PERFETTO_REGIONS_H

#include "rows/regions.h"

struct region_track;

/* The packets go to @out. */
struct region_track *region_track_new(GString *out, u64 id, const struct capture_info *info);
void region_track_free(struct region_track *track);

/* @open is as rows_open_regions() gives it. A call that outlasts one around it becomes two slices. */
void region_track_add(struct region_track *track, const struct row *row, const GArray *open);
void region_track_finish(struct region_track *track);

#endif
