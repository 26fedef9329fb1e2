/* SPDX-License-Identifier: GPL-2.0 */
/* What a trace holds, from one reading of all its rows. */
#ifndef PMUSAMP_ANALYSIS_SURVEY_H
#define PMUSAMP_ANALYSIS_SURVEY_H

#include "rows/rows.h"
#include "symbols/names.h"

struct survey {
	const struct feed *feed;
	u64 rows;
	u64 samples;
	u64 first_ns;		/* the start of the earliest row */
	u64 last_ns;		/* the end of the last */
	unsigned int processes;
	unsigned int threads;
	GArray *cpus;		/* of u32, in order: those that have rows */
	struct row sum;
	u64 uncertainty[MAX_EVENTS];	/* of each of @sum's values */
	struct names_size names;
	GArray *warnings;
};

/* If the trace is damaged, this sets @error and still gives what came before, with the damage as a warning. */
struct survey *survey_new(struct feed *feed, GError **error);
void survey_free(struct survey *survey);
DEFINE_OWNED(survey)

#endif
