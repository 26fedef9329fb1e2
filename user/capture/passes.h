/* SPDX-License-Identifier: GPL-2.0 */
/* A series of captures of one command, which between them count all of a request's events. */
#ifndef PMUSAMP_CAPTURE_PASSES_H
#define PMUSAMP_CAPTURE_PASSES_H

#include "events/request.h"
#include "trace/feed.h"

#define PID_MAX_PATH "/proc/sys/kernel/pid_max"

struct passes {
	/* The columns of all passes, each with its own pass. It has no counters. */
	struct capture_info *info;
	unsigned int count;

	struct request *request;
	unsigned int joined_on;		/* an index into its events */
	GArray *sets;			/* of u64, by pass: a bit for each of its events */
	u64 helped;			/* a bit for each pass that counts instructions:k as well */
	struct request current;		/* shares all but its events with @request */
	off_t input_offset;		/* of standard input, or -1 if it cannot be read again */
	int first_status;
};

/* Chooses the source, and asks it which events fit together. The command does not run. */
struct passes *passes_new(struct request *request, GError **error);
void passes_free(struct passes *passes);
DEFINE_OWNED(passes)

/* As capture_start(), for the pass with this @index, from 0. Free its feed before the next. */
struct feed *passes_start(struct passes *passes, unsigned int index, GError **error);

/* Fails if the @feed, which has ended, was cut short or ended unlike the first pass. */
bool passes_check(struct passes *passes, unsigned int index, struct feed *feed, GError **error);

/* Words the end of the series at the pass @index for this @cause. A first pass is kept even so. */
char *passes_explain_end(const struct passes *passes, unsigned int index, const GError *cause);

/*
 * Runs all passes, with scratch files in @directory, and gives their joined rows.
 * If the command cannot be run, it gives NULL with no error, and sets *@status.
 */
struct feed *passes_record(struct request *request, const char *directory, int *status, GError **error);

#endif
