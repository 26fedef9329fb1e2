// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/proc.h"

/* The capture needs descriptors too. */
#define MOST_HELD 256

struct roots {
	GHashTable *by_inode;	/* a path to each root but ours */
	GPtrArray *paths;	/* those, after the directories that the command names */
	GArray *held;		/* descriptors */
};

struct roots *roots_new(char **command)
{
	struct roots *roots = g_new(struct roots, 1);

	roots->by_inode = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	roots->paths = g_ptr_array_new_with_free_func(g_free);
	roots->held = ids_new();
	/* A short "chroot DIR ..." is over before we hear of it. A build id tells if the guess is right. */
	for (char **word = command; word && *word; word++) {
		const char *value = **word == '-' && strchr(*word, '=') ? strchr(*word, '=') + 1 : *word;

		if (g_file_test(value, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(roots->paths, g_strdup(value));
	}
	return roots;
}

void roots_free(struct roots *roots)
{
	for_each_id(fd, roots->held)
		close(fd);
	g_array_unref(roots->held);
	g_ptr_array_unref(roots->paths);
	g_hash_table_destroy(roots->by_inode);
	g_free(roots);
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static char *hold(struct roots *roots, const char *path)
{
	int fd = roots->held->len < MOST_HELD ? open(path, O_PATH | O_CLOEXEC) : -1;

	if (fd < 0)
		return NULL;
	g_array_append_val(roots->held, fd);
	return g_strdup_printf("/proc/self/fd/%d", fd);
}

/* A lasting path to the directory @root of /proc, or NULL if it is ours or has gone. */
static const char *keep_root(struct roots *roots, const char *root, bool our_mounts)
{
	g_autofree char *key = NULL;
	struct stat file;
	char *path;

	if (stat(root, &file) || same_file(root, "/"))
		return NULL;
	key = g_strdup_printf("%jx %jx", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
	path = g_hash_table_lookup(roots->by_inode, key);
	if (path)
		return path;
	/* A descriptor would make the umount of a chroot fail. A namespace's mounts go regardless. */
	path = our_mounts ? g_file_read_link(root, NULL) : hold(roots, root);
	if (path) {
		g_ptr_array_add(roots->paths, path);
		g_hash_table_insert(roots->by_inode, g_steal_pointer(&key), path);
	}
	return path;
}

/* The last number of NSpid. */
static u32 innermost_pid(u32 pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/status", pid);
	g_autofree char *status = read_setting(path);
	char *line = status ? strstr(status, "\nNSpid:\t") : NULL;

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return g_ascii_strtoull(strrchr(line, '\t'), NULL, 10);
}

char *roots_keep(struct roots *roots, const struct image *image, const struct pmusamp_map *map)
{
	g_autofree char *root = g_strdup_printf("/proc/%u/root", map->pid);
	g_autofree char *mounts = g_strdup_printf("/proc/%u/ns/mnt", map->pid);
	g_autofree char *named = g_strconcat(root, image->path, NULL);
	bool our_mounts = same_file(mounts, "/proc/self/ns/mnt");
	const char *lasting = keep_root(roots, root, our_mounts);

	if (image_is_jit(image))
		return perf_map_path(lasting ?: "", innermost_pid(map->pid));
	/* It may be on a volume, which its root no longer leads to once the container has gone. */
	if (!our_mounts && !same_file(named, image->path))
		return hold(roots, named);
	/* A file that was deleted before the capture is there for as long as its process. */
	return map->ns ? NULL : g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid,
						(u64)map->start, (u64)(map->start + map->length));
}

struct symtab *roots_read(const struct roots *roots, const struct image *image, const char *kept)
{
	struct symtab *symtab = image_read_under(image, "");

	if (!image->id.size)
		return symtab;
	for (unsigned int i = 0; !symtab && i < roots->paths->len; i++)
		symtab = image_read_under(image, roots->paths->pdata[i]);
	return symtab || !kept ? symtab : image_read(image, regular_open(kept), "");
}
