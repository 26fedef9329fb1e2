/* SPDX-License-Identifier: GPL-2.0 */
/* A source yields records. Nothing after it cares which one it was. */
#ifndef PMUSAMP_CAPTURE_SOURCE_H
#define PMUSAMP_CAPTURE_SOURCE_H

#include "capture/cgroup.h"
#include "events/request.h"
#include "trace/feed.h"

/* A request's targets, resolved. Whole CPUs, or @cgroup on them, are counted if both id arrays are empty. */
struct target {
	GArray *cpus;		/* of u32; some may be offline */
	GArray *pids;		/* of u32 */
	GArray *tids;		/* of u32 */
	struct cgroup *cgroup;	/* or NULL */
	struct cgroup *root_cgroup;	/* with @cgroup or @by_cgroup */
	bool by_cgroup;		/* rows are to say which cgroup they are in */
	bool cgroup_removed;
	bool inherit;
	bool on_exec;		/* @pids is one child, which has yet to exec the command */
};

struct source {
	/* Readable when it is time to drain. */
	int fd;
	/* Set once the source has stopped by itself. */
	bool ended;
	/* What it leaves out or costs here. The capture passes these on at its start and its end. */
	struct notices caveats;

	/*
	 * Starts counting, and sets the description's epoch. This is called
	 * before a launched command is let go, or after it with a delay.
	 */
	bool (*start)(struct source *source, GError **error);
	/*
	 * Gives the next block of a round over all rings, without waiting. A
	 * watermark ends the round. One round after stop() yields all that is left.
	 */
	bool (*next)(struct source *source, struct block *block, GError **error);
	/* May come in the middle of a round, from another thread, but never during another call. */
	bool (*stop)(struct source *source, GError **error);
	/*
	 * Pauses counting or resumes it, in turn, between start() and stop(), and from any thread as that.
	 * What runs in a pause is in no row. A source that lacks this refuses a request with a ctlfd.
	 */
	bool (*enable)(struct source *source, bool on, GError **error);
	/* After the last round: fills in all but the end time and the exit status. */
	void (*finish)(struct source *source, struct outcome *outcome);
	void (*free)(struct source *source);
};

/* Each readies a capture and completes @info. All three arguments outlive the source. */
struct source *module_source_new(const struct request *request, const struct target *target,
				 struct capture_info *info, GError **error);
struct source *perf_source_new(const struct request *request, const struct target *target,
			       struct capture_info *info, GError **error);

/*
 * Each fails as making the source would, or else describes the events in @info, and counts
 * nothing. The module is opened once for many such questions, which all name one ring size.
 */
bool module_can_serve(struct source *module, const struct request *request, const struct target *target,
		      struct capture_info *info, GError **error);
bool perf_can_serve(const struct request *request, const struct target *target, struct capture_info *info,
		    GError **error);
struct source *module_open_to_ask(const struct target *target, struct notices *notices, GError **error);

#endif
