/* SPDX-License-Identifier: GPL-2.0 */
/* The vendors' names for events, from libpfm4 and perf. Both are slow to start, so ask last. */
#ifndef PMUSAMP_EVENTS_VENDOR_H
#define PMUSAMP_EVENTS_VENDOR_H

#include "events/events.h"

/*
 * Whether some core type has such an event. If so, its quantity and encodings are
 * put in @event. @error is set only for a name that is known and cannot be counted.
 */
bool vendor_encode(struct event *event, const char *name, GError **error);

/* Why a name that was not found may be the vendor's all the same, or NULL if perf would know it. */
char *vendor_why_unknown(void);

/* A name may come more than once. */
void vendor_each(event_name_fn *fn, void *data);

#endif
