/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one file, by their offsets in it. */
#ifndef PMUSAMP_SYMBOLS_SYMTAB_H
#define PMUSAMP_SYMBOLS_SYMTAB_H

#include "util/base.h"

struct symtab;

struct symtab *symtab_new(void);
void symtab_free(struct symtab *symtab);

/*
 * Of an ELF file or of its debug file, which is also sought under @root. Closes @fd.
 * The variables behind its code have the offsets that they would if the code went on.
 */
struct symtab *symtab_from_elf(int fd, const char *path, const char *root);

/* A function ends at @end or where the next starts. A NULL @name only ends the last. */
void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, bool global);

/* Takes @name as it is. It hides what was added before at the same @start. */
void symtab_replace(struct symtab *symtab, u64 start, u64 end, const char *name);

/* The name as the linker has it, or NULL. Nothing may be added from here on. */
const char *symtab_find(struct symtab *symtab, u64 offset);

/* Marks the functions that symtab_find() gives for the offsets from @first to @last. */
void symtab_mark(struct symtab *symtab, u64 first, u64 last);

typedef void function_fn(u64 start, u32 size, const char *name, void *data);
void symtab_foreach_marked(const struct symtab *symtab, function_fn *fn, void *data);

/* A part of an ELF file that holds code. */
struct segment {
	u64 offset;
	u64 size;
	u64 address;		/* the linker's, which is what addr2line and objdump take */
};

/* An array of those, which may be added to. */
GArray *symtab_segments(const struct symtab *symtab);

/* False if no segment holds @offset. */
bool symtab_address(const struct symtab *symtab, u64 offset, u64 *address);

#endif
