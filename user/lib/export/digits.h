/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Integers as text, several times faster than printf(), which would take most of
 * an export's time. Each returns the end of the text, and may scribble on the
 * rest of the DIGITS_ROOM bytes at @out.
 */
#ifndef PMUSAMP_EXPORT_DIGITS_H
#define PMUSAMP_EXPORT_DIGITS_H

#include "base.h"

#define DIGITS_ROOM	24
#define EIGHT_DIGITS	UINT64_C(100000000)

/* The eight decimal digits of @value, a byte each, the first in the lowest. */
static inline u64 spread_digits(u32 value)
{
	/* Each step halves every lane; 10486 >> 20 and 103 >> 10 divide by 100 and 10. */
	u64 fours = value / 10000 | (u64)(value % 10000) << 32;
	u64 hundreds = fours * 10486 >> 20 & 0x0000007f0000007f;
	u64 twos = hundreds | (fours - hundreds * 100) << 16;
	u64 tens = twos * 103 >> 10 & 0x000f000f000f000f;

	return tens | (twos - tens * 10) << 8;
}

static inline char *put_digits(char *out, u64 digits, unsigned int skipped)
{
	u64 text = GUINT64_TO_LE((digits | 0x3030303030303030) >> 8 * skipped);

	memcpy(out, &text, sizeof(text));
	return out + 8 - skipped;
}

static inline char *put_short_decimal(char *out, u32 value)
{
	u64 digits = spread_digits(value);

	return put_digits(out, digits, __builtin_ctzll(digits | BIT(56)) / 8);
}

static inline char *put_decimal(char *out, u64 value)
{
	u64 high = value / EIGHT_DIGITS;

	if (value < EIGHT_DIGITS)
		return put_short_decimal(out, value);
	if (high < EIGHT_DIGITS)
		out = put_short_decimal(out, high);
	else
		out = put_digits(put_short_decimal(out, high / EIGHT_DIGITS),
				 spread_digits(high % EIGHT_DIGITS), 0);
	return put_digits(out, spread_digits(value % EIGHT_DIGITS), 0);
}

static inline char *put_hex(char *out, u64 value)
{
	char *end = out + 2 + (67 - __builtin_clzll(value | 1)) / 4;

	*out++ = '0';
	*out++ = 'x';
	for (char *digit = end; digit > out; value >>= 4)
		*--digit = "0123456789abcdef"[value & 15];
	return end;
}

#endif
