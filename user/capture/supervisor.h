/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread that ends a capture: at its deadline, at a signal, or when the command
 * or the targets exit. It has counting stopped, and then ends the command. It
 * never writes any output, so a stalled one cannot hold it up.
 */
#ifndef PMUSAMP_CAPTURE_SUPERVISOR_H
#define PMUSAMP_CAPTURE_SUPERVISOR_H

#include "capture/ctlfd.h"
#include "capture/launch.h"

#define NEVER UINT64_MAX

struct supervisor;

/* These are called in the supervisor's thread. */
struct supervisor_ops {
	void (*stop)(void *data);	/* once */
	/* Carries out a command of the request's ctlfd. It is acknowledged if this gives true. */
	bool (*obey)(void *data, enum ctl_command command, const char *text);
};

/* @launch may be NULL, and outlives the supervisor. */
struct supervisor *supervisor_new(const struct request *request, struct launch *launch, u64 deadline,
				  const struct supervisor_ops *ops, void *data, GError **error);
/* Call supervisor_wait() first. */
void supervisor_free(struct supervisor *supervisor);

void supervisor_set_deadline(struct supervisor *supervisor, u64 deadline);

/* From now on, and until the command has exited, it takes the commands of the request's ctlfd, if any. */
void supervisor_listen(struct supervisor *supervisor);

/* Ends the capture now. */
void supervisor_end(struct supervisor *supervisor);
bool supervisor_is_ending(struct supervisor *supervisor);

/* Readable once stop() has returned. */
int supervisor_fd(const struct supervisor *supervisor);

/* The signal that ended the capture, or 0. */
int supervisor_signal(struct supervisor *supervisor);

/* Waits for the end of the capture and of the command, and passes on the notices. Gives the exit status. */
int supervisor_wait(struct supervisor *supervisor);

#endif
