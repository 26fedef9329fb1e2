/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the callers of the code that an interrupt has stopped. */
#ifndef PMUSAMP_UNWIND_H
#define PMUSAMP_UNWIND_H

#include <linux/types.h>

struct pt_regs;

/*
 * Any context, NMI included. Stores up to @most addresses, innermost first, and returns
 * their number. Without @kernel, the kernel's are left out.
 */
unsigned int pmusamp_unwind(u64 *ips, unsigned int most, struct pt_regs *regs, bool kernel);

#endif
