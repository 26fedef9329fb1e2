// SPDX-License-Identifier: GPL-2.0
#include "views/export/digits.h"

char digit_groups[4 * (THOUSAND + 1)];

void digits_init(void)
{
	char *out = digit_groups;

	if (*out)
		return;
	for (u32 i = 0; i < THOUSAND; i++) {
		*out++ = '0' + i / 100;
		*out++ = '0' + i / 10 % 10;
		*out++ = '0' + i % 10;
		*out++ = (i < 10) + (i < 100);
	}
}

static inline char *put_two_groups(char *out, u32 value)
{
	return put_group(put_group(out, value / THOUSAND), value % THOUSAND);
}

char *put_long_decimal(char *out, u64 value)
{
	u64 high = value / MILLION;

	if (high < MILLION)
		out = put_short_decimal(out, high);
	else
		out = put_two_groups(put_decimal(out, high / MILLION), high % MILLION);
	return put_two_groups(out, value % MILLION);
}
