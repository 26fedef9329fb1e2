/* SPDX-License-Identifier: GPL-2.0 */
/* When samples are taken: the options that say so, and how they combine. */
#ifndef PMUSAMP_EVENTS_TRIGGERS_H
#define PMUSAMP_EVENTS_TRIGGERS_H

#include "events/request.h"

/* As typed, or NULL. */
struct trigger_options {
	const char *periods;	/* -c */
	GPtrArray *every;	/* each --every */
	const char *interval;	/* -I */
	const char *frequency;	/* -F */
};

/*
 * Adds @typed, the events of -e, to @request, and sets its periods or its timer.
 * Events that it has already are the default ones, which -e did not replace.
 */
bool triggers_apply(const struct trigger_options *options, GArray *typed, struct request *request,
		    GError **error);

/* Parses the time between a timer's ticks, and checks its limits. */
bool parse_interval(const char *text, u64 *ns, GError **error);

#endif
