/* SPDX-License-Identifier: GPL-2.0 */
/* Measures what it costs the kernel to count a system call or a fault. */
#ifndef PMUSAMP_CAPTURE_PERF_ENTRY_COSTS_H
#define PMUSAMP_CAPTURE_PERF_ENTRY_COSTS_H

#include "events/entries.h"

/* On the first core type, whose PMU must be free. What cannot be measured is 0. */
struct entry_costs entry_costs_measure(void);

#endif
