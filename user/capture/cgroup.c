// SPDX-License-Identifier: GPL-2.0
#include "capture/cgroup.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "util/text.h"

/* What stands before the path in /proc/PID/cgroup. */
#define PROC_PREFIX "0::"

/* The fields of a line of mountinfo. */
enum { MOUNT_ROOT = 3, MOUNT_POINT, MOUNT_REST };

void cgroup_free(struct cgroup *cgroup)
{
	close(cgroup->fd);
	g_free(cgroup->directory);
	g_free(cgroup->path);
	g_free(cgroup);
}

/* NULL, with errno set, unless @directory is one of a file system of the type @magic. */
static struct cgroup *open_directory(const char *directory, long magic)
{
	int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct cgroup *cgroup;
	struct statfs system;

	if (fd < 0)
		return NULL;
	if (fstatfs(fd, &system) || system.f_type != magic) {
		close(fd);
		errno = ENOENT;
		return NULL;
	}
	cgroup = g_new(struct cgroup, 1);
	*cgroup = (struct cgroup){ .directory = g_strdup(directory), .fd = fd };
	return cgroup;
}

/* The top cgroup of each mount of that @type, but for those that another mount hides. */
static GPtrArray *open_mounts(const char *type, long magic)
{
	GPtrArray *mounts = g_ptr_array_new_with_free_func((GDestroyNotify)cgroup_free);
	g_autofree char *mark = g_strdup_printf(" - %s ", type);
	g_autoptr(FILE) file = fopen("/proc/self/mountinfo", "re");
	g_autofree char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		g_auto(GStrv) fields = strstr(line, mark) ? g_strsplit(line, " ", MOUNT_REST + 1) : NULL;
		g_autofree char *directory = NULL;
		struct cgroup *top;

		if (!fields || g_strv_length(fields) <= MOUNT_REST)
			continue;
		directory = g_strcompress(fields[MOUNT_POINT]);
		top = open_directory(directory, magic);
		if (!top)
			continue;
		top->path = g_strcompress(fields[MOUNT_ROOT]);
		g_ptr_array_add(mounts, top);
	}
	return mounts;
}

struct cgroup *cgroup_open_root(GError **error)
{
	g_autoptr(GPtrArray) mounts = open_mounts("cgroup2", CGROUP2_SUPER_MAGIC);
	struct cgroup **tops = (struct cgroup **)mounts->pdata;
	unsigned int best = 0;

	if (!mounts->len) {
		fail(error, ERROR_FAILED,
		     "no cgroup2 file system is mounted, and cgroups of v1 cannot be measured; mount one, or use -p");
		return NULL;
	}
	for (unsigned int i = 1; i < mounts->len; i++)
		if (strlen(tops[i]->path) < strlen(tops[best]->path))
			best = i;
	return g_ptr_array_steal_index(mounts, best);
}

/* The rest of @path if it is @top or below it, or else NULL. */
static const char *below(const char *top, const char *path)
{
	size_t length = strcmp(top, "/") ? strlen(top) : 0;

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/') ? path + length : NULL;
}

static struct cgroup *open_below(const struct cgroup *top, const char *name, long magic)
{
	g_autofree char *directory = g_build_filename(top->directory, name, NULL);

	return open_directory(directory, magic);
}

/* NULL, with errno set, if @name is no path below the mount, none of /proc/PID/cgroup and no whole one. */
static struct cgroup *look_up(const struct cgroup *root, const char *name)
{
	struct cgroup *cgroup = open_below(root, name, CGROUP2_SUPER_MAGIC);

	if (cgroup || errno == EACCES)
		return cgroup;
	if (g_str_has_prefix(name, PROC_PREFIX "/"))
		return look_up(root, name + strlen(PROC_PREFIX));
	if (below(root->path, name))
		cgroup = open_below(root, below(root->path, name), CGROUP2_SUPER_MAGIC);
	return cgroup ?: open_directory(name, CGROUP2_SUPER_MAGIC);
}

