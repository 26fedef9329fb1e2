/* SPDX-License-Identifier: GPL-2.0 */
/* Rows made by hand, for the tests of the views' arithmetic. */
#ifndef PMUSAMP_PLANTED_H
#define PMUSAMP_PLANTED_H

#include "rows/rows.h"

#define PLANTED_PERIOD 10000

/* A capture of @events, spelled as for -e, with a sample every PLANTED_PERIOD cycles. */
struct capture_info *planted_info(const char *events);

/* The default events. */
#define PLANTED_USUAL "cycles:u,cycles:k,instructions:u,instructions:k"

/* User mode alone. Without a trigger of its own, it would get a column of all cycles. */
#define PLANTED_USER "cycles/period=10000/u,instructions:u"

/* Makes @row the next of the default events: all in user mode, at a cycle a nanosecond. */
static inline const struct row *planted_next(struct row *row, u64 cycles, u64 instructions)
{
	row->time_ns += cycles;
	row->dur_ns = cycles;
	row->counted = 0xf;
	row->values[0] = cycles;
	row->values[2] = instructions;
	return row;
}

#endif
