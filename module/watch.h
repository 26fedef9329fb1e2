/* SPDX-License-Identifier: GPL-2.0 */
/* A slow timer on each sampling CPU, for all that must not wait for a sample. */
#ifndef PMUSAMP_WATCH_H
#define PMUSAMP_WATCH_H

#include "sampler.h"

void pmusamp_watch_init(struct pmusamp_sampler *s);
void pmusamp_watch_start(struct pmusamp_sampler *s);
void pmusamp_watch_stop(struct pmusamp_sampler *s);

/* Returns an error if someone else has written to the PMU. */
int pmusamp_watch_verify(const struct pmusamp_sampler *s, struct pmusamp_cause *cause);

#endif
