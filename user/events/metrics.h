/* SPDX-License-Identifier: GPL-2.0 */
/* The formulas of the ratios that have a name. rows/ratio.h computes them. */
#ifndef PMUSAMP_EVENTS_METRICS_H
#define PMUSAMP_EVENTS_METRICS_H

#include "util/base.h"

/* One event's count over another's. Events go by their generic names, and "time" is one too. */
struct metric {
	const char *name;		/* as it is typed */
	const char *label;		/* for a heading or an axis */
	const char *numerator;
	const char *denominator;
	const char *unit;		/* perf's words for it beside the numerator, or NULL if it has none */
	bool percent;
	bool per_mode;			/* user and kernel mode each have a value of their own */
	unsigned int numerator_mode;	/* if not 0, the numerator is of this PMUSAMP_RING_* alone */
};

/* Ends with an entry that has no name. */
extern const struct metric metrics[];

#define for_each_metric(each) for (const struct metric *each = metrics; each->name; each++)

/* NULL if there is none of that name. */
const struct metric *metric_find(const char *name);

#endif
