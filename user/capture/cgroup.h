/* SPDX-License-Identifier: GPL-2.0 */
/* Finding cgroups (v2) in their file system. */
#ifndef PMUSAMP_CAPTURE_CGROUP_H
#define PMUSAMP_CAPTURE_CGROUP_H

#include "util/base.h"

struct cgroup {
	char *directory;
	char *path;		/* as /proc/PID/cgroup has it */
	int fd;			/* of @directory */
	const struct cgroup *root;	/* NULL in the root itself */
};

/* The highest cgroup that is mounted here. */
struct cgroup *cgroup_open_root(GError **error);

/* The one that the argument of -G names. @root must outlive it. */
struct cgroup *cgroup_open(const struct cgroup *root, const char *typed, GError **error);

void cgroup_free(struct cgroup *cgroup);
DEFINE_OWNED(cgroup)

bool cgroup_is_removed(const struct cgroup *cgroup);

typedef void cgroup_fn(u64 id, const char *path, void *data);

/* Calls @fn for @top and for each cgroup below it that we may look at. */
void cgroup_walk(const struct cgroup *top, cgroup_fn *fn, void *data);

#endif
