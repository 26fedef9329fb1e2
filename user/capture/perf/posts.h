/* SPDX-License-Identifier: GPL-2.0 */
/* The sampler's events and rings, opened on the CPUs or the threads of a target. */
#ifndef PMUSAMP_CAPTURE_PERF_POSTS_H
#define PMUSAMP_CAPTURE_PERF_POSTS_H

#include "capture/perf/decode.h"

/* A CPU's ring, to which all of that CPU's events write. */
struct inlet {
	struct station station;
	struct perf_ring *ring;		/* NULL until an event is opened there */
	int fd;
};

struct posts {
	struct decoder *decoder;
	int epoll;			/* readable when a ring is half full */
	size_t ring_size;
	struct recipe *tracker;
	struct recipe *groups[MAX_CORE_TYPES];
	struct recipe *totals[MAX_CORE_TYPES];
	struct inlet *inlets;
	unsigned int nr_inlets;
	GPtrArray *roots;
	GPtrArray *all;			/* of struct post */
	bool enabled;
	bool missed_children;		/* a CPU was opened too late for them to inherit its events */
};

/* Call posts_close() even if one of these fails. */
bool posts_init(struct posts *posts, struct decoder *decoder, GError **error);
bool posts_open(struct posts *posts, GError **error);
void posts_close(struct posts *posts);

/* Whether the events are on threads, rather than on whole CPUs. */
bool posts_on_threads(const struct posts *posts);

/* For a CPU that has come online. False with no error means that it is not ready. */
bool posts_open_cpu(struct posts *posts, u32 cpu, GError **error);
/* For a whole CPU that has gone offline, once its ring is decoded. This makes its last row. */
void posts_close_cpu(struct posts *posts, u32 cpu);

void posts_enable(struct posts *posts, bool on);

/* Has each whole CPU take one more sample, which says whose its last counts are. */
void posts_sample_last(const struct posts *posts);

#endif
