/* SPDX-License-Identifier: GPL-2.0 */
/* What goes to standard error: errors, notices and the progress meter. */
#ifndef PMUSAMP_CLI_MESSAGES_H
#define PMUSAMP_CLI_MESSAGES_H

#include "rows/rows.h"

/* Prints "pmusamp: ", the message and a newline. */
void notice(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Prints each notice as it is added. Requests and traces get this list by default. */
extern struct notices printed_notices;

/* Adds rows_warnings() to the feed's notices, but for the kinds in @told. */
void rows_show_warnings(const struct rows *rows, unsigned int told);

/* The kinds that a command which captures tells by itself, with or without a summary. */
static inline unsigned int told_by_capture(bool summary)
{
	return WARNING_START | WARNING_FAILURE | (summary ? WARNING_SAMPLES : 0);
}

/* Shows how much of a trace has been read, if that takes a while and standard error is a terminal. */
void progress_show(struct feed *trace);

#endif
