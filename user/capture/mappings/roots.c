// SPDX-License-Identifier: GPL-2.0
#include "capture/mappings/roots.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* The capture needs descriptors too. */
#define MOST_HELD 256

/* A path that leads to a file after its process has gone. */
struct lasting {
	char *path;		/* or NULL */
	int fd;			/* that it goes through, or -1 */
};

struct root {
	struct lasting directory;
	dev_t device;
	ino_t inode;
	unsigned int users;
};

struct kept_image {
	struct image image;
	struct roots *roots;
	struct root *root;	/* of the process that mapped it first; NULL if that is ours */
	struct lasting file;	/* or the perf map */
	unsigned int users;
};

struct roots {
	GMutex lock;
	GPtrArray *guesses;	/* the directories that the command names */
	GPtrArray *all;		/* of struct root: each but ours */
	GHashTable *images;	/* a set of struct kept_image */
	unsigned int nr_held;	/* descriptors */
};

struct roots *roots_new(char **command)
{
	struct roots *roots = g_new0(struct roots, 1);

	g_mutex_init(&roots->lock);
	roots->guesses = g_ptr_array_new_with_free_func(g_free);
	roots->all = g_ptr_array_new_with_free_func(g_free);
	roots->images = g_hash_table_new(image_hash, image_equal);
	/* A short "chroot DIR ..." is over before we hear of it. A build id tells if the guess is right. */
	for (char **word = command; word && *word; word++) {
		const char *value = **word == '-' && strchr(*word, '=') ? strchr(*word, '=') + 1 : *word;

		if (g_file_test(value, G_FILE_TEST_IS_DIR))
			g_ptr_array_add(roots->guesses, g_strdup(value));
	}
	return roots;
}

void roots_free(struct roots *roots)
{
	g_hash_table_destroy(roots->images);
	g_ptr_array_unref(roots->all);
	g_ptr_array_unref(roots->guesses);
	g_mutex_clear(&roots->lock);
	g_free(roots);
}

static bool same_file(const char *a, const char *b)
{
	struct stat first, second;

	return !stat(a, &first) && !stat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

static struct lasting hold(struct roots *roots, const char *path)
{
	int fd = roots->nr_held < MOST_HELD ? open(path, O_PATH | O_CLOEXEC) : -1;

	roots->nr_held += fd >= 0;
	return (struct lasting){ fd < 0 ? NULL : g_strdup_printf("/proc/self/fd/%d", fd), fd };
}

static void let_go(struct roots *roots, const struct lasting *lasting)
{
	if (lasting->fd >= 0) {
		close(lasting->fd);
		roots->nr_held--;
	}
	g_free(lasting->path);
}

/* For the directory @path of /proc. NULL if it is our root, or has gone. */
static struct root *keep_root(struct roots *roots, const char *path, bool our_mounts)
{
	struct lasting directory;
	struct stat file;
	struct root *root;

	if (stat(path, &file) || same_file(path, "/"))
		return NULL;
	for_each_pointer(struct root, known, roots->all) {
		if (known->device == file.st_dev && known->inode == file.st_ino) {
			known->users++;
			return known;
		}
	}
	/* A descriptor would make the umount of a chroot fail. A namespace's mounts go regardless. */
	directory = our_mounts ? (struct lasting){ g_file_read_link(path, NULL), -1 } : hold(roots, path);
	if (!directory.path)
		return NULL;
	root = g_new(struct root, 1);
	*root = (struct root){ directory, file.st_dev, file.st_ino, 1 };
	g_ptr_array_add(roots->all, root);
	return root;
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

static void locate(struct kept_image *kept, const struct pmusamp_map *map)
{
	const struct image *image = &kept->image;
	g_autofree char *root = g_strdup_printf("/proc/%u/root", map->pid);
	g_autofree char *mounts = g_strdup_printf("/proc/%u/ns/mnt", map->pid);
	g_autofree char *named = g_strconcat(root, image->path, NULL);
	bool our_mounts = same_file(mounts, "/proc/self/ns/mnt");

	kept->root = keep_root(kept->roots, root, our_mounts);
	if (image_is_jit(image))
		kept->file.path = perf_map_path(kept->root ? kept->root->directory.path : "", innermost_pid(map->pid));
	/* It may be on a volume, which its root no longer leads to once the container has gone. */
	else if (!our_mounts && !same_file(named, image->path))
		kept->file = hold(kept->roots, named);
	/* A file that was deleted before the capture is there for as long as its process. */
	else if (!map->ns)
		kept->file.path = g_strdup_printf("/proc/%u/map_files/%" PRIx64 "-%" PRIx64, map->pid,
						  (u64)map->start, (u64)(map->start + map->length));
}

struct kept_image *roots_keep(struct roots *roots, const struct pmusamp_map *map)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roots->lock);
	struct image image = image_of_map(map, &(u64){ 0 });
	struct kept_image *kept = g_hash_table_lookup(roots->images, &image);

	if (!kept && !image_is_kernel(&image) && (image_is_jit(&image) || names_a_file(image.path))) {
		kept = g_new(struct kept_image, 1);
		*kept = (struct kept_image){ image, roots, .file.fd = -1 };
		locate(kept, map);
		g_hash_table_add(roots->images, kept);
	} else {
		g_free(image.path);
	}
	if (kept)
		kept->users++;
	return kept;
}

void roots_release(struct kept_image *kept)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = kept ? g_mutex_locker_new(&kept->roots->lock) : NULL;
	struct roots *roots;

	if (!kept || --kept->users)
		return;
	roots = kept->roots;
	if (kept->root && !--kept->root->users) {
		let_go(roots, &kept->root->directory);
		g_ptr_array_remove(roots->all, kept->root);
	}
	let_go(roots, &kept->file);
	g_hash_table_remove(roots->images, kept);
	g_free(kept->image.path);
	g_free(kept);
}

/* A copy, as reading takes long. A root may go meanwhile, and then the build id does not match. */
static GPtrArray *list_roots(struct roots *roots)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&roots->lock);
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for_each_pointer(const char, guess, roots->guesses)
		g_ptr_array_add(paths, g_strdup(guess));
	for_each_pointer(const struct root, root, roots->all)
		g_ptr_array_add(paths, g_strdup(root->directory.path));
	return paths;
}

struct symtab *roots_read(const struct kept_image *kept, u64 since_ns)
{
	const struct image *image = &kept->image;
	g_autoptr(GPtrArray) paths = NULL;
	struct symtab *symtab;

	if (image_is_jit(image))
		return perf_map_read(kept->file.path, since_ns);
	symtab = image_read_under(image, "");
	if (symtab || !image->id.size)
		return symtab;
	paths = list_roots(kept->roots);
	for (unsigned int i = 0; !symtab && i < paths->len; i++)
		symtab = image_read_under(image, paths->pdata[i]);
	return symtab || !kept->file.path ? symtab : image_read(image, regular_open(kept->file.path), "");
}
