/* SPDX-License-Identifier: GPL-2.0 */
/* PMIs that arrive after their overflow has been dealt with. */
#ifndef PMUSAMP_LATE_PMI_H
#define PMUSAMP_LATE_PMI_H

#include <linux/types.h>

/* Returns once none can be on its way from a capture that has ended. */
void pmusamp_late_pmi_wait(void);

/* These are about the calling CPU, and can run in NMI context. */
void pmusamp_late_pmi_expect(void);
void pmusamp_late_pmi_suspect(void);
void pmusamp_late_pmi_cancel(void);
bool pmusamp_late_pmi_claim(void);
void pmusamp_late_pmi_note_stop(void);

/* Each is true once for a sample at that TSC value, or for a stop, if that was lately. */
bool pmusamp_late_pmi_excuse_by_sample(u64 ticks);
bool pmusamp_late_pmi_excuse_by_stop(void);

#endif
