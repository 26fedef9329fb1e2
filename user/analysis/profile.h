/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the counts went. An interval is charged to the place where it ended. So
 * a row that a switch cut short waits for its thread's next sample; if none
 * comes, it stands under the reason that ended it. Every count is somewhere.
 */
#ifndef PMUSAMP_ANALYSIS_PROFILE_H
#define PMUSAMP_ANALYSIS_PROFILE_H

#include "analysis/place.h"
#include "analysis/tally.h"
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
	struct tally *tally;
};

struct profile {
	const struct capture_info *info;
	struct tallied_events events;
	bool stacks;		/* entries have callers */
	GHashTable *entries;	/* a set */
	struct tally *total;	/* once it is finished */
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

/* The modes that a finished profile has an IPC for: both, else user mode's, else 0. */
unsigned int profile_ipc_modes(const struct profile *profile);

#endif
