/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's text and symbols. There are none while addresses are hidden. */
#ifndef PMUSAMP_SYMBOLS_KALLSYMS_H
#define PMUSAMP_SYMBOLS_KALLSYMS_H

#include "symbols/symtab.h"

/*
 * Calls @fn for KERNEL_PATH and for each "[module]". A length is an upper bound:
 * an address belongs to the text that starts nearest below it.
 */
typedef void kernel_text_fn(const char *path, u64 start, u64 length, void *data);
void kernel_text_foreach(kernel_text_fn *fn, void *data);

/* Spares the time for what nobody will look up. */
struct kallsyms_filter {
	u64 (*next)(u64 from, void *data);	/* the first wanted address from there on, or UINT64_MAX */
	void *data;
	bool modules;
};

/*
 * A struct symtab for each of those paths. Offsets count from the start of the
 * text, so they hold for any boot of the same build. @filter may be NULL.
 */
GHashTable *kallsyms_read(const struct kallsyms_filter *filter);

/* Likewise from a copy. That does not say where modules start, so their offsets are addresses. */
GHashTable *kallsyms_read_copy(const char *path);

/* The address of _stext in a copy, or 0. */
u64 kallsyms_start(const char *path);

/* The name of the function that starts at @address, or NULL. */
char *kallsyms_function_at(u64 address);

#endif
