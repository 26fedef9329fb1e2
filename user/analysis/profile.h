/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the counts went. An interval is charged to the place where it ended. So
 * a row that a switch cut short waits for its thread's next sample; if none
 * comes, it stands under the reason that ended it. Every count is somewhere.
 */
#ifndef PMUSAMP_ANALYSIS_PROFILE_H
#define PMUSAMP_ANALYSIS_PROFILE_H

#include "analysis/counts.h"
#include "analysis/place.h"
#include "symbols/symbols.h"

/* A call in a stack. Stacks share their outer frames. */
struct frame {
	const struct frame *caller;
	const struct symbol *symbol;
};

/* All rows of one place and stack. */
struct entry {
	struct place place;
	const struct frame *caller;
	struct counts *counts;
};

struct profile {
	const struct capture_info *info;
	struct profile_events events;
	bool stacks;		/* entries have callers */
	GHashTable *entries;	/* a set */
	struct counts *total;	/* once it is finished */
	const struct metric *metric;	/* that is shown beside the counts */
	bool has_ratio;		/* once it is finished: there are counts for the metric */
	struct ratio ratio;
	u64 dropped;
	unsigned int flags;	/* of any row */

	unsigned int keys;
	struct symbols *symbols;
	GHashTable *frames;
	GHashTable *waiting;
};

/* It tells places apart by the set @keys. @symbols is needed for CODE_KEYS and @stacks. */
struct profile *profile_new(const struct capture_info *info, struct symbols *symbols,
			    unsigned int keys, bool stacks);
void profile_free(struct profile *profile);
DEFINE_OWNED(profile)

void profile_add(struct profile *profile, const struct row *row);

/* Call it once, after the last row. */
void profile_finish(struct profile *profile);

/* Adds all of @rows, and finishes the profile. */
bool profile_read(struct profile *profile, struct rows *rows, GError **error);

#endif
