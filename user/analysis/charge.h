/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The one place that decides which code a count belongs to.
 *
 * A thread's counts wait for its next sample in the mode and the region that they were
 * counted in, and are charged to the function that it interrupts. Counts that no sample
 * can stand for are charged to a name in brackets. Every count is charged once.
 */
#ifndef PMUSAMP_ANALYSIS_CHARGE_H
#define PMUSAMP_ANALYSIS_CHARGE_H

#include "analysis/counts.h"
#include "rows/keys.h"
#include "symbols/symbols.h"

#define UNSAMPLED "unsampled"

struct charge {
	struct place place;		/* its mode is 0 where that is not known */
	const struct symbol *symbol;	/* as in @place; NULL if there are no symbols */
	const struct row *sample;	/* that found the place; NULL if the counts are no function's */
	const struct counts *counts;
};

typedef void charge_fn(const struct charge *charge, void *data);

struct charger;

/* @symbols may be NULL. With @by_cpu, a count is never charged to a sample on another CPU. */
struct charger *charger_new(const struct profile_events *events, struct symbols *symbols,
			    bool by_cpu, charge_fn *fn, void *data);
void charger_free(struct charger *charger);

/* Calls the function for each charge that @row settles, if any. */
void charger_add(struct charger *charger, const struct row *row);

/* Charges all that still waits. */
void charger_finish(struct charger *charger);

#endif
