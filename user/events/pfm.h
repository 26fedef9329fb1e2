/* SPDX-License-Identifier: GPL-2.0 */
/* The vendors' names that libpfm4 knows. */
#ifndef PMUSAMP_EVENTS_PFM_H
#define PMUSAMP_EVENTS_PFM_H

#include "events/events.h"

/* What libpfm4 calls this CPU, or NULL if it has no table for the model. */
const char *libpfm_model(void);

/* Whether some core type has such an event. If so, it is encoded in @event. */
bool libpfm_encode(struct event *event, const char *name);

void libpfm_each(event_name_fn *fn, void *data);

#endif
