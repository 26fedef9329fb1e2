// SPDX-License-Identifier: GPL-2.0
/* Unlike symbols/spaces.c, this looks no address up. It keeps records whole, to write them again, and counts their bytes. */
#include "capture/history/processes.h"

#include "trace/record.h"

/* About what the allocator and a container add to a record. */
#define OVERHEAD 128

/* A record. Processes that have inherited a mapping share it, and so do the files that are being written. */
struct entry {
	u64 order;		/* in which the records took effect */
	struct kept_image *kept;
	union {
		struct pmusamp_header header;
		struct pmusamp_map map;
		struct pmusamp_process process;
	};
};

struct processes {
	struct roots *roots;
	GQueue recent;		/* of the headers of struct entry, by time */
	size_t recent_bytes;
	GHashTable *spaces;	/* by pid: a GSequence of its mappings, by their starts */
	GHashTable *timeless;	/* a set of GBytes: the records of other types, which hold for good */
	size_t lasting_bytes;	/* in those two */
	size_t most_bytes;
	u64 nr_applied;
	u64 lost;
};

static void entry_clear(void *entry)
{
	roots_release(((struct entry *)entry)->kept);
}

static void entry_release(void *entry)
{
	g_atomic_rc_box_release_full(entry, entry_clear);
}

static struct entry *entry_of(void *header)
{
	return container_of(header, struct entry, header);
}

static size_t size_of(const struct entry *entry)
{
	return entry->header.size + OVERHEAD;
}

