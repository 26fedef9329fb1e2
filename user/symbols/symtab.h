/* SPDX-License-Identifier: GPL-2.0 */
/* The functions of one file, by their offsets in it. */
#ifndef PMUSAMP_SYMBOLS_SYMTAB_H
#define PMUSAMP_SYMBOLS_SYMTAB_H

#include "util/base.h"

struct symtab;

struct symtab *symtab_new(void);
void symtab_free(struct symtab *symtab);

/* Of an ELF file, or of the debug file that its build id names. Closes @fd. */
struct symtab *symtab_from_elf(int fd, const char *path);

/* A function ends at @end or where the next starts. A NULL @name only ends the last. */
void symtab_add(struct symtab *symtab, u64 start, u64 end, const char *name, bool global);

/* The name as the linker has it, or NULL. Nothing may be added from here on. */
const char *symtab_find(struct symtab *symtab, u64 offset);

#endif
