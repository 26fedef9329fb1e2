/* SPDX-License-Identifier: GPL-2.0 */
/* For "stat --rings": how often the kernel is entered, and how long a trip into it is. */
#ifndef PMUSAMP_CAPTURE_STAT_ENTRIES_H
#define PMUSAMP_CAPTURE_STAT_ENTRIES_H

#include "events/request.h"
#include "views/stat/readout.h"

#define RINGS_EVENTS \
	"instructions:u,instructions:k,cycles:u,cycles:k,L1-dcache-loads:u,L1-dcache-loads:k"

struct entries;

/*
 * Adds the events that count entries to @request's defaults, as privilege allows,
 * and measures what counting them costs the kernel. The PMU must be free.
 */
struct entries *entries_new(struct request *request, GError **error);
void entries_free(struct entries *entries);

/* Turns those events into figures for each kind of entry, and takes their cost off the kernel's. */
void entries_fold(const struct entries *entries, struct sheet *sheet);

/* Adds the means for one entry. Call it once the runs are averaged. */
void entries_add_means(struct sheet *sheet);

#endif
