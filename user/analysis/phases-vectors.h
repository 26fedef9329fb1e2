/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A stretch of a run as a vector, so that a distance says how unlike two stretches are.
 * The square of that distance is about 2 for code with no function in common, and
 * about 1 for an IPC or another rate that differs by a factor of two.
 */
#ifndef PMUSAMP_ANALYSIS_PHASES_VECTORS_H
#define PMUSAMP_ANALYSIS_PHASES_VECTORS_H

#include "analysis/phases-slices.h"

#define CODE_DIMENSIONS	32
#define MAX_DIMENSIONS	(CODE_DIMENSIONS + 1 + MAX_EVENTS)

/* The run, cut into windows of about equal length. Each is a whole number of slices. */
struct windows {
	struct slices *slices;
	unsigned int count;
	unsigned int *edges;	/* each one's first slice, and then the number of slices */
	unsigned int dimensions;
	double *sums;		/* for each edge, the sum of the vectors before it */
	double noise[MAX_DIMENSIONS];	/* the variance from one window to the next */

	const struct profile_event *cycles;	/* what rates are per; NULL for the time */
	double means[MAX_EVENTS];	/* each event's rate over the run */
	double floors[MAX_EVENTS];	/* rates well below this are all alike */
	double scales[MAX_DIMENSIONS];
};

/* Makes up to about @most windows, and fewer if there are few samples. There must be a slice. */
struct windows *windows_new(struct slices *slices, unsigned int most);
void windows_free(struct windows *windows);
DEFINE_OWNED(windows)

static inline double *windows_sum(const struct windows *windows, unsigned int edge)
{
	return windows->sums + (size_t)edge * windows->dimensions;
}

void windows_vector(const struct windows *windows, const struct slice *slice, double *vector);

/* The square of the distance between @a and @b. */
static inline double windows_distance(const struct windows *windows, const double *a, const double *b)
{
	double sum = 0;

	for (unsigned int i = 0; i < windows->dimensions; i++)
		sum += (a[i] - b[i]) * (a[i] - b[i]);
	return sum;
}

#endif
