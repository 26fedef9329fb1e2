/* SPDX-License-Identifier: GPL-2.0 */
/* From an event's bare name to its encodings. */
#ifndef PMUSAMP_EVENTS_NAMES_H
#define PMUSAMP_EVENTS_NAMES_H

#include "events/events.h"

/*
 * Fills in the base, kind, quantity and encodings of @event from any name, in
 * any case. The error for an unknown one has the nearest names.
 */
bool name_encode(struct event *event, const char *name, GError **error);

/* The tracepoints that a shell's @pattern matches, in any letter case. It is an error if there is none. */
GPtrArray *names_matching(const char *pattern, GError **error);

#endif
