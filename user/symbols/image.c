// SPDX-License-Identifier: GPL-2.0
#include "symbols/image.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define DELETED " (deleted)"

static bool is_memory(const char *path)
{
	static const char *const starts[] = { ANON_PATH, "[anon", "[heap]", "/dev/zero (deleted)", "/anon_hugepage" };

	for (size_t i = 0; i < G_N_ELEMENTS(starts); i++)
		if (g_str_has_prefix(path, starts[i]))
			return true;
	return false;
}

struct image image_of_map(const struct pmusamp_map *map, u64 *offset)
{
	struct image image = {
		.path = g_strndup(map->path, map->header.size - sizeof(*map)),
		.id = build_id_from(map->build_id, map->build_id_size),
	};

	/* A memfd may hold a whole program, and then it has a real build id. */
	if (map->pid == PMUSAMP_NO_ID || is_memory(image.path) ||
	    (g_str_has_prefix(image.path, "/memfd:") && image.id.size < sizeof(image.id.bytes)))
		image.pid = map->pid;
	*offset = image_is_jit(&image) ? map->start : map->offset;
	/* The same build may have been put back, and the id will tell. */
	if (image.id.size && g_str_has_suffix(image.path, DELETED))
		image.path[strlen(image.path) - strlen(DELETED)] = '\0';
	return image;
}

unsigned int image_hash(const void *key)
{
	const struct image *image = key;

	return g_str_hash(image->path) + image->pid;
}

int image_equal(const void *left, const void *right)
{
	const struct image *a = left, *b = right;

	return a->pid == b->pid && build_id_equal(&a->id, &b->id) && !strcmp(a->path, b->path);
}

struct symtab *image_read(const struct image *image, int fd, const char *root)
{
	struct build_id id;

	if (fd < 0)
		return NULL;
	id = build_id_of_file(fd);
	if (!image->id.size || build_id_equal(&id, &image->id))
		return symtab_from_elf(fd, image->path, root);
	close(fd);
	return NULL;
}

struct symtab *image_read_under(const struct image *image, const char *root)
{
	g_autofree char *path = g_strconcat(root, image->path, NULL);

	return image_read(image, regular_open(path), root);
}

char *perf_map_path(const char *root, u32 pid)
{
	return g_strdup_printf("%s/tmp/perf-%u.map", root, pid);
}

/* Anyone may put a link in /tmp, and root may be the reader. */
static FILE *open_perf_map(const char *path, u64 since_ns)
{
	struct stat file;
	int fd;

	if (lstat(path, &file) || !S_ISREG(file.st_mode) || (u64)file.st_mtime + 1 < since_ns / NSEC_PER_SEC)
		return NULL;
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
	return fd < 0 ? NULL : fdopen(fd, "r");
}

/* A line is "START SIZE NAME", in hexadecimal. */
struct symtab *perf_map_read(const char *path, u64 since_ns)
{
	g_autoptr(FILE) file = open_perf_map(path, since_ns);
	struct symtab *symtab = file ? symtab_new() : NULL;
	g_autofree char *line = NULL;
	size_t room = 0;

	while (file && getline(&line, &room, file) > 0) {
		char *rest;
		u64 start = g_ascii_strtoull(line, &rest, 16);
		u64 size = g_ascii_strtoull(rest, &rest, 16);

		if (size && g_ascii_isspace(*rest) && *g_strstrip(rest))
			symtab_replace(symtab, start, start + size, rest);
	}
	return symtab;
}
