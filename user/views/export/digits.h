/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Integers as text, several times faster than printf(), which would take most of
 * an export's time. Each returns the end of the text, and may scribble on the
 * rest of the DIGITS_ROOM bytes at @out.
 */
#ifndef PMUSAMP_VIEWS_EXPORT_DIGITS_H
#define PMUSAMP_VIEWS_EXPORT_DIGITS_H

#include "util/base.h"

#define DIGITS_ROOM	24
#define THOUSAND	1000U
#define MILLION		(THOUSAND * THOUSAND)

/*
 * For each number under a thousand, its three digits and then how many of them are leading
 * zeros. The last may be read past. A table for four digits would not stay in the cache.
 */
extern char digit_groups[4 * (THOUSAND + 1)];

/* Fills the table, once. */
void digits_init(void);

static inline char *put_group(char *out, size_t value)
{
	memcpy(out, digit_groups + 4 * value, 4);
	return out + 3;
}

static inline char *put_first_group(char *out, size_t value)
{
	const char *group = digit_groups + 4 * value;
	size_t zeros = (u8)group[3];

	memcpy(out, group + zeros, 4);
	return out + 3 - zeros;
}

static inline char *put_short_decimal(char *out, u32 value)
{
	if (value < THOUSAND)
		return put_first_group(out, value);
	return put_group(put_first_group(out, value / THOUSAND), value % THOUSAND);
}

/* For a million and more. */
char *put_long_decimal(char *out, u64 value);

static inline __attribute__((always_inline)) char *put_decimal(char *out, u64 value)
{
	return value < MILLION ? put_short_decimal(out, value) : put_long_decimal(out, value);
}

static inline char *put_hex(char *out, u64 value)
{
	typedef u8 u8x8 __attribute__((vector_size(8)));
	typedef u16 u16x8 __attribute__((vector_size(16)));
	typedef signed char s8x16 __attribute__((vector_size(16)));
	size_t skipped = __builtin_clzll(value | 1) / 4;
	u16x8 bytes = __builtin_convertvector((u8x8)GUINT64_TO_BE(value << 4 * skipped), u16x8);
	/* Each byte becomes two, with its high nibble first. */
	s8x16 text = (s8x16)(G_BYTE_ORDER == G_LITTLE_ENDIAN ? bytes >> 4 | bytes << 8 : bytes << 4 | bytes) & 0xf;

	text += '0' + ((text > 9) & ('a' - '0' - 10));
	memcpy(mempcpy(out, "0x", 2), &text, sizeof(text));
	return out + 2 + sizeof(text) - skipped;
}

#endif