#define for_each_mapping(each, space)								\
	for (GSequenceIter *each##_at = g_sequence_get_begin_iter(space);			\
	     !g_sequence_iter_is_end(each##_at) && ((each) = g_sequence_get(each##_at));	\
	     each##_at = g_sequence_iter_next(each##_at))

struct processes *processes_new(struct roots *roots, size_t most_bytes)
{
	struct processes *processes = g_new(struct processes, 1);

	*processes = (struct processes){
		.roots = roots,
		.spaces = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_sequence_free),
		.timeless = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
		.most_bytes = most_bytes,
	};
	return processes;
}

void processes_free(struct processes *processes)
{
	while (processes->recent.head)
		entry_release(entry_of(g_queue_pop_head(&processes->recent)));
	g_hash_table_unref(processes->spaces);
	g_hash_table_unref(processes->timeless);
	g_free(processes);
}

static bool take_room(struct processes *processes, size_t size)
{
	if (processes->lasting_bytes + size > processes->most_bytes) {
		processes->lost++;
		return false;
	}
	processes->lasting_bytes += size;
	return true;
}

static void add_timeless(struct processes *processes, const struct pmusamp_header *record)
{
	g_autoptr(GBytes) bytes = g_bytes_new(record, record->size);

	if (!g_hash_table_contains(processes->timeless, bytes) && take_room(processes, record->size + OVERHEAD))
		g_hash_table_add(processes->timeless, g_steal_pointer(&bytes));
}

static void add_timed(struct processes *processes, const struct pmusamp_header *record)
{
	struct entry *entry = g_atomic_rc_box_alloc0(MAX(offsetof(struct entry, header) + record->size, sizeof(*entry)));

	memcpy((u8 *)entry + offsetof(struct entry, header), record, record->size);
	if (processes->roots && record->type == PMUSAMP_RECORD_MAP)
		entry->kept = roots_keep(processes->roots, &entry->map);
	sideband_enqueue(&processes->recent, &entry->header);
	processes->recent_bytes += size_of(entry);
}

void processes_add(struct processes *processes, const struct block *sideband)
{
	const u8 *at = sideband->data, *end = at + sideband->size;

	for (size_t size; (size = record_size(at, end - at)); at += size) {
		const struct pmusamp_header *record = (const void *)at;

		if (record->type >= PMUSAMP_RECORD_MAP && record->type <= PMUSAMP_RECORD_EXIT)
			add_timed(processes, record);
		else
			add_timeless(processes, record);
	}
}

static GSequence *space_of(const struct processes *processes, u32 pid)
{
	return g_hash_table_lookup(processes->spaces, GUINT_TO_POINTER(pid));
}

/* Among those with one start, the latest is first. */
static int compare_starts(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
	const struct entry *a = left, *b = right;

	return compare_u64(&a->map.start, &b->map.start) ?: compare_u64(&b->order, &a->order);
}

/* One that is covered only in part stays, and the reader cuts it as it would have. */
static void drop_covered(struct processes *processes, GSequence *space, struct entry *cover)
{
	GSequenceIter *at = g_sequence_search(space, cover, compare_starts, NULL), *next;
	u64 end = cover->map.start + cover->map.length;

	for (; !g_sequence_iter_is_end(at); at = next) {
		const struct entry *entry = g_sequence_get(at);

		if (entry->map.start >= end)
			break;
		next = g_sequence_iter_next(at);
		if (entry->map.start + entry->map.length <= end) {
			processes->lasting_bytes -= size_of(entry);
			g_sequence_remove(at);
		}
	}
}

static void add_mapping(struct processes *processes, u32 pid, struct entry *entry)
{
	GSequence *space = space_of(processes, pid);

	if (!take_room(processes, size_of(entry)))
		return;
	if (!space) {
		space = g_sequence_new(entry_release);
		g_hash_table_insert(processes->spaces, GUINT_TO_POINTER(pid), space);
	}
	g_sequence_insert_sorted(space, g_atomic_rc_box_acquire(entry), compare_starts, NULL);
}

static void drop_space(struct processes *processes, u32 pid)
{
	GSequence *space = space_of(processes, pid);
	const struct entry *entry;

	if (!space)
		return;
	for_each_mapping(entry, space)
		processes->lasting_bytes -= size_of(entry);
	g_hash_table_remove(processes->spaces, GUINT_TO_POINTER(pid));
}

static void apply_map(struct processes *processes, struct entry *entry)
{
	GSequence *space = space_of(processes, entry->map.pid);

	entry->order = processes->nr_applied++;
	/* A kernel module covers nothing, as in symbols/spaces.c. */
	if (space && entry->map.pid != PMUSAMP_NO_ID)
		drop_covered(processes, space, entry);
	add_mapping(processes, entry->map.pid, entry);
}

static void apply_process(struct processes *processes, const struct pmusamp_process *process)
{
	GSequence *parent;
	struct entry *entry;

	drop_space(processes, process->pid);
	parent = process->header.type == PMUSAMP_RECORD_FORK && process->parent != PMUSAMP_NO_ID ?
		 space_of(processes, process->parent) : NULL;
	if (parent)
		for_each_mapping(entry, parent)
			add_mapping(processes, process->pid, entry);
}

void processes_forget(struct processes *processes, u64 ns)
{
	while (processes->recent.head && sideband_ns(processes->recent.head->data) <= ns) {
		struct entry *entry = entry_of(g_queue_pop_head(&processes->recent));

		processes->recent_bytes -= size_of(entry);
		if (entry->header.type == PMUSAMP_RECORD_MAP)
			apply_map(processes, entry);
		else
			apply_process(processes, &entry->process);
		entry_release(entry);
	}
}

struct owned_mapping {
	u64 order;
	struct entry *entry;
	u32 pid;
};

static void list_space(void *pid, void *space, void *list)
{
	struct entry *entry;

	for_each_mapping(entry, space)
		g_array_append_vals(list, &(struct owned_mapping){ entry->order, entry, GPOINTER_TO_UINT(pid) }, 1);
}

static void put_timeless(void *record, void *value G_GNUC_UNUSED, void *out)
{
	g_byte_array_append(out, g_bytes_get_data(record, NULL), g_bytes_get_size(record));
}

static void *put_entry(struct entry *entry, GByteArray *out, GPtrArray *held)
{
	g_byte_array_append(out, (const u8 *)entry + offsetof(struct entry, header), entry->header.size);
	if (entry->kept)
		g_ptr_array_add(held, g_atomic_rc_box_acquire(entry));
	return out->data + out->len - entry->header.size;
}

GPtrArray *processes_save(const struct processes *processes, u64 until_ns, GByteArray *out)
{
	g_autoptr(GArray) mappings = g_array_new(false, false, sizeof(struct owned_mapping));
	GPtrArray *held = g_ptr_array_new_with_free_func(entry_release);

	g_hash_table_foreach(processes->timeless, put_timeless, out);
	g_hash_table_foreach(processes->spaces, list_space, mappings);
	g_array_sort(mappings, compare_u64);
	for_each_element(struct owned_mapping, mapping, mappings)
		((struct pmusamp_map *)put_entry(mapping->entry, out, held))->pid = mapping->pid;
	for (const GList *link = processes->recent.head; link && sideband_ns(link->data) <= until_ns; link = link->next)
		put_entry(entry_of(link->data), out, held);
	return held;
}

size_t processes_size(const struct processes *processes)
{
	return processes->recent_bytes + processes->lasting_bytes;
}

u64 processes_lost(const struct processes *processes)
{
	return processes->lost;
}
