/* SPDX-License-Identifier: GPL-2.0 */
/* The loop that calibration runs, in the tool and in the module. */
#ifndef PMUSAMP_SPIN_H
#define PMUSAMP_SPIN_H

/*
 * Unrolled, since the kernel takes a different way through an NMI that comes at
 * the same address as the one before, which real programs seldom see.
 */
static inline void pmusamp_spin(unsigned int iterations)
{
#pragma GCC unroll 32
	while (iterations--)
		__asm__ volatile("" : "+r" (iterations));
}

#endif
