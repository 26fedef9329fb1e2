/* SPDX-License-Identifier: GPL-2.0 */
/* Finds the names that are most like a mistyped one. */
#ifndef PMUSAMP_EVENTS_NEAREST_H
#define PMUSAMP_EVENTS_NEAREST_H

#include "util/base.h"

#define MAX_NEAREST 3

/* Set @wanted, and leave the rest zero. */
struct nearest {
	const char *wanted;
	/* The best so far, in order. The spare place takes the one that falls off. */
	struct match {
		char *name;
		unsigned int distance;
	} best[MAX_NEAREST + 1];
};

void nearest_consider(struct nearest *search, const char *name);

/* Ends the search, and gives "'a' or 'b'", or NULL. The caller frees it. */
char *nearest_finish(struct nearest *search);

#endif
