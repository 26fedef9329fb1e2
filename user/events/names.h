/* SPDX-License-Identifier: GPL-2.0 */
/* From an event's bare name to its encodings. */
#ifndef PMUSAMP_EVENTS_NAMES_H
#define PMUSAMP_EVENTS_NAMES_H

#include "events/events.h"

/* Whether it is a software event's or as for name_encode_hardware(): no colon can be part of it. */
bool name_is_plain(const char *name);

/* Each fills in the base, kind, quantity and encodings of @event, or leaves it alone. */

/* A generic name, a cache name or a raw code, in lower case. */
bool name_encode_hardware(struct event *event, const char *name);

/* Any name, in any case. The error for an unknown one has the nearest names. */
bool name_encode(struct event *event, const char *name, GError **error);

#endif
