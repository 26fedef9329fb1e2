/* SPDX-License-Identifier: GPL-2.0 */
/* The formulas that have a name, built in or typed. rows/ratio.h computes them. */
#ifndef PMUSAMP_EVENTS_METRICS_H
#define PMUSAMP_EVENTS_METRICS_H

#include "events/cores.h"
#include "events/formula.h"

#define MAX_METRICS	32
#define MAX_METRIC_NAME	48

struct metric {
	const char *name;	/* as it is typed */
	const char *label;	/* for a heading or an axis */
	const char *formula;
	const char *source;	/* where the formula is from; NULL for a user's own */
	const char *unit;	/* perf's words for it beside its first event, which it divides by one other */
	const char *set;	/* a name that stands for it and others, or NULL */
	unsigned int families;	/* of the cores that it holds for; 0 for all */
	bool percent;
};

/* Ends with an entry that has no name. A name has an entry for each of its formulas. */
extern const struct metric metrics[];

#define for_each_metric(each) for (const struct metric *each = metrics; each->name; each++)

/* The built-in metric of that name for such cores, or NULL. */
const struct metric *metric_find_for(const char *name, enum core_family family);

/* The same for one that holds on any core. */
static inline const struct metric *metric_find(const char *name)
{
	return metric_find_for(name, CORE_UNKNOWN);
}

static inline const struct formula *metric_formula(const struct metric *metric)
{
	return formula_parse(metric->formula, NULL);
}

/* Its heading in CSV, such as "branch_miss_rate_u". The caller frees it. */
char *metric_column(const struct metric *metric, unsigned int modes);

/* What -M asks for. It owns nothing. */
struct metric_list {
	unsigned int count;
	struct chosen_metric {
		const struct metric *metric;
		unsigned int modes;
		bool optional;	/* it came with its set, which can do without it */
		u64 group;	/* in a request: the bit that its events have in their @groups */
	} items[MAX_METRICS];
};

#define for_each_chosen(each, list) \
	for (__typeof__(&(list)->items[0]) each = (list)->items; each < (list)->items + (list)->count; each++)

/*
 * Adds the items of @text to @list: metrics, sets and NAME=FORMULA, where a name may have
 * ":u" or ":k". A name is looked up in @known, which may be NULL, before the built-in ones.
 */
bool metrics_parse(struct metric_list *list, const char *text, enum core_family family,
		   const struct metric_list *known, GError **error);

/* The items as metrics_parse() takes them, for a trace; NULL if there are none. */
char **metrics_spell(const struct metric_list *list);

/* The first chosen member of @set in those @modes, or NULL. */
const struct chosen_metric *metrics_find_member(const struct metric_list *list, const char *set,
						unsigned int modes);

#endif
