/* SPDX-License-Identifier: GPL-2.0 */
/* A run's phases, from one pass over its rows and in a fixed amount of memory. */
#ifndef PMUSAMP_ANALYSIS_PHASES_H
#define PMUSAMP_ANALYSIS_PHASES_H

#include "rows/filter.h"
#include "symbols/symbols.h"

/* The shortest phase is 1% of the run at the usual detail, and half as long at each step up. */
#define USUAL_DETAIL	5
#define MOST_DETAIL	9

#define PHASE_FUNCTIONS	3

struct hot_function {
	struct symbol symbol;	/* its strings last as long as the symbols do */
	double share;		/* in percent of the phase's first event, or up to the phase's @slack more */
};

/* It has the rows that end after @start_ns and by @end_ns. The next starts where it ends. */
struct phase {
	unsigned int number;	/* from 1 */
	unsigned int kind;	/* from 0, in the order in which kinds first come */
	u64 start_ns;
	u64 end_ns;
	bool idle;		/* nothing ran, so it has no rows */
	u64 samples;
	struct row sum;		/* its counts, its flags, and its rows' lengths */
	double share;		/* in percent of the run's first event */
	unsigned int nr_functions;
	struct hot_function functions[PHASE_FUNCTIONS];	/* the hottest first */
	double slack;
};

struct phases {
	const struct capture_info *info;
	GArray *list;		/* of struct phase, once the sink is finished */
	const char *event;	/* that shares are of; NULL if none was counted */

	struct sink sink;
	struct sink *next;
	struct slices *slices;
	unsigned int detail;
};

#define for_each_phase(each, phases) for_each_element(const struct phase, each, (phases)->list)

/* A @detail of 0 is the usual one. @info and @symbols must outlive the phases. */
struct phases *phases_new(const struct capture_info *info, struct symbols *symbols, unsigned int detail);
void phases_free(struct phases *phases);
DEFINE_OWNED(phases)

/* Takes the rows, and hands all on to @next unless that is NULL. It belongs to @phases. */
struct sink *phases_sink(struct phases *phases, struct sink *next);

/* Reads all of @feed, and narrows the times of @filter to its phase. */
bool phases_narrow_filter(struct feed *feed, struct filter *filter, GError **error);

/* Whether phases found from these rows are those that phases_narrow_filter() counts. */
static inline bool phases_are_numbered(const struct filter *filter, bool raw)
{
	return !raw && !filter_has_conditions(filter);
}

/* "A" to "Z", then "AA". */
struct kind_name {
	char text[8];
};

struct kind_name kind_name(unsigned int kind);

/* A function's name or, if it has none, its file's. */
const char *hot_function_name(const struct hot_function *function);

/* That of its hottest function, as other people's bytes. */
const char *phase_name(const struct phase *phase);

#endif
