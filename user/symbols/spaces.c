// SPDX-License-Identifier: GPL-2.0
#include "symbols/spaces.h"

/* A forked process shares its parent's until one of them maps something. */
struct space {
	GTree *vmas;		/* each is its own key, by its start */
	unsigned int users;
};

struct spaces {
	GHashTable *by_pid;
};

static int compare_starts(const void *a, const void *b, void *data G_GNUC_UNUSED)
{
	return compare_u64(&((const struct vma *)a)->start, &((const struct vma *)b)->start);
}

static void space_release(void *data)
{
	struct space *space = data;

	if (--space->users)
		return;
	g_tree_unref(space->vmas);
	g_free(space);
}

struct spaces *spaces_new(void)
{
	struct spaces *spaces = g_new0(struct spaces, 1);

	spaces->by_pid = g_hash_table_new_full(NULL, NULL, NULL, space_release);
	return spaces;
}

void spaces_free(struct spaces *spaces)
{
	g_hash_table_destroy(spaces->by_pid);
	g_free(spaces);
}

struct search {
	u64 address;
	struct vma *best;
	struct vma *above;
};

static int approach(const void *key, const void *data)
{
	struct search *search = (struct search *)data;
	struct vma *vma = (struct vma *)key;

	if (vma->start > search->address) {
		search->above = vma;
		return -1;
	}
	search->best = vma;
	return 1;
}

/* The last vma that starts at or below @address, or NULL. */
static struct vma *last_below(GTree *vmas, u64 address)
{
	struct search search = { address };

	g_tree_search(vmas, approach, &search);
	return search.best;
}

static gboolean add(void *vma, void *value G_GNUC_UNUSED, void *vmas)
{
	struct vma *copy = g_new(struct vma, 1);

	*copy = *(struct vma *)vma;
	g_tree_replace(vmas, copy, copy);
	return false;
}

static void unmap(GTree *vmas, u64 start, u64 end)
{
	struct vma *vma;

	while ((vma = last_below(vmas, end - 1)) && vma->end > start) {
		if (vma->end > end)
			add(&(struct vma){ end, vma->end, vma->offset + (end - vma->start), vma->dso }, NULL, vmas);
		if (vma->start < start)
			vma->end = start;
		else
			g_tree_remove(vmas, vma);
	}
}

static GTree *vmas_to_change(struct spaces *spaces, u32 pid)
{
	struct space *old = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid)), *space;

	if (old && old->users == 1)
		return old->vmas;
	space = g_new(struct space, 1);
	*space = (struct space){ g_tree_new_full(compare_starts, NULL, g_free, NULL), 1 };
	if (old)
		g_tree_foreach(old->vmas, add, space->vmas);
	g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), space);
	return space->vmas;
}

void spaces_map(struct spaces *spaces, u32 pid, const struct vma *vma)
{
	GTree *vmas;

	if (vma->end <= vma->start)
		return;
	vmas = vmas_to_change(spaces, pid);
	/* A module's length takes in its data, which may lie elsewhere: it covers nothing. */
	if (pid != PMUSAMP_NO_ID)
		unmap(vmas, vma->start, vma->end);
	add((void *)vma, NULL, vmas);
}

void spaces_unmap(struct spaces *spaces, u32 pid, u64 start, u64 end)
{
	const struct vma *last = end > start ? spaces_below(spaces, pid, end - 1) : NULL;

	if (last && last->end > start)
		unmap(vmas_to_change(spaces, pid), start, end);
}

void spaces_fork(struct spaces *spaces, u32 pid, u32 parent)
{
	struct space *space = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(parent));

	if (!space || parent == PMUSAMP_NO_ID) {
		spaces_forget(spaces, pid);
		return;
	}
	space->users++;
	g_hash_table_insert(spaces->by_pid, GUINT_TO_POINTER(pid), space);
}

void spaces_forget(struct spaces *spaces, u32 pid)
{
	g_hash_table_remove(spaces->by_pid, GUINT_TO_POINTER(pid));
}

static struct search search_space(const struct spaces *spaces, u32 pid, u64 address)
{
	const struct space *space = g_hash_table_lookup(spaces->by_pid, GUINT_TO_POINTER(pid));
	struct search search = { address };

	if (space)
		g_tree_search(space->vmas, approach, &search);
	return search;
}

const struct vma *spaces_below(const struct spaces *spaces, u32 pid, u64 address)
{
	return search_space(spaces, pid, address).best;
}

const struct vma *spaces_above(const struct spaces *spaces, u32 pid, u64 address)
{
	return search_space(spaces, pid, address).above;
}

const struct vma *spaces_find(const struct spaces *spaces, u32 pid, u64 address)
{
	const struct vma *vma = spaces_below(spaces, pid, address);

	return vma && vma->end > address ? vma : NULL;
}
