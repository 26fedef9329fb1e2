/* SPDX-License-Identifier: GPL-2.0 */
/* What goes to standard error: errors, notices and the progress meter. */
#ifndef PMUSAMP_CLI_MESSAGES_H
#define PMUSAMP_CLI_MESSAGES_H

#include "trace/feed.h"

/* Prints "pmusamp: ", the message and a newline. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints each notice as it is added. Requests and traces get this list by default. */
extern struct notices printed_notices;

/* Prints the warnings of a feed that has ended, each after the trace's @name unless that is NULL. */
void warnings_print(const struct feed *feed, const char *name);

/* Shows how much of a trace has been read, if that takes a while and standard error is a terminal. */
void progress_show(struct feed *trace);

#endif
