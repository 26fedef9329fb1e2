/* SPDX-License-Identifier: GPL-2.0 */
/* Checks a request's targets against the machine, and notices when they are gone. */
#ifndef PMUSAMP_CAPTURE_TARGET_H
#define PMUSAMP_CAPTURE_TARGET_H

#include "capture/source.h"

/* Whether the command is what is measured, and not just the capture's length. */
bool request_measures_command(const struct request *request);

/* A measured command is for the caller to add, once it has a pid. */
struct target *target_new(const struct request *request, GError **error);
void target_free(struct target *target);

/* Whether its cgroup has been removed. The first time that it has, @notices are told. */
bool target_is_removed(struct target *target, struct notices *notices);

/* All must be gone for a capture to end, so it is enough to watch one at a time. */
struct exit_watch {
	unsigned int nr_pids_gone;
	unsigned int nr_tids_gone;
	int fd;			/* readable when the watched process exits, or -1 */
};

/* Moves on past those of @request's ids that are gone. True if it has ids, and all are. */
bool targets_are_gone(struct exit_watch *watch, const struct request *request);

#endif