static bool is_of_v1(const char *name)
{
	g_autoptr(GPtrArray) mounts = open_mounts("cgroup", CGROUP_SUPER_MAGIC);
	OWNED(cgroup) *found = open_directory(name, CGROUP_SUPER_MAGIC);

	for_each_pointer(const struct cgroup, top, mounts)
		found = found ?: open_below(top, name, CGROUP_SUPER_MAGIC);
	return found;
}

/* One that is under another mount keeps the name of its directory. */
static void find_path(struct cgroup *cgroup)
{
	g_autofree char *real = realpath(cgroup->directory, NULL);
	const char *rest = real ? below(cgroup->root->directory, real) : NULL;

	cgroup->path = rest ? g_build_filename(cgroup->root->path, rest, NULL) : g_strdup(cgroup->directory);
}

static struct cgroup *open_one(const struct cgroup *root, const char *name, GError **error)
{
	g_autofree char *bare = g_strstrip(g_strdup(name));
	g_autofree char *shown = text_terminal(bare);
	struct cgroup *cgroup;

	if (!*bare) {
		fail(error, ERROR_USAGE, "-G has an empty name; give one cgroup, which then holds for all events");
		return NULL;
	}
	cgroup = look_up(root, name) ?: look_up(root, bare);
	if (cgroup) {
		cgroup->root = root;
		find_path(cgroup);
	} else if (errno == EACCES) {
		fail_errno(error, "cannot open the cgroup '%s'", shown);
	} else if (is_of_v1(bare)) {
		fail(error, ERROR_FAILED, "'%s' is a cgroup of v1, and only those of v2 can be measured; name one below %s, or use -p",
		     shown, root->directory);
	} else {
		fail(error, ERROR_FAILED, "there is no cgroup '%s' below %s: /proc/PID/cgroup shows that of a process",
		     shown, root->directory);
	}
	return cgroup;
}

/* perf takes a cgroup for each event, so people repeat the name. But a name may hold commas too. */
struct cgroup *cgroup_open(const struct cgroup *root, const char *typed, GError **error)
{
	g_auto(GStrv) names = g_strsplit(typed, ",", -1);
	bool is_list = strchr(typed, ',');
	OWNED(cgroup) *first = open_one(root, typed, is_list ? NULL : error);

	if (first || !is_list)
		return g_steal_pointer(&first);
	first = open_one(root, names[0], error);
	for (char **name = names + 1; first && *name; name++) {
		OWNED(cgroup) *other = open_one(root, *name, error);

		if (!other)
			return NULL;
		if (strcmp(other->path, first->path)) {
			fail(error, ERROR_USAGE,
			     "-G takes one cgroup for all events; to compare several, record with -a, and then use 'report --sort cgroup'");
			return NULL;
		}
	}
	return g_steal_pointer(&first);
}

bool cgroup_is_removed(const struct cgroup *cgroup)
{
	return faccessat(cgroup->fd, "cgroup.procs", F_OK, 0) && errno == ENOENT;
}

/* Adds the cgroups just below @name to @waiting. Names are relative to @top. */
static void visit(const struct cgroup *top, const char *name, GQueue *waiting, cgroup_fn *fn, void *data)
{
	g_autofree char *directory = g_build_filename(top->directory, name, NULL);
	g_autofree char *path = g_build_filename(top->path, name, NULL);
	DIR *entries = opendir(directory);
	struct stat ours, tops;

	if (!entries)
		return;
	if (!fstat(dirfd(entries), &ours) && !fstat(top->fd, &tops) && ours.st_dev == tops.st_dev) {
		fn(ours.st_ino, path, data);
		for (const struct dirent *entry; (entry = readdir(entries));)
			if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") && strcmp(entry->d_name, ".."))
				g_queue_push_tail(waiting, g_build_filename(name, entry->d_name, NULL));
	}
	closedir(entries);
}

void cgroup_walk(const struct cgroup *top, cgroup_fn *fn, void *data)
{
	GQueue waiting = G_QUEUE_INIT;

	for (char *name = g_strdup(""); name; name = g_queue_pop_head(&waiting)) {
		visit(top, name, &waiting, fn, data);
		g_free(name);
	}
}
