// SPDX-License-Identifier: GPL-2.0
#include "rows/level.h"

#include <linux/perf_event.h>

#define NUMBER_MASK 0xf

/* perf says it twice: with a bit, and for newer kinds of memory only with a number. */
static const struct {
	u64 bits;
	unsigned int number;
	const char *hit;
	const char *miss;
} levels[] = {
	{ PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, "L1", "L1-miss" },
	{ PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, "LFB" },
	{ PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, "L2", "L2-miss" },
	{ PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, "L3", "L3-miss" },
	{ 0, PERF_MEM_LVLNUM_L4, "L4" },
	{ PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, "RAM" },
	{ 0, PERF_MEM_LVLNUM_PMEM, "PMEM" },
	{ PERF_MEM_LVL_IO, 0, "IO" },
	{ PERF_MEM_LVL_UNC, 0, "uncached" },
};

const char *level_name(u64 source)
{
	unsigned int number = source >> PERF_MEM_LVLNUM_SHIFT & NUMBER_MASK;
	u64 bits = source >> PERF_MEM_LVL_SHIFT;

	if (source & PERF_MEM_S(REMOTE, REMOTE) ||
	    bits & (PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2 | PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2))
		return "remote";
	for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
		if (bits & levels[i].bits || (number && number == levels[i].number))
			return bits & PERF_MEM_LVL_MISS ? levels[i].miss : levels[i].hit;
	return NULL;
}
