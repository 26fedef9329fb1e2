/* SPDX-License-Identifier: GPL-2.0 */
/* The names and ids of tracepoints, from tracefs. */
#ifndef PMUSAMP_EVENTS_TRACEPOINTS_H
#define PMUSAMP_EVENTS_TRACEPOINTS_H

#include "events/events.h"

/* Reads another folder than the mounted tracefs from now on, for tests. */
void tracepoints_set_folder(const char *path);

/* Mounts tracefs if it is not mounted and we may, as perf does. */
void tracepoints_mount(void);

void tracepoints_each(event_name_fn *fn, void *data);

#endif
