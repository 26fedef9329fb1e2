/* SPDX-License-Identifier: GPL-2.0 */
/* Names the place where a row ended: its program or library, and its function. */
#ifndef PMUSAMP_SYMBOLS_SYMBOLS_H
#define PMUSAMP_SYMBOLS_SYMBOLS_H

#include "rows/rows.h"

#define SYMBOL_UNKNOWN "[unknown]"
#define DSO_NONE "[none]"

/*
 * The strings are other people's bytes, and never NULL. Where a name is not
 * known it is the address in the file, as "0x1f40", or else SYMBOL_UNKNOWN. A row with no ip is in the dso "[none]", under the
 * reason that ended it, such as "[switch]", unless it is a sample of the kernel
 * or of a guest. Equal strings are one pointer.
 */
struct symbol {
	const char *dso;	/* "libc.so.6", "[kernel]", "[ext4]", "[vdso]" */
	const char *name;	/* demangled */
	bool known;		/* @name is a function's */
	const struct symbol *whole;	/* if @name is an address: all of the file's code that has no name */
};

/* Whether @name stands for a function that has none. */
static inline bool symbol_is_nameless(const char *name)
{
	return !strcmp(name, SYMBOL_UNKNOWN) || g_str_has_prefix(name, "0x");
}

/* The kernel has the upper half of the addresses, in every process alike. */
static inline bool address_in_kernel(u64 address)
{
	return (s64)address < 0;
}

/* These hold for all symbols from then on, and keep their argument. */
bool symbols_use_symfs(const char *root, GError **error);
bool symbols_use_kallsyms(const char *path, GError **error);

struct symbols;

/* Takes over the sideband of @rows, so call it before the first rows_next(). */
struct symbols *symbols_new(struct rows *rows);
void symbols_free(struct symbols *symbols);
DEFINE_OWNED(symbols)

/* @fn hears of each record of the sideband as it takes effect: at the first question about a row that is no older. */
void symbols_on_sideband(struct symbols *symbols, sideband_fn *fn, void *data);

/* Has the records up to @ns take effect without a question. */
void symbols_catch_up(struct symbols *symbols, u64 ns);

/*
 * Ask in the order of the rows; any may be left out. The answer is never NULL,
 * and lasts as long as @symbols. One function always gives the same pointer, so
 * it can be a key. Of the files that are missing or have changed, the first few get
 * a notice each, among those of the feed.
 */
const struct symbol *symbols_of_row(struct symbols *symbols, const struct row *row);

/* Where @row's ip is in its file, whatever address that was loaded at; failing that, the ip. */
u64 symbols_offset_of_row(struct symbols *symbols, const struct row *row);

/* @row's ip as the linker of its file had it. False if it is in no file that could be read. */
bool symbols_file_address(struct symbols *symbols, const struct row *row, u64 *address);

/*
 * What is at @row's data address: a variable, a mapped file, "[heap]", "[stack]", "[anon]",
 * "[kernel]" or SYMBOL_UNKNOWN; NULL if it has none. Ask as for symbols_of_row().
 */
const char *symbols_of_data(struct symbols *symbols, const struct row *row);

/* A name for what is no function, with strings that compare as those of the others do. */
struct symbol symbols_placeholder(struct symbols *symbols, const char *dso, const char *name);

/* The function that holds the call of @row->callers[@index]. */
const struct symbol *symbols_of_caller(struct symbols *symbols, const struct row *row,
				       unsigned int index);

/*
 * How many of @row's callers can be believed. Code that keeps no frame pointer
 * leads the walk into its data, so the first address that is no code ends them.
 */
unsigned int symbols_count_callers(struct symbols *symbols, const struct row *row);

#endif
