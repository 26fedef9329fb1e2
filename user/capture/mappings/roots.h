/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the files of containers and chroots within reach after their processes have exited. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_ROOTS_H
#define PMUSAMP_CAPTURE_MAPPINGS_ROOTS_H

#include "symbols/image.h"

struct roots;

/* @command, which may be NULL, is what the capture launched. */
struct roots *roots_new(char **command);
void roots_free(struct roots *roots);

/* Call it as soon as @map is known. Gives a lasting path of the file or the perf map, or NULL if it needs none. */
char *roots_keep(struct roots *roots, const struct image *image, const struct pmusamp_map *map);

/* Reads a file's symbols from wherever its build is. @kept is what roots_keep() gave. */
struct symtab *roots_read(const struct roots *roots, const struct image *image, const char *kept);

#endif
