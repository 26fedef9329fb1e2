/* SPDX-License-Identifier: GPL-2.0 */
/*
 * perf's records of mappings, execs, forks and exits, from dummy events. Those
 * are on whole CPUs if we have the privilege: then they add nothing to a context
 * switch, but see every process. Otherwise each thread gets its own.
 */
#ifndef PMUSAMP_CAPTURE_MAPPINGS_WATCHER_H
#define PMUSAMP_CAPTURE_MAPPINGS_WATCHER_H

#include "capture/perf/records.h"

struct watcher;

typedef void watcher_fn(const struct perf_event_header *record, void *data);

/* What else it is to report. */
struct watcher_options {
	bool data;		/* mappings that are not executable */
	bool cgroups;		/* new ones */
};

/* Sees at least @pids and their descendants; every process if @pids is empty. */
struct watcher *watcher_new(const GArray *pids, struct watcher_options with, watcher_fn *fn, void *data,
			    GError **error);

/* Frees it, and gives the number of records that were lost. */
u64 watcher_finish(struct watcher *watcher);

/* Readable when it is time to drain. */
int watcher_fd(const struct watcher *watcher);

/* Hands on all records up to now, in order. Returns that time if some were missed, or 0. */
u64 watcher_drain(struct watcher *watcher);

#endif
