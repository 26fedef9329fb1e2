/* SPDX-License-Identifier: GPL-2.0 */
/* record --keep-last: holds a capture's last moments, and writes them to a numbered file at each SIGUSR2. */
#ifndef PMUSAMP_CLI_KEEP_H
#define PMUSAMP_CLI_KEEP_H

#include <argp.h>

#include "capture/mappings/roots.h"
#include "events/request.h"
#include "trace/feed.h"

struct keep_spec {
	struct request *request;	/* gets the time and the memory */
	unsigned int most_files;
	const char *prefix;		/* a file's name is this, a dot, its number and @suffix */
	const char *suffix;
	bool compress;
};

/* Its input is a struct keep_spec. */
extern const struct argp keep_options_argp;

struct keeper;

/* With no @roots, the files have no names. All three must outlive it. */
struct keeper *keeper_new(const struct keep_spec *spec, struct feed *live, struct roots *roots);
void keeper_free(struct keeper *keeper);
DEFINE_OWNED(keeper)

/*
 * Reads the capture to its end, and gives the last of it, in a feed that lasts as long as @keeper.
 * If the capture breaks off, that feed's outcome has the failure. Call signals_hold_usr2() before.
 */
struct feed *keeper_run(struct keeper *keeper);

#endif
