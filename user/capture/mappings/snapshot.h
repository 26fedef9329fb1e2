/* SPDX-License-Identifier: GPL-2.0 */
/* Writes MAP records: for one mapping, and for all that /proc shows. */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_SNAPSHOT_H
#define PMUSAMP_CAPTURE_MAPPINGS_SNAPSHOT_H

#include "symbols/build-id.h"

struct mapping {
	u32 pid;
	u32 tid;		/* one that is likely to be running */
	u64 ns;
	u64 start;
	u64 length;
	u64 offset;
	struct build_id id;
	const char *path;
	bool data;		/* it is not executable */
};

struct snapshot;

/* Records are appended to @out, which stays the caller's. */
struct snapshot *snapshot_new(GByteArray *out, bool with_data);
void snapshot_free(struct snapshot *snapshot);

/* If @mapping has no build id, it is read from the file that is mapped. */
void snapshot_mapping(struct snapshot *snapshot, struct mapping *mapping);

/* False if the process is there, but its mappings may not be read. */
bool snapshot_process(struct snapshot *snapshot, u32 pid, const GArray *tids, u64 ns);

/* The kernel's text and its modules; nothing if their addresses are hidden. */
void snapshot_kernel(struct snapshot *snapshot);

#endif
