/* SPDX-License-Identifier: GPL-2.0 */
/* What signals do to this process. A command that it launches inherits none of it. */
#ifndef PMUSAMP_CLI_SIGNALS_H
#define PMUSAMP_CLI_SIGNALS_H

#include "util/base.h"

struct request;

/* Call first. From then on, a fatal signal leaves no temporary file behind. */
void signals_init(void);

/* Has @cleanup run too, in the handler of a fatal signal. */
void signals_on_fatal(void (*cleanup)(void));

/* Does what that handler does before the process dies. */
void signals_clean_up(void);

/* Ends the process as that signal would have, had it not been caught. */
G_GNUC_NORETURN void signals_die(int number);

struct signals;

/* Until this is freed, SIGINT, SIGQUIT, SIGTERM and SIGHUP end @request's captures, and not the process. */
struct signals *signals_catch(struct request *request, GError **error);
void signals_free(struct signals *signals);
DEFINE_OWNED(signals)

/* The last signal that has come, or 0. Call it while there is no capture. */
int signals_caught(struct signals *signals);

/*
 * From the first of these on, SIGUSR2 no longer ends the process, and from the second on,
 * the time of each is queued. Call the first after signals_catch(), and all from the main thread.
 */
void signals_hold_usr2(void);
void signals_release_usr2(void);

/* When the oldest in the queue came, on CLOCK_MONOTONIC, or UINT64_MAX. The second removes it. */
u64 signals_next_usr2(void);
void signals_take_usr2(void);

/* How many have found the queue full since the last call. */
unsigned int signals_missed_usr2(void);

#endif
