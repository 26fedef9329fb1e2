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
#define EIGHT_DIGITS	UINT64_C(100000000)

/* The four decimal digits of each index, a byte each, the first in the lowest. */
extern u32 four_digits[10000];

/* Fills the table, once. */
void digits_init(void);

static inline u64 eight_digits(u32 value)
{
	return four_digits[value / 10000] | (u64)four_digits[value % 10000] << 32;
}

static inline char *put_digits(char *out, u64 digits, unsigned int skipped)
{
	u64 text = GUINT64_TO_LE((digits | 0x3030303030303030) >> 8 * skipped);

	memcpy(out, &text, sizeof(text));
	return out + 8 - skipped;
}

static inline char *put_tiny_decimal(char *out, u64 value)
{
	u32 digits = four_digits[value];
	size_t blank = __builtin_ctz(digits | 1U << 24) & 24;
	u32 text = GUINT32_TO_LE((digits | 0x30303030) >> blank);

	memcpy(out, &text, sizeof(text));
	return out + 4 - blank / 8;
}

static inline char *put_short_decimal(char *out, u32 value)
{
	u64 digits = eight_digits(value);

	return put_digits(out, digits, __builtin_ctzll(digits | BIT(56)) / 8);
}

static inline __attribute__((always_inline)) char *put_decimal(char *out, u64 value)
{
	u64 high;

	if (value < G_N_ELEMENTS(four_digits))
		return put_tiny_decimal(out, value);
	if (value < EIGHT_DIGITS)
		return put_short_decimal(out, value);
	high = value / EIGHT_DIGITS;
	if (high < EIGHT_DIGITS)
		out = put_short_decimal(out, high);
	else
		out = put_digits(put_short_decimal(out, high / EIGHT_DIGITS),
				 eight_digits(high % EIGHT_DIGITS), 0);
	return put_digits(out, eight_digits(value % EIGHT_DIGITS), 0);
}

static inline void put_eight_nibbles(char *out, u64 value)
{
	/* Spreads the nibbles over bytes, then moves those from 10 up on to the letters. */
	value = (value | value << 16) & 0x0000ffff0000ffff;
	value = (value | value << 8) & 0x00ff00ff00ff00ff;
	value = (value | value << 4) & 0x0f0f0f0f0f0f0f0f;
	value += ((value + 0x0606060606060606) >> 4 & 0x0101010101010101) * ('a' - '0' - 10);
	value = GUINT64_TO_BE(value + 0x3030303030303030);
	memcpy(out, &value, sizeof(value));
}

static inline char *put_hex(char *out, u64 value)
{
	unsigned int skipped = __builtin_clzll(value | 1) / 4;

	value <<= 4 * skipped;
	*out++ = '0';
	*out++ = 'x';
	put_eight_nibbles(out, value >> 32);
	put_eight_nibbles(out + 8, (u32)value);
	return out + 16 - skipped;
}

#endif
