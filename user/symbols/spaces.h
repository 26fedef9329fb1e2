/* SPDX-License-Identifier: GPL-2.0 */
/* What is mapped where, in each process and in the kernel. */
#ifndef PMUSAMP_SYMBOLS_SPACES_H
#define PMUSAMP_SYMBOLS_SPACES_H

#include "util/base.h"

struct dso;

/* One mapping of a file, or of the text of the kernel or a module. */
struct vma {
	u64 start;
	u64 end;
	u64 offset;		/* of @start in the file */
	struct dso *dso;
};

struct spaces;

struct spaces *spaces_new(void);
void spaces_free(struct spaces *spaces);

/* Replaces whatever @vma covers. The kernel's pid is PMUSAMP_NO_ID. */
void spaces_map(struct spaces *spaces, u32 pid, const struct vma *vma);
void spaces_unmap(struct spaces *spaces, u32 pid, u64 start, u64 end);
void spaces_fork(struct spaces *spaces, u32 pid, u32 parent);
void spaces_forget(struct spaces *spaces, u32 pid);

/* NULL if nothing is there. The answer lasts until the next change. */
const struct vma *spaces_find(const struct spaces *spaces, u32 pid, u64 address);

/* Likewise the nearest mapping that starts at or below @address, and the nearest above it. */
const struct vma *spaces_below(const struct spaces *spaces, u32 pid, u64 address);
const struct vma *spaces_above(const struct spaces *spaces, u32 pid, u64 address);

#endif
