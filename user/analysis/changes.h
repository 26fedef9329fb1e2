/* SPDX-License-Identifier: GPL-2.0 */
/* Two profiles, A and B, matched line by line. */
#ifndef PMUSAMP_ANALYSIS_CHANGES_H
#define PMUSAMP_ANALYSIS_CHANGES_H

#include "analysis/profile.h"

/* An event, in the widest modes in which both profiles have it. Each array is for A and B. */
struct shared_event {
	char *label;
	char *column;		/* its name in CSV */
	const struct profile_event *events[2];
	unsigned int modes[2];
};

struct change {
	struct place place;
	struct counts *counts[2];
};

struct changes {
	const struct profile *profiles[2];
	struct sort sort;
	GArray *events;				/* of struct shared_event */
	const struct shared_event *ranking;	/* one of those */
	GPtrArray *lines;			/* of struct change, the greatest first */
};

/*
 * Call it before the profiles are read. They have the keys of @sort, and they and their
 * symbols outlive the result. @event ranks the lines; with NULL, the first shared one does.
 */
struct changes *changes_new(const struct profile *a, const struct profile *b, const struct sort *sort,
			    const char *event, GError **error);
void changes_free(struct changes *changes);
DEFINE_OWNED(changes)

/* Fills in the lines, once both profiles are finished. */
void changes_match(struct changes *changes);

/* The count of @event in @counts, which are of A if @side is 0 and of B if it is 1. */
u64 shared_count(const struct shared_event *event, int side, const struct counts *counts);

/* Whether the lines are estimates from samples that follow the ranking event, so that they have a noise. */
bool changes_have_noise(const struct changes *changes);

/* Two standard errors of @line's change in the ranking event, if its samples fell at random. */
u64 change_noise(const struct changes *changes, const struct change *line);

#endif
