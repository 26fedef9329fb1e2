// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/cgroup-paths.h"

#include <sys/stat.h>

#include "capture/perf/probe.h"
#include "trace/record.h"

#define FIRST_CGROUP_NAMESPACE	0xeffffffbU	/* its inode: PROC_CGROUP_INIT_INO */
/* Without perf's records, searching takes one part in this many of the time at most. */
#define SEARCH_PARTS		100
/* perf cuts a longer path short. */
#define LONGEST_PATH		(PATH_MAX - 2 * sizeof(u64))

struct cgroup_paths {
	const struct cgroup *root;
	GByteArray *out;
	bool has_records;
	GHashTable *found;	/* the ids of the search that is going on */
	GHashTable *found_before;
	u64 next_search_ns;
};

/* perf's paths start at the machine's root, and those of /proc at our namespace's. */
static bool in_first_namespace(void)
{
	struct stat namespace;

	return stat("/proc/self/ns/cgroup", &namespace) || namespace.st_ino == FIRST_CGROUP_NAMESPACE;
}

struct cgroup_paths *cgroup_paths_new(const struct cgroup *root, GByteArray *out)
{
	struct cgroup_paths *paths = g_new(struct cgroup_paths, 1);

	*paths = (struct cgroup_paths){
		.root = root,
		.out = out,
		.has_records = in_first_namespace() && probe_cgroups(root),
		.found_before = g_hash_table_new(NULL, NULL),
	};
	return paths;
}

void cgroup_paths_free(struct cgroup_paths *paths)
{
	g_hash_table_unref(paths->found_before);
	g_free(paths);
}

bool cgroup_paths_want_records(const struct cgroup_paths *paths)
{
	return paths->has_records;
}

static void put_path(struct cgroup_paths *paths, u64 id, const char *path)
{
	if (strlen(path) <= LONGEST_PATH)
		record_put_cgroup_path(paths->out, id, path);
}

void cgroup_paths_add(struct cgroup_paths *paths, const struct cgroup_record *record)
{
	/* That is how perf marks a word of its own, such as when it had no memory for the path. */
	if (!g_str_has_prefix(record->path, "//"))
		put_path(paths, record->id, record->path);
}

static void on_found(u64 id, const char *path, void *data)
{
	struct cgroup_paths *paths = data;

	g_hash_table_add(paths->found, GSIZE_TO_POINTER(id));
	if (!g_hash_table_contains(paths->found_before, GSIZE_TO_POINTER(id)))
		put_path(paths, id, path);
}

void cgroup_paths_update(struct cgroup_paths *paths, bool missed)
{
	u64 began = monotonic_ns();

	if (!missed && (paths->has_records || began < paths->next_search_ns))
		return;
	paths->found = g_hash_table_new(NULL, NULL);
	cgroup_walk(paths->root, on_found, paths);
	g_hash_table_unref(paths->found_before);
	paths->found_before = g_steal_pointer(&paths->found);
	paths->next_search_ns = began + (monotonic_ns() - began) * SEARCH_PARTS;
}
