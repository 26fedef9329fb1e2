// SPDX-License-Identifier: GPL-2.0
#include "symbols/spaces.h"

struct spaces {
	GHashTable *by_pid;	/* of arrays of struct vma, sorted by start */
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

static struct vma *vma_at(const GArray *vmas, unsigned int index)
{
	return &g_array_index(vmas, struct vma, index);
}

/* How many vmas start at or below @address. */
static unsigned int count_below(const GArray *vmas, u64 address)
{
	unsigned int first = 0;

	for (unsigned int left = vmas->len; left;) {
		unsigned int half = left / 2;
		bool below = vma_at(vmas, first + half)->start <= address;

		first += below ? half + 1 : 0;
		left = below ? left - half - 1 : half;
	}
	return first;
}

/* Makes @address a boundary, and gives the index of the first vma from there on. */
static unsigned int split(GArray *vmas, u64 address)
{
	unsigned int index = count_below(vmas, address);
	struct vma upper;

	if (!index || vma_at(vmas, index - 1)->end <= address)
		return index;
	upper = *vma_at(vmas, index - 1);
	if (upper.start == address)
		return index - 1;
	vma_at(vmas, index - 1)->end = address;
	upper.offset += address - upper.start;
	upper.start = address;
	g_array_insert_val(vmas, index, upper);
	return index;
}

void spaces_map(struct spaces *spaces, u32 pid, const struct vma *vma)
{
	GArray *vmas = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid));
	unsigned int index;

	if (vma->end <= vma->start)
		return;
	if (!vmas) {
		vmas = g_array_new(false, false, sizeof(struct vma));
		g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), vmas);
	}
	/* A module's length takes in its data, which may lie elsewhere: it covers nothing. */
	if (pid == PMUSAMP_NO_ID) {
		index = count_below(vmas, vma->start);
	} else {
		index = split(vmas, vma->start);
		g_array_remove_range(vmas, index, split(vmas, vma->end) - index);
	}
	g_array_insert_vals(vmas, index, vma, 1);
}

void spaces_fork(struct spaces *spaces, u32 pid, u32 parent)
{
	GArray *vmas = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(parent));

	if (vmas && parent != PMUSAMP_NO_ID)
		g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), g_array_copy(vmas));
	else
		spaces_forget(spaces, pid);
}

void spaces_forget(struct spaces *spaces, u32 pid)
{
	g_hash_table_remove(spaces->by_pid, GUINT_TO_POINTER(pid));
}

const struct vma *spaces_find(const struct spaces *spaces, u32 pid, u64 address)
{
	const GArray *vmas = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid));
	unsigned int count = vmas ? count_below(vmas, address) : 0;

	if (!count || vma_at(vmas, count - 1)->end <= address)
		return NULL;
	return vma_at(vmas, count - 1);
}
