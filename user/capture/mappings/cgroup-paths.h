/* SPDX-License-Identifier: GPL-2.0 */
/* Writes a CGROUP_PATH record for each cgroup that exists during a capture. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_CGROUP_PATHS_H
#define PMUSAMP_CAPTURE_MAPPINGS_CGROUP_PATHS_H

#include "capture/cgroup.h"
#include "capture/perf/records.h"

struct cgroup_paths;

/* Records are appended to @out. That and @root stay the caller's. */
struct cgroup_paths *cgroup_paths_new(const struct cgroup *root, GByteArray *out);
void cgroup_paths_free(struct cgroup_paths *paths);

/* Whether perf's records of new cgroups are of use here. If so, hand each of them over. */
bool cgroup_paths_want_records(const struct cgroup_paths *paths);
void cgroup_paths_add(struct cgroup_paths *paths, const struct cgroup_record *record);

/* Searches the file system if that is needed, as it is at the start or if records were @missed. */
void cgroup_paths_update(struct cgroup_paths *paths, bool missed);

#endif
