// SPDX-License-Identifier: GPL-2.0
#include "views/perfetto/regions.h"

#include "views/perfetto/packets.h"

struct region_track {
	GString *out;
	u64 id;
	const struct capture_info *info;
	GArray *open;		/* of struct open_region */
	GArray *sums;		/* a struct row for each of those, with the slices inside it that have ended */
	u64 end_ns;		/* of the last row */
};

struct region_track *region_track_new(GString *out, u64 id, const struct capture_info *info)
{
	struct region_track *track = g_new(struct region_track, 1);

	*track = (struct region_track){
		out, id, info, g_array_new(false, false, sizeof(struct open_region)),
		g_array_new(false, true, sizeof(struct row)),
	};
	return track;
}

void region_track_free(struct region_track *track)
{
	g_array_unref(track->open);
	g_array_unref(track->sums);
	g_free(track);
}

static void close_down_to(struct region_track *track, unsigned int depth)
{
	for (unsigned int i = track->open->len; i-- > depth;) {
		struct row *sum = &g_array_index(track->sums, struct row, i);

		packet_end(track->out, track->id, track->end_ns, track->info, sum);
		if (i)
			row_add(sum - 1, sum);
	}
	g_array_set_size(track->open, depth);
	g_array_set_size(track->sums, depth);
}

void region_track_add(struct region_track *track, const struct row *row, const GArray *open)
{
	close_down_to(track, open_regions_shared(track->open, open));
	while (track->open->len < open->len) {
		const struct open_region *region = &g_array_index(open, struct open_region, track->open->len);

		packet_begin(track->out, track->id, MAX(row_start_ns(row), track->end_ns), region->name);
		g_array_append_vals(track->open, region, 1);
	}
	g_array_set_size(track->sums, open->len);
	if (open->len)
		row_add(&g_array_index(track->sums, struct row, open->len - 1), row);
	track->end_ns = row->time_ns;
}

void region_track_finish(struct region_track *track)
{
	close_down_to(track, 0);
}
