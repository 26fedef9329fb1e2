/* SPDX-License-Identifier: GPL-2.0 */
/* The vendors' names that an installed perf knows. It is run once, when first needed. */
#ifndef PMUSAMP_EVENTS_PERF_LIST_H
#define PMUSAMP_EVENTS_PERF_LIST_H

#include "events/events.h"

/* Where the perf is, if it has names for this CPU's events. If not, @error says why. */
const char *perf_list_program(GError **error);

/*
 * Whether some core type has such an event. If so, it is encoded in @event.
 * @error is set only if perf has the name and the kernel cannot take its terms.
 */
bool perf_list_encode(struct event *event, const char *name, GError **error);

void perf_list_each(event_name_fn *fn, void *data);

/* Has perf looked for and run again at the next need, for tests. */
void perf_list_forget(void);

#endif
