/* SPDX-License-Identifier: GPL-2.0 */
/* The sampler's events and rings, opened on the CPUs or the threads of a target. */
#ifndef PMUSAMP_PERF_POSTS_H
#define PMUSAMP_PERF_POSTS_H

#include "perf/decode.h"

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
};

/* Call posts_close() even if it fails. */
bool posts_open(struct posts *posts, struct decoder *decoder, GError **error);
void posts_close(struct posts *posts);

void posts_enable(const struct posts *posts, bool on);

/* Has each whole CPU take one more sample, which says whose its last counts are. */
void posts_sample_last(const struct posts *posts);

#endif
