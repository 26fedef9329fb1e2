/* SPDX-License-Identifier: GPL-2.0 */
/* The user's command: forked early, let go once counting is ready, and reaped. */
#ifndef PMUSAMP_CAPTURE_LAUNCH_H
#define PMUSAMP_CAPTURE_LAUNCH_H

#include <sys/resource.h>

#include "events/request.h"

struct launch {
	const struct request *request;
	pid_t pid;		/* 0 once it is reaped */
	int pidfd;		/* readable once it has exited */
	int socket;		/* that it waits on, or -1 once it is let go */
	bool by_perf;		/* set before the release, for the channel of its markers */
	bool failed;		/* it was let go, and could not exec */
	struct rusage usage;	/* once it is reaped */
};

/* The child is held before its exec, with all that a process inherits as it is now. */
struct launch *launch_new(const struct request *request, GError **error);
/* Kills a command that has not been reaped. */
void launch_free(struct launch *launch);

/* Returns after the exec. If that fails, a notice says why, and the child exits as in a shell. */
void launch_release(struct launch *launch);

/* A command that is still held exits, and never runs. */
void launch_cancel(struct launch *launch);

bool launch_ignores(const struct launch *launch, int signal);

/* Waits for the command's exit, and gives its status as a shell would. */
int launch_reap(struct launch *launch);

#endif
