/* SPDX-License-Identifier: GPL-2.0 */
/* The descriptors of --control, through which a program starts and stops counting in perf's protocol. */
#ifndef PMUSAMP_CAPTURE_CTLFD_H
#define PMUSAMP_CAPTURE_CTLFD_H

#include "util/base.h"

enum ctl_command {
	CTL_NONE,		/* no whole command has come */
	CTL_ENABLE,
	CTL_DISABLE,
	CTL_PING,
	CTL_STOP,
	CTL_UNKNOWN,
};

struct ctlfd;

/* @spec is fifo:CTL[,ACK] or fd:CTL[,ACK]. Open it before any other file, which could take such a number. */
struct ctlfd *ctlfd_open(const char *spec, GError **error);

/* Readable when there may be a command; -1 once every writer has gone. */
int ctlfd_fd(const struct ctlfd *ctlfd);

/* Takes the next command, without waiting. *@text is what was sent, and is valid until the next call. */
enum ctl_command ctlfd_next(struct ctlfd *ctlfd, const char **text);

/* Never waits either: if nobody reads the answers, they are dropped. */
void ctlfd_ack(const struct ctlfd *ctlfd);

#endif
