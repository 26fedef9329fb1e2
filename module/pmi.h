/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling by the counters' overflow interrupt, which is an NMI. */
#ifndef PMUSAMP_PMI_H
#define PMUSAMP_PMI_H

#include <linux/types.h>

struct pmusamp_pmu;
struct pmusamp_sampler;

/* A handler for late PMIs is there from load to unload. */
int pmusamp_pmi_init(void);
void pmusamp_pmi_uninit(void);

/* The usual handler is there only during a capture, so that other NMIs do not pay for it. */
int pmusamp_pmi_attach(const struct pmusamp_pmu *pmu, bool callers);
void pmusamp_pmi_detach(void);

void pmusamp_pmi_catch_up(struct pmusamp_sampler *s);

#endif
