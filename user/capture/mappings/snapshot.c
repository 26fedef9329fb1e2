// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/snapshot.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/kallsyms.h"
#include "trace/record.h"

/* A build machine runs ever new files. */
#define MOST_IDS 4096

struct snapshot {
	GByteArray *out;
	GHashTable *ids;	/* of struct build_id, by file: most processes share theirs */
	struct build_id vdso;
	bool with_data;
};

struct snapshot *snapshot_new(GByteArray *out, bool with_data)
{
	struct snapshot *snapshot = g_new0(struct snapshot, 1);
	int fd = vdso_open();

	snapshot->out = out;
	snapshot->with_data = with_data;
	snapshot->ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	if (fd >= 0) {
		snapshot->vdso = build_id_of_file(fd);
		close(fd);
	}
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	g_hash_table_destroy(snapshot->ids);
	g_free(snapshot);
}

static void put_mapping(struct snapshot *snapshot, const struct mapping *mapping)
{
	struct pmusamp_map map = {
		.header.type = PMUSAMP_RECORD_MAP,
		.header.info = mapping->data ? PMUSAMP_MAP_DATA : 0,
		.pid = mapping->pid,
		.ns = mapping->ns,
		.start = mapping->start,
		.length = mapping->length,
		.offset = mapping->offset,
		.build_id_size = mapping->id.size,
	};

	memcpy(map.build_id, mapping->id.bytes, sizeof(map.build_id));
	record_put_with_text(snapshot->out, &map.header, sizeof(map), mapping->path, PATH_MAX);
}

/* False if @path is no readable file. @written is when it was last changed. */
static bool read_id(struct snapshot *snapshot, const char *path, struct build_id *id, u64 *written)
{
	g_autofree char *key = NULL;
	const struct build_id *known;
	struct stat file;
	int fd;

	if (stat(path, &file))
		return false;
	*written = file.st_mtim.tv_sec * NSEC_PER_SEC + file.st_mtim.tv_nsec;
	key = g_strdup_printf("%jx %jx %" PRIx64, (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
			      *written);
	known = g_hash_table_lookup(snapshot->ids, key);
	if (known) {
		*id = *known;
		return true;
	}
	fd = regular_open(path);
	if (fd < 0)
		return false;
	*id = build_id_of_file(fd);
	close(fd);
	if (g_hash_table_size(snapshot->ids) == MOST_IDS)
		g_hash_table_remove_all(snapshot->ids);
	g_hash_table_insert(snapshot->ids, g_steal_pointer(&key), g_memdup(id, sizeof(*id)));
	return true;
}

static void identify(struct snapshot *snapshot, struct mapping *mapping)
{
	g_autofree char *mapped = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
						  mapping->tid, mapping->start,
						  mapping->start + mapping->length);
	g_autofree char *named = g_strdup_printf("/proc/%u/root%s", mapping->tid, mapping->path);
	u64 written, now, age;

	/* This is the very file, even a deleted one, but only the privileged may open it. */
	if (!mapping->ns && read_id(snapshot, mapped, &mapping->id, &written))
		return;
	if (!read_id(snapshot, named, &mapping->id, &written) &&
	    !read_id(snapshot, mapping->path, &mapping->id, &written))
		return;

	/* If the name went to a new file after the mapping was made, no file may match. */
	age = mapping->ns ? monotonic_ns() - mapping->ns : 0;
	now = g_get_real_time() * 1000;
	if (now - written < age)
		mapping->id = build_id_from("", 1);
}

void snapshot_mapping(struct snapshot *snapshot, struct mapping *mapping)
{
	/* A 32-bit process has another vDSO than ours. */
	if (!strcmp(mapping->path, VDSO_PATH) && mapping->start > UINT32_MAX)
		mapping->id = snapshot->vdso;
	else if (!mapping->id.size && !mapping->data && names_a_file(mapping->path))
		identify(snapshot, mapping);
	put_mapping(snapshot, mapping);
}

static bool read_maps(struct snapshot *snapshot, u32 pid, u32 tid, u64 ns)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/maps", tid);
	g_autofree char *line = NULL;
	g_autoptr(FILE) maps = fopen(path, "re");
	size_t size = 0;

	if (!maps)
		return errno == ENOENT || errno == ESRCH;
	while (getline(&line, &size, maps) > 0) {
		struct mapping mapping = { .pid = pid, .tid = tid, .ns = ns };
		char access[5];
		int name = 0;
		u64 end;

		line[strcspn(line, "\n")] = '\0';
		if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %*s %n",
			   &mapping.start, &end, access, &mapping.offset, &name) != 4 ||
		    !name)
			continue;
		mapping.data = !strchr(access, 'x');
		if (mapping.data && !snapshot->with_data)
			continue;
		mapping.length = end - mapping.start;
		mapping.path = line[name] ? line + name : ANON_PATH;
		snapshot_mapping(snapshot, &mapping);
	}
	return true;
}

bool snapshot_process(struct snapshot *snapshot, u32 pid, const GArray *tids, u64 ns)
{
	unsigned int before = snapshot->out->len;
	bool readable = true;

	/* The first thread shows no mappings once it has exited, though others go on. */
	for (unsigned int i = 0; i < tids->len && snapshot->out->len == before; i++)
		readable = read_maps(snapshot, pid, g_array_index(tids, u32, i), ns);
	return readable;
}

static void put_kernel_text(const char *path, u64 start, u64 length, void *snapshot)
{
	put_mapping(snapshot, &(struct mapping){ .pid = PMUSAMP_NO_ID, .start = start,
						 .length = length, .path = path,
						 .id = build_id_of_kernel(path) });
}

void snapshot_kernel(struct snapshot *snapshot)
{
	kernel_text_foreach(put_kernel_text, snapshot);
}
