/* SPDX-License-Identifier: GPL-2.0 */
/* Sums of rows by event, with the columns for user and kernel mode brought together. */
#ifndef PMUSAMP_ANALYSIS_TALLY_H
#define PMUSAMP_ANALYSIS_TALLY_H

#include "rows/ratio.h"

struct tallied_event {
	const char *label;	/* "cycles", or "cycles:u" if that is all there is */
	enum quantity quantity;
	unsigned int modes;
	struct term total;
	bool split;		/* @kernel is known */
	struct term kernel;
};

/* A capture's events. Those that were not counted at all are left out. */
struct tallied_events {
	unsigned int count;
	struct tallied_event list[MAX_EVENTS];
};

/* @info must outlive @events. */
void tallied_events_init(struct tallied_events *events, const struct capture_info *info);

/* The index of the event that @text names, in any spelling; -1 on failure. */
int tallied_events_find(const struct tallied_events *events, const struct capture_info *info,
			const char *text, GError **error);

struct tally {
	u64 samples;
	u64 counted;		/* a bit for each event */
	struct {
		u64 user;
		u64 kernel;
	} events[];
};

/* Free it with g_free(). */
struct tally *tally_new(const struct tallied_events *events);
void tally_add(const struct tallied_events *events, struct tally *sum, const struct tally *tally);

/* Adds the part of @row in @modes. What was not counted apart goes where the row ended. */
void tally_add_row(const struct tallied_events *events, struct tally *sum, const struct row *row,
		   unsigned int modes);

static inline u64 tally_count(const struct tally *tally, unsigned int event)
{
	return tally->events[event].user + tally->events[event].kernel;
}

/* False if @event was not counted in @tally, or not in exactly those @modes. */
bool tally_read(const struct tallied_events *events, const struct tally *tally, unsigned int event,
		unsigned int modes, u64 *count);

/* The rest give NAN where there is no answer. */

/* @event's count in @part, as a percentage of that in @whole. */
double tally_share(const struct tally *part, const struct tally *whole, unsigned int event);

/* The percentage of @event that was in one ring. */
double tally_ring_share(const struct tallied_events *events, const struct tally *tally,
			unsigned int event, unsigned int ring);

double tally_ipc(const struct tallied_events *events, const struct tally *tally,
		 unsigned int modes);

#endif
