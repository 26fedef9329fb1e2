/* SPDX-License-Identifier: GPL-2.0 */
/* The events of "stat --rings": the ways into the kernel, and what a trip there is measured in. */
#ifndef PMUSAMP_EVENTS_ENTRIES_H
#define PMUSAMP_EVENTS_ENTRIES_H

#include "events/request.h"

enum { ENTRY_SYSTEM_CALL, ENTRY_FAULT, ENTRY_INTERRUPT, NR_ENTRY_KINDS };

struct entry_kind {
	const char *name;
	/* Their sum is the number of entries. The first is in every kernel, and the rest only in some. */
	const char *events[8];
};

extern const struct entry_kind entry_kinds[NR_ENTRY_KINDS];

#define NR_ENTRY_MEASURES 3

/* Hardware events, such as "cycles". */
extern const char *const entry_measures[NR_ENTRY_MEASURES];

/* What counting one entry adds to the kernel's counts. */
struct entry_costs {
	double of[NR_ENTRY_KINDS][NR_ENTRY_MEASURES];
};

/* Puts these events in place of @request's default ones, as far as privilege allows. */
bool request_count_entries(struct request *request, GError **error);

#endif
