/* SPDX-License-Identifier: GPL-2.0 */
/* The errata that perf handles in code, and so are not in an event's encoding. */
#ifndef PMUSAMP_QUIRKS_H
#define PMUSAMP_QUIRKS_H

#include <linux/bits.h>

#define PMUSAMP_QUIRK_UNSUPPORTED	BIT(0)	/* AAK100: starting a counter takes a ritual */
#define PMUSAMP_QUIRK_EARLY_UNMASK	BIT(1)	/* perf unmasks LVTPC before it reloads */
#define PMUSAMP_QUIRK_LEAST_128		BIT(2)	/* HSW11, BDM11: short periods misfire */
#define PMUSAMP_QUIRK_ALIGNED_PERIOD	BIT(3)	/* BDM55: event 0x01c0 needs multiples of 64 */
#define PMUSAMP_QUIRK_SMT_LEAK		BIT(4)	/* BJ122: events 0xd0-0xd3 reach the sibling */
#define PMUSAMP_QUIRK_NO_PMC3		BIT(5)	/* TSX_FORCE_ABORT: microcode uses it */
#define PMUSAMP_QUIRK_PAIRS		BIT(6)	/* Zen: event 0x003 takes two counters */

unsigned int pmusamp_quirks(void);

#endif
