/* SPDX-License-Identifier: GPL-2.0 */
/* A live capture: picks a source, runs the command, and knows when to stop. */
#ifndef PMUSAMP_CAPTURE_CAPTURE_H
#define PMUSAMP_CAPTURE_CAPTURE_H

#include <sys/resource.h>

#include "events/request.h"
#include "trace/feed.h"

/*
 * Starts a capture, which ends with the command or the targets, at the timeout,
 * or at the request's interrupt, whether or not the feed is being read. Notices
 * go to the request's list, the opening ones before the command runs. A command
 * that cannot be run gives an outcome with exit status 126 or 127. @request must
 * outlive the feed, and loses those of its default events that had to be given up
 * to fit the counters.
 */
struct feed *capture_start(struct request *request, GError **error);

/* Asks for an early end. The feed still yields all that was counted. */
void capture_stop(struct feed *feed);

/*
 * Stops counting, for a reader that has failed. A measured command runs on, and
 * feed_free() waits for it. Without this, freeing a feed early ends the command.
 */
void capture_abandon(struct feed *feed);

/* Whether there is a command, and it could not be run. */
bool capture_command_failed(struct feed *feed);

/* The CPU time of the command and of the children that it waited for, once the feed has ended. */
const struct rusage *capture_command_usage(struct feed *feed);

/* Whether a signal ended it, so that a series of captures should end too. */
bool capture_interrupted(struct feed *feed);

#endif
