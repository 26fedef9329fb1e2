/* SPDX-License-Identifier: GPL-2.0 */
/* Sampling by the counters' overflow interrupt, which is an NMI. */
#ifndef PMUSAMP_PMI_H
#define PMUSAMP_PMI_H

#include "sampler.h"

int pmusamp_pmi_init(void);
void pmusamp_pmi_uninit(void);

/* The handler is there only during a capture, so that other NMIs do not pay for it. */
int pmusamp_pmi_attach(void);
void pmusamp_pmi_detach(void);

/* Call on a CPU whose triggers are about to stop. */
void pmusamp_pmi_expect_late(void);

#endif
