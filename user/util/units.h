/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers as people type them and as they like to read them, in any locale. */
#ifndef PMUSAMP_UTIL_UNITS_H
#define PMUSAMP_UTIL_UNITS_H

#include "util/base.h"

/* The parsers take 0, and fail with an ERROR_USAGE that quotes @text. */

/* "10us", "1.5 s", "2min". A bare number is milliseconds. */
bool parse_duration(const char *text, u64 *ns, GError **error);
/* "10000", "10k", "2.5M", "1e6", "10_000", "0x2710". */
bool parse_count(const char *text, u64 *count, GError **error);
/* "64k", "4MiB": powers of two. A bare number is that many times @unit bytes. */
bool parse_size(const char *text, u64 unit, u64 *bytes, GError **error);

/* Both add to an array of u32, and leave it sorted and without repeats. */
bool parse_ids(const char *text, u32 least, GArray *ids, GError **error);	/* "12,345" */
bool parse_cpus(const char *text, GArray *cpus, GError **error);	/* "0-3,8" */

/* Returned by value, so that format_count(n).text can be an argument of printf(). */
struct formatted {
	char text[32];
};

struct formatted format_count(u64 count);	/* "1,234,567" */
struct formatted format_rounded(double count);	/* "1.23M" */
struct formatted format_duration(u64 ns);	/* "1.5 ms" */
struct formatted format_size(u64 bytes);	/* "1.5 MiB" */

/* "0-3,8", from a sorted array of u32. The caller frees it. */
char *format_cpus(const GArray *cpus);

#endif
