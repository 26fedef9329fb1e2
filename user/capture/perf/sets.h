/* SPDX-License-Identifier: GPL-2.0 */
/* The sampler's events and rings, opened on the CPUs or the threads of a target. */
#ifndef PMUSAMP_CAPTURE_PERF_SETS_H
#define PMUSAMP_CAPTURE_PERF_SETS_H

#include "capture/perf/decode.h"

struct event_sets {
	struct decoder *decoder;
	struct perf_rings buffers;	/* those of @rings that are mapped */
	size_t ring_size;
	struct group_spec *tracker;	/* NULL if the groups' leaders do its work */
	struct group_spec *groups[MAX_CORE_TYPES];
	struct group_spec *totals[MAX_CORE_TYPES];
	struct cpu_ring *rings;
	unsigned int nr_rings;
	GPtrArray *tasks;
	GPtrArray *all;			/* of struct event_set */
	bool enabled;
	bool missed_children;		/* a CPU was opened too late for them to inherit its events */
};

/* Call event_sets_close() even if one of these fails. */
bool event_sets_init(struct event_sets *sets, struct decoder *decoder, GError **error);
bool event_sets_open(struct event_sets *sets, GError **error);
void event_sets_close(struct event_sets *sets);

/* For a CPU that has come online. False with no error means that it is not ready. */
bool event_sets_open_cpu(struct event_sets *sets, u32 cpu, GError **error);
/* For a whole CPU that has gone offline, once its ring is decoded. This makes its last row. */
void event_sets_close_cpu(struct event_sets *sets, u32 cpu);

void event_sets_enable(struct event_sets *sets, bool on);

/* Has each whole CPU take one more sample, which says whose its last counts are. */
void event_sets_sample_last(const struct event_sets *sets);

#endif
