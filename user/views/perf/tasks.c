// SPDX-License-Identifier: GPL-2.0
#include "views/perf/tasks.h"

#include <sys/mman.h>
#include <unistd.h>

#include "symbols/image.h"
#include "util/text.h"

#define COMM_SIZE		16
#define PLACEHOLDER_SIZE	16
#define PERF_KERNEL_PATH	"[kernel.kallsyms]"

/* What perf has been told of a thread. */
struct thread {
	u32 pid;
	bool named;
	char comm[COMM_SIZE + 1];
};

struct tasks {
	struct perf_file *file;
	GHashTable *threads;		/* by tid */
	GHashTable *mapped;		/* by pid: a bit for each of @placeholders that it has */
	GPtrArray *placeholders;	/* their names: fewer than 64, as each is a reason or a word of the charger's */
	GHashTable *ids;		/* of struct checked_image */
	GPtrArray *kernel;		/* its MAP records that are yet to be written */
	u64 now_ns;
};

struct checked_image {
	struct image image;
	struct build_id id;		/* to give to perf */
};

struct mmap_fields {
	u32 pid;
	u32 tid;
	u64 start;
	u64 length;
	u64 offset;
	u8 build_id_size;
	u8 reserved[3];
	u8 build_id[20];
	u32 protection;
	u32 flags;
};

static void checked_image_free(void *checked)
{
	g_free(((struct checked_image *)checked)->image.path);
	g_free(checked);
}

struct tasks *tasks_new(struct perf_file *file)
{
	struct tasks *tasks = g_new(struct tasks, 1);

	*tasks = (struct tasks){
		.file = file,
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.mapped = g_hash_table_new(NULL, NULL),
		.placeholders = g_ptr_array_new(),
		.ids = g_hash_table_new_full(image_hash, image_equal, checked_image_free, NULL),
		.kernel = g_ptr_array_new_with_free_func(g_free),
	};
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	g_hash_table_unref(tasks->threads);
	g_hash_table_unref(tasks->mapped);
	g_ptr_array_unref(tasks->placeholders);
	g_hash_table_unref(tasks->ids);
	g_ptr_array_unref(tasks->kernel);
	g_free(tasks);
}

static void put_record(struct tasks *tasks, struct perf_event_header header, u32 pid, u32 tid,
		       const void *fields, size_t size, const char *text)
{
	perf_file_record(tasks->file, header, &(struct origin){ pid, tid, tasks->now_ns }, fields, size, text);
}

