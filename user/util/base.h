/* SPDX-License-Identifier: GPL-2.0 */
/* What every part of the tool uses: integer types, limits and errors. */
#ifndef PMUSAMP_UTIL_BASE_H
#define PMUSAMP_UTIL_BASE_H

#include <glib.h>
#include <inttypes.h>
#include <linux/pmusamp.h>
#include <stdbool.h>
#include <stdio.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define MAX_EVENTS	64
#define MAX_CORE_TYPES	PMUSAMP_MAX_LAYOUTS
#define MAX_CPUS	8192
#define NSEC_PER_MSEC	UINT64_C(1000000)
#define NSEC_PER_SEC	UINT64_C(1000000000)

#define BIT(n)		(UINT64_C(1) << (n))

#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

/* Loops over a GArray of @type, with @each pointing at the element. */
#define for_each_element(type, each, array) \
	for (type *each = (type *)(array)->data; each && each < (type *)(array)->data + (array)->len; each++)

/* Likewise a GPtrArray of pointers to @type, none of them NULL. */
#define for_each_pointer(type, each, array)						\
	for (type *each, **each##_at = (type **)(array)->pdata;				\
	     each##_at && each##_at < (type **)(array)->pdata + (array)->len && (each = *each##_at); each##_at++)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* "OWNED(x) *p" declares a struct x that x_free() releases at the end of the scope. */
#define OWNED(type) __attribute__((cleanup(type##_cleanup))) struct type
#define DEFINE_OWNED(type)					\
	static inline void type##_cleanup(struct type **p)	\
	{							\
		if (*p)						\
			type##_free(*p);			\
	}

/* A message names the cause and the cure, in lower case and with no full stop. */
#define PMUSAMP_ERROR g_quark_from_static_string("pmusamp")

enum error_code {
	ERROR_FAILED,		/* exit status 1 */
	ERROR_USAGE,		/* a wrong call: exit status 2 */
	ERROR_UNAVAILABLE,	/* this source cannot serve, but another might */
	ERROR_NEEDS_PERF,	/* likewise the module; choose_source() alone advises --source perf */
	ERROR_CLOSED,		/* the reader of our output has left: end quietly */
	ERROR_NO_ROOM,		/* more events than counters; the command has not run */
	ERROR_TOO_LARGE,	/* the rings are past the module's limit */
};

/* Both set @error and return false. fail_errno() appends errno's text. */
bool fail(GError **error, enum error_code code, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

u64 monotonic_ns(void);

/* By how much @a is more than @b, or 0. */
static inline u64 excess(u64 a, u64 b)
{
	return a > b ? a - b : 0;
}

/* For qsort() and g_array_sort(). */
int compare_u64(const void *a, const void *b);

/* Reads a one-line file of /proc or /sys, stripped. NULL if it cannot be read. */
char *read_setting(const char *path);

/* Likewise a number, or 0. */
u64 read_setting_number(const char *path);

/* The keys in order, so that a loop over them may change the tree. */
GPtrArray *tree_keys(GTree *tree);

#endif
