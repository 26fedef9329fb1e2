/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the user should know, where nothing has failed. Code below cli/ never
 * prints: it adds such messages to a list that its caller has given it.
 */
#ifndef PMUSAMP_UTIL_NOTICES_H
#define PMUSAMP_UTIL_NOTICES_H

#include "util/base.h"

/* A zeroed list keeps what is added. One with @show hands each notice on at once. */
struct notices {
	void (*show)(const char *text, void *data);
	void *data;
	GQueue kept;		/* of strings, oldest first */
	bool held;
};

/* A notice is worded as an error is, in one line. With no list, it is dropped. */
void notices_add(struct notices *notices, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Adds what @from has kept to @to, which may be NULL, and leaves @from empty. */
void notices_move(struct notices *from, struct notices *to);

/* Between these two, a list keeps its notices even if it has @show. It may be NULL. */
void notices_hold(struct notices *notices);
void notices_release(struct notices *notices);

#endif
