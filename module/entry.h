/* SPDX-License-Identifier: GPL-2.0 */
/* Why a sample finds the CPU in the kernel. */
#ifndef PMUSAMP_ENTRY_H
#define PMUSAMP_ENTRY_H

#include <linux/pmusamp.h>
#include <linux/ptrace.h>

void pmusamp_entry_init(void);

/*
 * For an NMI or a timer's interrupt of kernel code, whose registers are @regs. Unless
 * @own_row, the row is not current's, so what current was doing says nothing about it.
 * It runs the same instructions whatever it finds.
 */
struct pmusamp_entry pmusamp_entry_find(const struct pt_regs *regs, bool own_row);

#endif
