/* SPDX-License-Identifier: GPL-2.0 */
/* The sums that a profile keeps for each place, and the events that they are read as. */
#ifndef PMUSAMP_ANALYSIS_COUNTS_H
#define PMUSAMP_ANALYSIS_COUNTS_H

#include "rows/ratio.h"

/* A row's counts fall into parts: PMUSAMP_RING_USER, PMUSAMP_RING_KERNEL, and those of either mode. */
#define PART_EITHER	0
#define NR_PARTS	PMUSAMP_RING_BOTH

/* One column, or the columns for an event's user and kernel mode brought together. */
struct profile_event {
	const char *label;	/* "cycles", or "cycles:u" if that is all there is */
	unsigned int modes;
	bool split;		/* each mode has a term too */
	u64 columns;		/* a bit for each; it was counted only where all of them were */
	struct term terms[PMUSAMP_RING_BOTH + 1];	/* by their modes */
	unsigned int part;	/* that has its counts, unless it is @split */
};

static inline enum quantity profile_event_quantity(const struct capture_info *info,
						   const struct profile_event *event)
{
	return info->columns[__builtin_ctzll(event->columns)].quantity;
}

/* A capture's events. Those that were not counted at all are left out. */
struct profile_events {
	const struct capture_info *info;
	unsigned int count;
	struct profile_event list[MAX_EVENTS];
};

/* @info must outlive @events. */
void profile_events_init(struct profile_events *events, const struct capture_info *info);

/* The index of the event that @text names, in any spelling; -1 on failure. */
int profile_events_find(const struct profile_events *events, const char *text, GError **error);

/* Those of a row's @counted columns that counts_split_row() takes. */
u64 profile_events_columns(const struct profile_events *events, u64 counted);

/* What is left of a struct row once it is only a sum. */
struct counts {
	u64 samples;
	u64 counted;		/* a bit for each of @values that is not empty */
	u64 values[];		/* by column */
};

/* Free it with g_free(). */
struct counts *counts_new(const struct profile_events *events);
void counts_add(struct counts *sum, const struct counts *counts);

/* Moves one in @divisor of each of @counts' values to @sum. */
void counts_move(struct counts *sum, struct counts *counts, u64 divisor);

/* Whether there is a sample, or a count above 0. */
bool counts_any(const struct counts *counts);
void counts_clear(struct counts *counts);

/* Adds each of @row's counts to the part for its mode. */
void counts_split_row(const struct profile_events *events, struct counts *const parts[NR_PARTS],
		      const struct row *row);

/* False if @event was not counted in @counts, or not in exactly those @modes. */
bool counts_read(const struct counts *counts, const struct profile_event *event, unsigned int modes,
		 u64 *count);

/* All of @event, or 0. */
u64 counts_total(const struct counts *counts, const struct profile_event *event);

/* @event's count in the @modes of @part, as a percentage of all of it in @whole; or NaN. */
double counts_share(const struct counts *part, const struct counts *whole,
		    const struct profile_event *event, unsigned int modes);

/* As ratio_value(), for a ratio that does not divide by the time. */
double counts_ratio(const struct counts *counts, const struct ratio *ratio);

#endif
