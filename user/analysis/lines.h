/* SPDX-License-Identifier: GPL-2.0 */
/* A profile's entries summed into the lines of a list or of a call tree. */
#ifndef PMUSAMP_ANALYSIS_LINES_H
#define PMUSAMP_ANALYSIS_LINES_H

#include "analysis/profile.h"
#include "analysis/trigger.h"

struct query {
	struct sort sort;	/* what tells lines apart */
	unsigned int fixed;	/* the keys that must be as in @within */
	struct place within;
	/*
	 * A tree has a root for each value of the keys that are not CODE_KEYS,
	 * and whole stacks under it; with a fixed symbol, only what that calls.
	 */
	bool tree;
	bool no_addresses;	/* a file's code with no name is one function */
	bool callers;		/* the tree is of a fixed symbol, and grows towards what calls it */
	bool by_self;		/* rank by @self, not by @children */
	unsigned int event;	/* that ranks the lines */
	double limit;		/* leave out lines below this percentage */
	char search[80];	/* keep only the lines with this in a key's value, in any letter case */
};

struct line {
	struct place place;
	const struct line *parent;	/* in a tree */
	unsigned int depth;
	struct counts *self;		/* what ended here */
	struct counts *children;		/* that, and what ended in a call from here */

	const struct entry *last;	/* so that a recursive stack counts once */
	GPtrArray *callees;
};

/* An array that owns its struct lines, the largest first. A tree's come depth first. */
GPtrArray *lines_new(const struct profile *profile, const struct query *query);

/* The values of a tree's root, with spaces between them. The caller frees it. */
char *line_root_text(const struct query *query, const struct line *root);

static inline const struct profile_event *query_event(const struct profile *profile,
						      const struct query *query)
{
	return &profile->events.list[query->event];
}

/* The percentage of the whole profile that @counts are, by the event that ranks the lines. */
static inline double query_share(const struct profile *profile, const struct query *query,
				 const struct counts *counts)
{
	const struct profile_event *event = query_event(profile, query);

	return counts_share(counts, profile->total, event, event->modes);
}

/* Whether the lines are of code, ranked by an event that the samples do not follow. */
static inline bool query_is_blurred(const struct profile *profile, const struct query *query)
{
	return (query->tree || (query->sort.set & (CODE_KEYS | KEY_BIT(KEY_ENTRY) | ACCESS_KEYS))) &&
	       !trigger_follows(profile->info, query_event(profile, query));
}

/* trigger_advice() for the event that ranks the lines. */
static inline char *query_advice(const struct profile *profile, const struct query *query,
				 const char *subcommand)
{
	const struct profile_event *event = query_event(profile, query);

	return trigger_advice(profile->info, event, counts_total(profile->total, event),
			      profile->total->samples, subcommand);
}

/* Whether @self and @children can differ in those lines. */
static inline bool lines_have_children(const struct profile *profile, const struct query *query)
{
	return profile->stacks && (query->tree || (query->sort.set & CODE_KEYS));
}

#endif
