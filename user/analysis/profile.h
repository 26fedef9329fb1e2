/* SPDX-License-Identifier: GPL-2.0 */
/* Where the counts went: the charges of a capture, summed by place and stack. */
#ifndef PMUSAMP_ANALYSIS_PROFILE_H
#define PMUSAMP_ANALYSIS_PROFILE_H

#include "analysis/charge.h"
#include "rows/filter.h"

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
	GArray *ratios;		/* of struct ratio: IPC if there are counts for it, and other metrics */
	u64 dropped;
	unsigned int flags;	/* of any row */

	unsigned int keys;
	struct symbols *symbols;
	GHashTable *frames;
	struct charger *charger;
	struct sink sink;
};

/* It tells places apart by the set @keys. @symbols is needed for CODE_KEYS and @stacks. */
struct profile *profile_new(const struct capture_info *info, struct symbols *symbols,
			    unsigned int keys, bool stacks);
void profile_free(struct profile *profile);
DEFINE_OWNED(profile)

/* Adds the metrics of -M, as ratios_add_metrics() does. */
bool profile_add_metrics(struct profile *profile, const char *list, struct notices *notices, GError **error);

void profile_add(struct profile *profile, const struct row *row);

/* Call it once, after the last row. */
void profile_finish(struct profile *profile);

/* Adds the @rows that pass @filter, and finishes the profile. */
bool profile_read(struct profile *profile, struct rows *rows, const struct filter *filter, GError **error);

#endif
