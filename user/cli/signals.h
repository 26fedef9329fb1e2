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

struct signals;

/* Until this is freed, SIGINT, SIGTERM and SIGHUP end @request's captures, and not the process. */
struct signals *signals_catch(struct request *request, GError **error);
void signals_free(struct signals *signals);
DEFINE_OWNED(signals)

#endif
