/* SPDX-License-Identifier: GPL-2.0 */
/* What a capture is to do. It is read from netlink, checked, and completed by layout.c. */
#ifndef PMUSAMP_CONFIG_H
#define PMUSAMP_CONFIG_H

#include <linux/cpumask.h>
#include <linux/perf_event.h>
#include <linux/pmusamp.h>
#include <net/netlink.h>

struct pmusamp_event {
	u32 type;
	u32 modes;
	u64 config;
	u64 period;
	u32 marker_cost;	/* kept out of the period */

	/* Where perf would put it, and how: see layout.c. */
	bool fixed;
	u32 index;
	u32 rdpmc;
	u32 msr;
	u64 select;
};

/* What the sampler's work costs, as its client has measured it. */
struct pmusamp_costs {
	u32 sample_ns;
	u32 counts[PMUSAMP_MAX_TRIGGERS][PMUSAMP_NR_WORK];	/* kept out of the periods */
};

struct pmusamp_layout {
	u32 id;
	u32 cpu;
	u32 core_type;
	struct pmusamp_costs costs;
	struct pmusamp_event events[PMUSAMP_MAX_COUNTERS];
};

struct pmusamp_config {
	struct cpumask cpus;
	u32 flags;
	u32 ring_kb;
	u32 max_overhead;
	u32 max_threads;
	bool callers;
	u32 max_callers;
	u64 interval_ns;
	unsigned int nr_counters;
	unsigned int nr_hardware;	/* the first so many; the rest are software events */
	unsigned int nr_triggers;
	unsigned int nr_layouts;
	struct pmusamp_layout layouts[PMUSAMP_MAX_LAYOUTS];
};

struct pmusamp_targets {
	const u32 *pids;
	const u32 *tids;
	unsigned int nr_pids;
	unsigned int nr_tids;
	bool has_cgroup;
	int cgroup_fd;
};

/* The module's parameters. */
struct pmusamp_defaults {
	u64 period_cycles;
	u64 interval_ns;
	u64 ring_kb;
	u64 max_overhead;
};

extern struct pmusamp_defaults pmusamp_defaults;

struct genl_info;

extern const struct nla_policy pmusamp_policy[];

/* Reads a CONFIGURE message. @targets then points into it. */
int pmusamp_config_parse(struct pmusamp_config *config, struct pmusamp_targets *targets,
			 struct genl_info *info);

/* Reads a SET_COST message. Returns the number of triggers that it has costs for, or an error. */
int pmusamp_config_parse_costs(struct pmusamp_costs *costs, u32 *cpu, struct genl_info *info);

/* A pinned perf event on @cpu that counts the same, and has yet to be enabled. */
static inline struct perf_event *pmusamp_event_create(const struct pmusamp_event *event,
						      unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.exclude_user = !(event->modes & PMUSAMP_RING_USER),
		.exclude_kernel = !(event->modes & PMUSAMP_RING_KERNEL),
		.pinned = 1,
		.disabled = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
}

/* As with the default events, for which the quick paths have no loops. */
static inline bool pmusamp_config_is_four_hardware(const struct pmusamp_config *config)
{
	return config->nr_counters == 4 && config->nr_hardware == 4;
}

static inline bool pmusamp_event_is_cycles(const struct pmusamp_event *event)
{
	return event->type == PERF_TYPE_HARDWARE &&
	       (event->config & PERF_HW_EVENT_MASK) == PERF_COUNT_HW_CPU_CYCLES;
}

#endif