static void put_mmap(struct tasks *tasks, u16 misc, const struct pmusamp_map *map, const struct build_id *id,
		     const char *path)
{
	bool data = map->header.info & PMUSAMP_MAP_DATA;
	struct mmap_fields fields = {
		map->pid, map->pid, map->start, map->length, map->offset, id->size,
		.protection = PROT_READ | (data ? PROT_WRITE : PROT_EXEC),
		.flags = MAP_PRIVATE,
	};

	memcpy(fields.build_id, id->bytes, sizeof(id->bytes));
	misc |= (data ? PERF_RECORD_MISC_MMAP_DATA : 0) | (id->size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	put_record(tasks, (struct perf_event_header){ PERF_RECORD_MMAP2, misc }, map->pid, map->pid,
		   &fields, sizeof(fields), path);
}

/*
 * No file has a stand-in for its build id, so perf refuses any file where it is given one.
 * That is right if the file has changed, and otherwise it gets no id.
 */
static struct build_id id_for_perf(const struct image *image)
{
	struct build_id present;
	int fd;

	if (!build_id_is_stand_in(&image->id))
		return image->id;
	fd = regular_open(image->path);
	if (fd < 0)
		return (struct build_id){};
	present = build_id_of_file(fd);
	close(fd);
	return build_id_equal(&present, &image->id) ? (struct build_id){} : image->id;
}

static void put_user_map(struct tasks *tasks, const struct pmusamp_map *map)
{
	u64 offset;
	struct image image = image_of_map(map, &offset);
	struct checked_image *checked = g_hash_table_lookup(tasks->ids, &image);

	if (checked) {
		g_free(image.path);
	} else {
		checked = g_memdup(&(struct checked_image){ image, id_for_perf(&image) }, sizeof(*checked));
		g_hash_table_add(tasks->ids, checked);
		/* A vDSO that is in the table would be sought only in perf's cache. */
		if (checked->id.size && names_a_file(image.path))
			perf_file_build_id(tasks->file, image.path, false, &checked->id);
	}
	put_mmap(tasks, PERF_RECORD_MISC_USER, map, &checked->id, checked->image.path);
}

static void put_kernel_map(struct tasks *tasks, const struct pmusamp_map *map)
{
	struct build_id id = build_id_from(map->build_id, map->build_id_size);
	bool core = !strcmp(map->path, KERNEL_PATH);
	struct pmusamp_map text = *map;

	/* Our lengths are upper bounds, and perf's mappings must not overlap. */
	for_each_pointer(const struct pmusamp_map, other, tasks->kernel)
		if (other->start > text.start)
			text.length = MIN(text.length, other->start - text.start);
	/* perf finds where the kernel was loaded from the name of a symbol, and its address. */
	text.offset = core ? text.start : 0;
	put_mmap(tasks, PERF_RECORD_MISC_KERNEL, &text, &id, core ? PERF_KERNEL_PATH "_stext" : map->path);
	if (id.size)
		perf_file_build_id(tasks->file, core ? PERF_KERNEL_PATH : map->path, true, &id);
}

static void put_comm(struct tasks *tasks, u32 tid, const struct thread *thread, u16 misc)
{
	/* perf prints a name as it is, and a line break in one would forge a sample in 'perf script'. */
	g_autofree char *name = text_terminal(*thread->comm ? thread->comm : "[unknown]");
	const u32 ids[] = { thread->pid, tid };

	put_record(tasks, (struct perf_event_header){ PERF_RECORD_COMM, misc }, thread->pid, tid,
		   ids, sizeof(ids), name);
}

static struct thread *add_thread(struct tasks *tasks, u32 pid, u32 tid)
{
	struct thread *thread = g_new0(struct thread, 1);

	thread->pid = pid;
	g_hash_table_insert(tasks->threads, GUINT_TO_POINTER(tid), thread);
	return thread;
}

/* perf starts afresh with this thread, and gives it the mappings of @parent. */
static void put_fork(struct tasks *tasks, u32 pid, u32 tid, u32 parent)
{
	const struct {
		u32 ids[4];
		u64 ns;
	} fields = { { pid, parent, tid, parent }, tasks->now_ns };

	put_record(tasks, (struct perf_event_header){ PERF_RECORD_FORK }, pid, tid, &fields, sizeof(fields), NULL);
}

static void put_process(struct tasks *tasks, const struct pmusamp_process *process)
{
	struct thread *leader = g_hash_table_lookup(tasks->threads, GUINT_TO_POINTER(process->pid));

	tasks->now_ns = MAX(tasks->now_ns, process->ns);
	g_hash_table_remove(tasks->mapped, GUINT_TO_POINTER(process->pid));
	/* perf is told of no exit, as a process's last counts may follow it. */
	if (process->header.type == PMUSAMP_RECORD_FORK && process->parent != process->pid) {
		put_fork(tasks, process->pid, process->pid, process->parent);
		tasks_forget(tasks, process->pid);
	} else if (process->header.type == PMUSAMP_RECORD_EXEC) {
		/* This has to come before the new mappings. The new name comes with the next sample. */
		if (!leader || leader->pid != process->pid)
			leader = add_thread(tasks, process->pid, process->pid);
		put_comm(tasks, process->pid, leader, PERF_RECORD_MISC_COMM_EXEC);
	}
}

void tasks_add_sideband(struct tasks *tasks, const struct pmusamp_header *record)
{
	const struct pmusamp_map *map = (const void *)record;

	if (record->type != PMUSAMP_RECORD_MAP) {
		put_process(tasks, (const void *)record);
		return;
	}
	tasks->now_ns = MAX(tasks->now_ns, map->ns);
	if (map->pid == PMUSAMP_NO_ID)
		g_ptr_array_add(tasks->kernel, g_memdup(map, record->size));
	else
		put_user_map(tasks, map);
}

void tasks_introduce(struct tasks *tasks, const struct origin *origin, const char *comm)
{
	struct thread *thread = g_hash_table_lookup(tasks->threads, GUINT_TO_POINTER(origin->tid));

	for_each_pointer(const struct pmusamp_map, map, tasks->kernel)
		put_kernel_map(tasks, map);
	g_ptr_array_set_size(tasks->kernel, 0);

	tasks->now_ns = MAX(tasks->now_ns, origin->ns);
	if (!thread || thread->pid != origin->pid) {
		thread = add_thread(tasks, origin->pid, origin->tid);
		if (origin->tid != origin->pid)
			put_fork(tasks, origin->pid, origin->tid, origin->pid);
	}
	if (thread->named && !strncmp(thread->comm, comm, COMM_SIZE))
		return;
	memcpy(thread->comm, comm, strnlen(comm, COMM_SIZE));
	thread->comm[strnlen(comm, COMM_SIZE)] = '\0';
	thread->named = true;
	put_comm(tasks, origin->tid, thread, 0);
}

void tasks_forget(struct tasks *tasks, u32 tid)
{
	g_hash_table_remove(tasks->threads, GUINT_TO_POINTER(tid));
}

u64 tasks_placeholder(struct tasks *tasks, const struct origin *origin, const char *name)
{
	u64 mapped = GPOINTER_TO_SIZE(g_hash_table_lookup(tasks->mapped, GUINT_TO_POINTER(origin->pid)));
	struct pmusamp_map map = { .pid = origin->pid, .length = PLACEHOLDER_SIZE };
	unsigned int index;

	if (!g_ptr_array_find(tasks->placeholders, name, &index)) {
		index = tasks->placeholders->len;
		g_ptr_array_add(tasks->placeholders, (void *)name);
	}
	/* perf tells unnamed code apart by its offset. */
	map.start = map.offset = (index + 1) * (u64)PLACEHOLDER_SIZE;
	if (!(mapped & BIT(index))) {
		put_mmap(tasks, PERF_RECORD_MISC_USER, &map, &(struct build_id){}, name);
		g_hash_table_insert(tasks->mapped, GUINT_TO_POINTER(origin->pid), GSIZE_TO_POINTER(mapped | BIT(index)));
	}
	return map.start;
}
