/* SPDX-License-Identifier: GPL-2.0 */
/* The options that the capturing commands share. They fill in a struct request. */
#ifndef PMUSAMP_CLI_OPTIONS_H
#define PMUSAMP_CLI_OPTIONS_H

#include <argp.h>

#include "events/request.h"

enum option_set {
	OPTIONS_CPUS		= 1 << 0,	/* -a, -C */
	OPTIONS_TASKS		= 1 << 1,	/* -p, -t, --no-inherit and the command */
	OPTIONS_TIMES		= 1 << 2,	/* -D, --timeout */
	OPTIONS_EVENTS		= 1 << 3,	/* -e */
	OPTIONS_TRIGGERS	= 1 << 4,	/* -c, --every, -I, -F */
	OPTIONS_CALLCHAINS	= 1 << 5,	/* -g */
	/* --source, --keep-watchdog, --force, --ring-kb, --max-overhead, -q */
	OPTIONS_SOURCE		= 1 << 6,
	OPTIONS_METRICS		= 1 << 7,	/* -M */
	OPTIONS_ALL		= (1 << 8) - 1,
	OPTIONS_ADDRESSES	= 1 << 14,	/* -d, which other commands than record have for themselves */
	OPTIONS_PASSES		= 1 << 15,	/* --passes and --control, which only record and stat have */
};

/*
 * Parses a command line with the command's own @argp, whose parser gets @input,
 * and with the shared options in @sets as its children. A wrong call exits with
 * status 2, and --dry-run with 0. With no command and no ids, the request is for whole CPUs.
 *
 * Events already in @request stand in for the usual default ones. The request is
 * complete by the time that the command's parser gets ARGP_KEY_END.
 */
void options_parse(const struct argp *argp, void *input, unsigned int sets,
		   struct request *request, int argc, char **argv);

/*
 * For a command's own options: if @error is set, prints it after @option and exits.
 * The status is 2, or 1 for ERROR_UNAVAILABLE, which is no fault of the call's.
 */
void options_check(const struct argp_state *state, const char *option, const GError *error);

/* -M, for a command that reads a trace. */
#define METRICS_OPTION \
	{ "metrics", 'M', "METRICS", 0, "Add these: ipc, mpki, topdown, NAME=FORMULA...; by default, those that were recorded" }

/* For an option that may be repeated: @more goes on from *@list, which may be NULL. */
void options_add_to_list(const char **list, const char *more);

#endif
