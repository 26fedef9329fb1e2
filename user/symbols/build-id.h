/* SPDX-License-Identifier: GPL-2.0 */
/* Build ids, which tell whether a file is still the one that was measured. */
#ifndef PMUSAMP_SYMBOLS_BUILD_ID_H
#define PMUSAMP_SYMBOLS_BUILD_ID_H

#include "util/base.h"

/* The names of mappings that are no files. A module's is its own name in brackets. */
#define KERNEL_PATH	"[kernel]"
#define VDSO_PATH	"[vdso]"
#define ANON_PATH	"//anon"

static inline bool names_a_file(const char *path)
{
	return path[0] == '/' && path[1] != '/';
}

struct build_id {
	u8 size;		/* 0 if there is none */
	u8 bytes[20];		/* zero past @size */
};

struct build_id build_id_from(const void *bytes, size_t size);

/* For a file that has none, its size and the time of its last write stand in. */
struct build_id build_id_of_file(int fd);

/* Whether @id is such a size and time. */
bool build_id_is_stand_in(const struct build_id *id);

/* Of the running kernel, given KERNEL_PATH, or of a loaded module. */
struct build_id build_id_of_kernel(const char *path);

static inline bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return !memcmp(a, b, sizeof(*a));
}

/* Opens @path to read, unless it is a device or a FIFO, which an open could disturb. */
int regular_open(const char *path);

/* A file that holds the running kernel's vDSO, or -1. */
int vdso_open(void);

#endif
