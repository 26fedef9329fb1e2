/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the files of containers and chroots within reach after their processes have exited. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_ROOTS_H
#define PMUSAMP_CAPTURE_MAPPINGS_ROOTS_H

#include "symbols/image.h"

struct roots;

/* @command, which may be NULL, is what the capture launched. */
struct roots *roots_new(char **command);
void roots_free(struct roots *roots);
DEFINE_OWNED(roots)

/* What keeps one image within reach. Any thread may call the functions below. */
struct kept_image;

/* Call it as soon as @map is known. It gives NULL if the image is no file and no JIT's code. */
struct kept_image *roots_keep(struct roots *roots, const struct pmusamp_map *map);

/* Undoes one roots_keep(), before roots_free(). @kept may be NULL. */
void roots_release(struct kept_image *kept);

/* Reads its symbols from wherever its build is, or from a perf map that was written after @since_ns. */
struct symtab *roots_read(const struct kept_image *kept, u64 since_ns);

#endif
