// SPDX-License-Identifier: GPL-2.0
#include "symbols/spaces.h"

struct spaces {
	GHashTable *by_pid;	/* of arrays of struct region, sorted by start */
};

struct spaces *spaces_new(void)
{
	struct spaces *spaces = g_new0(struct spaces, 1);

	spaces->by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	return spaces;
}

void spaces_free(struct spaces *spaces)
{
	g_hash_table_destroy(spaces->by_pid);
	g_free(spaces);
}

static struct region *region_at(const GArray *regions, unsigned int index)
{
	return &g_array_index(regions, struct region, index);
}

/* How many regions start at or below @address. */
static unsigned int count_below(const GArray *regions, u64 address)
{
	unsigned int first = 0;

	for (unsigned int left = regions->len; left;) {
		unsigned int half = left / 2;
		bool below = region_at(regions, first + half)->start <= address;

		first += below ? half + 1 : 0;
		left = below ? left - half - 1 : half;
	}
	return first;
}

/* Makes @address a boundary, and gives the index of the first region from there on. */
static unsigned int split(GArray *regions, u64 address)
{
	unsigned int index = count_below(regions, address);
	struct region upper;

	if (!index || region_at(regions, index - 1)->end <= address)
		return index;
	upper = *region_at(regions, index - 1);
	if (upper.start == address)
		return index - 1;
	region_at(regions, index - 1)->end = address;
	upper.offset += address - upper.start;
	upper.start = address;
	g_array_insert_val(regions, index, upper);
	return index;
}

void spaces_map(struct spaces *spaces, u32 pid, const struct region *region)
{
	GArray *regions = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid));
	unsigned int index;

	if (region->end <= region->start)
		return;
	if (!regions) {
		regions = g_array_new(false, false, sizeof(struct region));
		g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), regions);
	}
	/* A module's length takes in its data, which may lie elsewhere: it covers nothing. */
	if (pid == PMUSAMP_NO_ID) {
		index = count_below(regions, region->start);
	} else {
		index = split(regions, region->start);
		g_array_remove_range(regions, index, split(regions, region->end) - index);
	}
	g_array_insert_vals(regions, index, region, 1);
}

void spaces_fork(struct spaces *spaces, u32 pid, u32 parent)
{
	GArray *regions = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(parent));

	if (regions && parent != PMUSAMP_NO_ID)
		g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), g_array_copy(regions));
	else
		spaces_forget(spaces, pid);
}

void spaces_forget(struct spaces *spaces, u32 pid)
{
	g_hash_table_remove(spaces->by_pid, GUINT_TO_POINTER(pid));
}

const struct region *spaces_find(const struct spaces *spaces, u32 pid, u64 address)
{
	const GArray *regions = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid));
	unsigned int count = regions ? count_below(regions, address) : 0;

	if (!count || region_at(regions, count - 1)->end <= address)
		return NULL;
	return region_at(regions, count - 1);
}
