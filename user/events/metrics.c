// SPDX-License-Identifier: GPL-2.0
#include "events/metrics.h"

#define PER_MODE	.per_mode = true
#define PERCENT		.per_mode = true, .percent = true

const struct metric metrics[] = {
	{ "ipc", "IPC", "instructions", "cycles", "insn per cycle", PER_MODE },
	{ "cpi", "CPI", "cycles", "instructions", NULL, PER_MODE },
	{ "kernel", "Kernel's share of cycles", "cycles", "cycles", NULL,
	  .percent = true, .numerator_mode = PMUSAMP_RING_KERNEL },
	/* A clock runs in both modes, so one mode's cycles over it would be no frequency. */
	{ "ghz", "GHz", "cycles", "task-clock", "GHz" },
	{ "cpus-utilized", "CPUs utilized", "task-clock", "time", "CPUs utilized" },
	{ "branch-miss-rate", "Branch miss rate",
	  "branch-misses", "branches", "of all branches", PERCENT },
	{ "cache-miss-rate", "Cache miss rate",
	  "cache-misses", "cache-references", "of all cache refs", PERCENT },
	{ "frontend-stall-rate", "Frontend stall rate",
	  "stalled-cycles-frontend", "cycles", "frontend cycles idle", PERCENT },
	{ "backend-stall-rate", "Backend stall rate",
	  "stalled-cycles-backend", "cycles", "backend cycles idle", PERCENT },
	{ "l1-dcache-load-miss-rate", "L1-dcache load miss rate",
	  "L1-dcache-load-misses", "L1-dcache-loads", "of all L1-dcache loads", PERCENT },
	{ "l1-icache-load-miss-rate", "L1-icache load miss rate",
	  "L1-icache-load-misses", "L1-icache-loads", "of all L1-icache loads", PERCENT },
	{ "llc-load-miss-rate", "LLC load miss rate",
	  "LLC-load-misses", "LLC-loads", "of all LLC loads", PERCENT },
	{ "llc-store-miss-rate", "LLC store miss rate",
	  "LLC-store-misses", "LLC-stores", "of all LLC stores", PERCENT },
	{ "dtlb-load-miss-rate", "dTLB load miss rate",
	  "dTLB-load-misses", "dTLB-loads", "of all dTLB loads", PERCENT },
	{ "dtlb-store-miss-rate", "dTLB store miss rate",
	  "dTLB-store-misses", "dTLB-stores", "of all dTLB stores", PERCENT },
	{ "itlb-load-miss-rate", "iTLB load miss rate",
	  "iTLB-load-misses", "iTLB-loads", "of all iTLB loads", PERCENT },
	{}
};

const struct metric *metric_find(const char *name)
{
	for_each_metric(metric)
		if (!g_ascii_strcasecmp(metric->name, name))
			return metric;
	return NULL;
}
