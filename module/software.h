/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's counts of perf's software events and tracepoints, to be read beside the PMU's. */
#ifndef PMUSAMP_SOFTWARE_H
#define PMUSAMP_SOFTWARE_H

#include <asm/tsc.h>

#include "config.h"

/* The clocks wrap after 18 minutes, and every counter is read far more often than that. */
#define PMUSAMP_CLOCK_SHIFT 24

/* The arrays go by an event's place in the layout. */
struct pmusamp_software {
	local64_t *counts[PMUSAMP_MAX_COUNTERS];	/* NULL for a clock */
	local64_t switches;
	u64 clock_mult;

	const struct pmusamp_config *config;
	unsigned int cpu;
	struct perf_event *events[PMUSAMP_MAX_COUNTERS];
	local64_t none;			/* stands in until an event is open */
	u64 missed_since;
	u64 gap_ns;
};

void pmusamp_software_init(struct pmusamp_software *software, const struct pmusamp_config *config,
			   unsigned int cpu);
void pmusamp_software_uninit(struct pmusamp_software *software);

/*
 * Opens the events, unless that has been done or the CPU is offline. perf takes the
 * hotplug lock for this, so a hotplug callback can only note that it is needed.
 */
int pmusamp_software_open(struct pmusamp_software *software, struct pmusamp_cause *cause);
bool pmusamp_software_note_online(struct pmusamp_software *software);

/* Once they are open, or the capture is over. @epoch is 0 if it is not counting. */
void pmusamp_software_end_gap(struct pmusamp_software *software, u64 epoch);

static inline u64 pmusamp_software_mask(const struct pmusamp_software *software, unsigned int index)
{
	return software->counts[index] ? U64_MAX : U64_MAX >> PMUSAMP_CLOCK_SHIFT;
}

/* perf counts a switch only after the probe has ended the row, so it would be the next thread's. */
static inline void pmusamp_software_count_switch(struct pmusamp_software *software)
{
	local64_inc(&software->switches);
}

/* Any context, NMI included, on its CPU. */
static __always_inline u64 pmusamp_software_read(const struct pmusamp_software *software,
						 unsigned int index)
{
	local64_t *count = READ_ONCE(software->counts[index]);

	if (count)
		return local64_read(count);
	return rdtsc() * software->clock_mult >> PMUSAMP_CLOCK_SHIFT;
}

#endif
