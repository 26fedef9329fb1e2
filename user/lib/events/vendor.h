/* SPDX-License-Identifier: GPL-2.0 */
/* The vendors' names for events, from libpfm4. It is slow to start, so ask it last. */
#ifndef PMUSAMP_EVENTS_VENDOR_H
#define PMUSAMP_EVENTS_VENDOR_H

#include "events.h"

/* Whether some core type has such an event. If so, it is encoded in @event. */
bool vendor_encode(struct event *event, const char *name);

void vendor_each(event_name_fn *fn, void *data);

#endif
