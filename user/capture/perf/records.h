/* SPDX-License-Identifier: GPL-2.0 */
/* The layout of perf's records, with the fields that we ask for. */
#ifndef PMUSAMP_CAPTURE_PERF_RECORDS_H
#define PMUSAMP_CAPTURE_PERF_RECORDS_H

#include <time.h>

#include "events/perf-abi.h"
#include "util/base.h"

/* What every event that writes to a ring asks for, and what those that sample add. */
#define RECORD_FIELDS	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define SAMPLE_FIELDS	(RECORD_FIELDS | PERF_SAMPLE_IP)

struct sample_record {
	struct perf_event_header header;
	u64 id, ip;
	u32 pid, tid;
	u64 ns;
	u64 nr;			/* without PERF_SAMPLE_READ, the number of callers is here */
	/* For a thread, its time on the CPU; a count for each member; the number of callers, and they. */
	u64 words[];
};

/* PERF_RECORD_FORK and PERF_RECORD_EXIT. */
struct task_record {
	struct perf_event_header header;
	u32 pid, parent_pid, tid, parent_tid;
};

struct comm_record {
	struct perf_event_header header;
	u32 pid, tid;
	char comm[];
};

struct mmap2_record {
	struct perf_event_header header;
	u32 pid, tid;
	u64 start, length, offset;
	u8 build_id_size, reserved[3], build_id[20];	/* with PERF_RECORD_MISC_MMAP_BUILD_ID */
	u32 prot, flags;
	char path[];
};

struct cgroup_record {
	struct perf_event_header header;
	u64 id;
	char path[];
};

struct lost_record {
	struct perf_event_header header;
	u64 id, count;
};

/* The end of every record but a sample. */
struct trailer {
	u32 pid, tid;
	u64 ns, id;
};

static inline const struct trailer *trailer_of(const struct perf_event_header *record)
{
	return (const struct trailer *)((const u8 *)record + record->size) - 1;
}

/* With PERF_SAMPLE_CGROUP, which is the last of the fields that we ask for. */
static inline u64 sample_cgroup(const struct sample_record *sample)
{
	return ((const u64 *)((const u8 *)sample + sample->header.size))[-1];
}

/* A loss is told at once, as the PEBS samples behind it in the ring are older than it is. */
static inline u64 record_time(const struct perf_event_header *record)
{
	if (record->type == PERF_RECORD_SAMPLE)
		return ((const struct sample_record *)record)->ns;
	return record->type == PERF_RECORD_LOST ? 0 : trailer_of(record)->ns;
}

/* Has an event report forks, exits and names, in these layouts. */
static inline void attr_track_tasks(struct perf_event_attr *attr)
{
	attr->sample_type |= RECORD_FIELDS;
	attr->sample_id_all = true;
	attr->use_clockid = true;
	attr->clockid = CLOCK_MONOTONIC;
	attr->task = true;
	attr->comm = true;
	attr->comm_exec = true;
}

#endif
