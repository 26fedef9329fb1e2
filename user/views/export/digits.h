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
#define FOUR_DIGITS	10000
#define EIGHT_DIGITS	UINT64_C(100000000)

struct digits {
	char text[4 * FOUR_DIGITS + 4];	/* four for each number, and room to read past the last */
	u8 zeros[FOUR_DIGITS];		/* how many of those are leading zeros */
};

extern struct digits digits;

/* Fills the table, once. */
void digits_init(void);

static inline char *put_four_digits(char *out, size_t value)
{
	return mempcpy(out, digits.text + 4 * value, 4);
}

static inline char *put_tiny_decimal(char *out, size_t value)
{
	size_t zeros = digits.zeros[value];

	memcpy(out, digits.text + 4 * value + zeros, 4);
	return out + 4 - zeros;
}

static inline char *put_eight_digits(char *out, u32 value)
{
	return put_four_digits(put_four_digits(out, value / FOUR_DIGITS), value % FOUR_DIGITS);
}

static inline char *put_short_decimal(char *out, u32 value)
{
	if (value < FOUR_DIGITS)
		return put_tiny_decimal(out, value);
	return put_four_digits(put_tiny_decimal(out, value / FOUR_DIGITS), value % FOUR_DIGITS);
}

static inline __attribute__((always_inline)) char *put_decimal(char *out, u64 value)
{
	u64 high = value / EIGHT_DIGITS;

	if (value < FOUR_DIGITS)
		return put_tiny_decimal(out, value);
	if (value < EIGHT_DIGITS)
		return put_short_decimal(out, value);
	if (high < EIGHT_DIGITS)
		out = put_short_decimal(out, high);
	else
		out = put_eight_digits(put_tiny_decimal(out, high / EIGHT_DIGITS), high % EIGHT_DIGITS);
	return put_eight_digits(out, value % EIGHT_DIGITS);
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
