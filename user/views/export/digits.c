// SPDX-License-Identifier: GPL-2.0
#include "views/export/digits.h"

struct digits digits;

void digits_init(void)
{
	char *out = digits.text;

	if (*out)
		return;
	for (u32 i = 0; i < FOUR_DIGITS; i++) {
		*out++ = '0' + i / 1000;
		*out++ = '0' + i / 100 % 10;
		*out++ = '0' + i / 10 % 10;
		*out++ = '0' + i % 10;
		digits.zeros[i] = (i < 10) + (i < 100) + (i < 1000);
	}
}
