/* SPDX-License-Identifier: GPL-2.0 */
/* PMIs that arrive after their overflow has been dealt with. */
#ifndef PMUSAMP_LATE_H
#define PMUSAMP_LATE_H

#include <linux/types.h>

int pmusamp_late_init(void);
void pmusamp_late_uninit(void);

/* These are about the calling CPU, and can run in NMI context. */
void pmusamp_late_expect(void);
void pmusamp_late_suspect(void);
void pmusamp_late_cancel(void);
bool pmusamp_late_claim(void);
void pmusamp_late_note_stop(void);

#endif
