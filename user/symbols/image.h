/* SPDX-License-Identifier: GPL-2.0 */
/* An image is what a mapping holds: one build of a file, of the kernel or of a module, or a JIT's code. */
#ifndef PMUSAMP_SYMBOLS_IMAGE_H
#define PMUSAMP_SYMBOLS_IMAGE_H

#include "symbols/build-id.h"
#include "symbols/symtab.h"

struct image {
	char *path;
	struct build_id id;
	u32 pid;		/* PMUSAMP_NO_ID for the kernel's, 0 for a file, else whose memory it is */
};

static inline bool image_is_kernel(const struct image *image)
{
	return image->pid == PMUSAMP_NO_ID;
}

static inline bool image_is_jit(const struct image *image)
{
	return image->pid && !image_is_kernel(image);
}

/* The caller frees the path. *@offset is that of the mapping's start; a JIT's offsets are addresses. */
struct image image_of_map(const struct pmusamp_map *map, u64 *offset);

/* For tables of structs that start with a struct image. */
unsigned int image_hash(const void *image);
int image_equal(const void *left, const void *right);

/* NULL unless @fd, which is taken and may be -1, is that build. Debug files are also sought under @root. */
struct symtab *image_read(const struct image *image, int fd, const char *root);

/* Of the file at the image's path under @root, which is "" for our own. */
struct symtab *image_read_under(const struct image *image, const char *root);

/* Where a JIT compiler lists its functions, given the pid that it knows itself by. */
char *perf_map_path(const char *root, u32 pid);

/* NULL if there is none, or if it was last written before @since_ns, on CLOCK_REALTIME. */
struct symtab *perf_map_read(const char *path, u64 since_ns);

#endif
