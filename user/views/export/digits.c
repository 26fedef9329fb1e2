// SPDX-License-Identifier: GPL-2.0
#include "views/export/digits.h"

u32 four_digits[10000];

void digits_init(void)
{
	if (four_digits[1])
		return;
	for (u32 i = 0; i < G_N_ELEMENTS(four_digits); i++)
		four_digits[i] = i / 1000 | i / 100 % 10 << 8 | i / 10 % 10 << 16 | i % 10 << 24;
}
