/* SPDX-License-Identifier: GPL-2.0 */
/* Numbers the files, functions and stacks of samples, and defines each at its first use. */
#ifndef PMUSAMP_VIEWS_PERFETTO_STACKS_H
#define PMUSAMP_VIEWS_PERFETTO_STACKS_H

#include "symbols/symbols.h"

struct stacks;

/* The packets go to @out. */
struct stacks *stacks_new(GString *out, struct symbols *symbols);
void stacks_free(struct stacks *stacks);

/* The id of the stack of @row: its function, and any callers. */
u64 stacks_find(struct stacks *stacks, const struct row *row);

#endif
