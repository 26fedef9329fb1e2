/* SPDX-License-Identifier: GPL-2.0 */
/* Which CPUs share a core, a die, a socket or a NUMA node. */
#ifndef PMUSAMP_CAPTURE_TOPOLOGY_H
#define PMUSAMP_CAPTURE_TOPOLOGY_H

#include "util/base.h"

enum topology_level {
	LEVEL_SOCKET,
	LEVEL_DIE,
	LEVEL_CORE,
	LEVEL_NODE,
};

/* The CPUs of one core, die, socket or node. */
struct cpu_group {
	const char *name;	/* as perf has it, such as "S0-D0-C3"; interned */
	unsigned int nr_cpus;
};

struct topology {
	const char *level;	/* "core", "die", "socket" or "node" */
	GArray *groups;		/* of struct cpu_group, in order */
	GArray *indices;	/* of u32, by CPU */
};

/* Groups those of @cpus that are online now, or all if it is empty. */
struct topology *topology_new(enum topology_level level, const GArray *cpus, GError **error);
void topology_free(struct topology *topology);

/* The index of the CPU's group, or PMUSAMP_NO_ID. */
static inline u32 topology_group_of(const struct topology *topology, u32 cpu)
{
	return cpu < topology->indices->len ? g_array_index(topology->indices, u32, cpu) : PMUSAMP_NO_ID;
}

#endif
