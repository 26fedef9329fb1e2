/* SPDX-License-Identifier: GPL-2.0 */
/* Divides a request's events among runs of its command. A set of events has a bit for each. */
#ifndef PMUSAMP_EVENTS_PASSES_H
#define PMUSAMP_EVENTS_PASSES_H

#include "events/request.h"

/* Every pass counts it, and passes are joined on it. */
#define PASSES_EVENT "instructions:u"

/* Gives the index of that event among @request's, which gain it if they lack it; or -1. */
int passes_add_event(struct request *request, GError **error);

/* Whether one run can count all these @events. */
typedef bool passes_fit_fn(u64 events, void *data, GError **error);

/*
 * Gives an array of u64, the set of each pass. All have the event @joined_on and the
 * software events. @notices hears of events that belong together and could not stay so.
 */
GArray *passes_pack(const struct request *request, unsigned int joined_on, passes_fit_fn *fits, void *data,
		    struct notices *notices, GError **error);

/* Their spellings, with commas between. */
char *passes_name_events(const struct request *request, u64 events);

#endif
