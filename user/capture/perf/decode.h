/* SPDX-License-Identifier: GPL-2.0 */
/* Turns perf's samples, which hold running totals, into rows, which hold deltas. */
#ifndef PMUSAMP_CAPTURE_PERF_DECODE_H
#define PMUSAMP_CAPTURE_PERF_DECODE_H

#include "capture/perf/group.h"
#include "capture/perf/setup.h"
#include "capture/perf/threads.h"

/* A CPU's ring, to which all of that CPU's events write, and what it has said so far. */
struct cpu_ring {
	struct perf_ring buffer;
	struct perf_ring precise;	/* for PEBS samples alone, as they come late */
	u32 cpu;
	u32 layout;
	u64 last_ns;		/* the end of the last row, kept or not */
	u64 switched_ns;	/* with PEBS: when the thread that runs came to this CPU */
	u64 enabled_ns;		/* if that was after the start */
	u32 running;		/* the last sample's thread, unless it was switched out */
	u32 exiting;		/* the last thread to exit here */
	bool closed;		/* the last row has been made */
	struct grid grid;
	/* Lost records: as the ring told, as the events told, and as rows have. */
	u64 lost_told, lost_read, lost_given;
	/* A sample at a new name waits for the record that says whether it was an exec. */
	struct perf_event_header *renaming;
	/* Most records are from the same event as the one before. */
	const struct origin *last_origin;
	u64 last_id;
	/* If the last row was a plain sample's: its thread's, and the decoder's @nr_changes then. */
	struct baseline *steady_baseline;
	struct grid *steady_grid;
	u64 steady_cgroup;
	u64 steady_at;
};

/* A thread that events were opened on. */
struct task {
	struct owner owner;
	bool forked;		/* so its events may have counted others */
	const struct cpu_ring *exit_ring;	/* NULL while it lives */
	u64 exit_ns;
	bool flushed;
	GPtrArray *sets;
};

/* The running totals at the last row of one set of counters. */
struct baseline {
	u64 running_ns;
	u64 earlier_ns;		/* with PEBS: the time run since, up to the last context switch */
	u64 lost_told;
	u64 unsampled;		/* of the first trigger's count, since its last sample */
	u32 throttling;		/* a bit for each member that is throttled */
	bool held;		/* no samples were taken for some time since */
	u64 counts[];
};

/* The events of one CPU, or of one thread and its children on one CPU. */
struct event_set {
	struct cpu_ring *ring;
	struct task *task;	/* NULL for a whole CPU */
	struct group *tracker;	/* reports forks, exits and names, from before the start */
	struct group *group;
	struct group *totals;	/* with METHOD_FIRST_THREADS */
	struct baseline *sum;	/* of all its rows */
	/* By member; the triggers are the first. Since when each may have been stopped, or 0. */
	u64 stopped_ns[PMUSAMP_MAX_TRIGGERS];
	u64 sampled_at[PMUSAMP_MAX_TRIGGERS];	/* on a whole CPU: its own count at its last sample */
};

struct decoder {
	const struct setup *setup;
	struct emitter *emitter;
	struct threads *threads;
	GHashTable *origins;	/* by event id */
	bool sees_all;		/* we are in the first pid namespace, where pid 0 is idle */
	bool throttled;
	u64 missed;		/* as in struct outcome */
	u64 clock_offset;	/* from the records' times to CLOCK_MONOTONIC */
	u64 nr_drains;		/* by the timer, of PEBS buffers */
	u64 nr_switches;
	struct pmusamp_access access;	/* of the sample at hand, if it has one */
	u64 nr_forks;
	u64 nr_changes;		/* records other than samples */
	GError *failure;
};

void decoder_init(struct decoder *decoder, const struct setup *setup);
void decoder_uninit(struct decoder *decoder);

struct baseline *baseline_new(const struct decoder *decoder);

/* Records with this @id are from @member of one of @set's groups. */
void decoder_register(struct decoder *decoder, u64 id, struct event_set *set,
		      const struct member *member);

/* Forgets those of @set, which is about to be freed. */
void decoder_unregister(struct decoder *decoder, struct event_set *set);

/* A perf_record_fn, for the buffers of struct cpu_ring. */
void decode(struct perf_ring *buffer, const struct perf_event_header *record, void *decoder);

/* Once events have stopped, these make rows of what their samples did not hold. */
void decoder_flush_cpu(struct decoder *decoder, struct event_set *set, enum pmusamp_reason reason,
		       u64 ns);
void decoder_flush_task(struct decoder *decoder, struct task *task, u64 ns);

#endif
