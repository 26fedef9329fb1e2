/* SPDX-License-Identifier: GPL-2.0 */
/* The names that perf has on every machine: generic, cache and software events, and raw codes. */
#ifndef PMUSAMP_EVENTS_BUILTIN_H
#define PMUSAMP_EVENTS_BUILTIN_H

#include "events/events.h"

/* Names are in lower case. No colon can be part of one. */
bool builtin_exists(const char *name);

/* Each fills in the base, kind, quantity and encodings of @event, or leaves it alone. */
bool builtin_encode_hardware(struct event *event, const char *name);
bool builtin_encode_software(struct event *event, const char *name);

/* As events_each(), for the generic, cache and software families. */
void builtin_each(enum event_family family, event_name_fn *fn, void *data);

#endif
