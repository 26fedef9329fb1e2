/* SPDX-License-Identifier: GPL-2.0 */
/* The names that a trace stores. Documentation/internals/formats.md specifies their records. */
#ifndef PMUSAMP_SYMBOLS_NAMES_H
#define PMUSAMP_SYMBOLS_NAMES_H

#include "symbols/image.h"

/* Appends @image and the marked functions of @symtab, which is NULL if the image was not found. */
void names_put(GByteArray *out, const struct image *image, const struct symtab *symtab);

struct stored_image {
	struct image image;
	struct symtab *symtab;	/* NULL if the capture did not find it */
};

/* A set of struct stored_image. Records that make no sense are skipped. @records may be NULL. */
GHashTable *names_read(const GByteArray *records);

struct names_size {
	u64 functions;
	u64 images;		/* that were found */
	u64 missing;		/* and that were not */
};

struct names_size names_measure(const GByteArray *records);

#endif
