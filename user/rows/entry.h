/* SPDX-License-Identifier: GPL-2.0 */
/* The names for why the CPU was in the kernel. They last for ever, and equal ones are one pointer. */
#ifndef PMUSAMP_ROWS_ENTRY_H
#define PMUSAMP_ROWS_ENTRY_H

#include "util/base.h"

extern const char entry_unknown[];
extern const char entry_user[];		/* for counts that are not the kernel's */

const char *entry_name(const struct pmusamp_entry *entry);

#endif
