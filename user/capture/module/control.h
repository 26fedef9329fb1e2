/* SPDX-License-Identifier: GPL-2.0 */
/* The module's device and its netlink commands. */
#ifndef PMUSAMP_CAPTURE_MODULE_CONTROL_H
#define PMUSAMP_CAPTURE_MODULE_CONTROL_H

#include "capture/cgroup.h"
#include "events/events.h"

struct control {
	struct nl_sock *socket;
	int family;
	int device;
	u64 as_counted;		/* the last setup's triggers whose periods keep no cost out */
};

struct module_status {
	char release[32];
	u64 features;
	u64 period_cycles;
	u64 interval_ns;
	u32 ring_kb;
	u32 max_overhead;
	u32 pmu_version;	/* 0 with no PMU */
	u32 nr_general;
	u32 nr_fixed;
	bool held;
	bool by_placeholders;	/* how the holder keeps perf off */
	u64 firmware_counters;
	struct pmusamp_holder holder;
	struct pmusamp_cause cause;
};

/* CPUs that are alike, to the kernel and in their silicon. */
struct module_layout {
	int cpu;		/* one of them, or -1 if the capture has none */
	unsigned int pmu;	/* its index for core_type(), and so in an event's encodings */
};

/* A CONFIGURE message. Zeroes and NULLs leave things to the module. */
struct module_setup {
	u32 flags;
	const GArray *cpus;
	const GArray *pids;
	const GArray *tids;
	const struct cgroup *cgroup;
	u32 ring_kb;
	u32 max_overhead;
	u32 max_threads;
	bool callers;
	u32 max_callers;
	u64 interval_ns;
	const GArray *counters;			/* of struct event */
	struct module_layout layouts[MAX_CORE_TYPES];	/* by the description's core types */
	const struct capture_info *costs;
};

/* With @load, an installed module is loaded if need be. Fails with ERROR_UNAVAILABLE. */
struct control *control_open(bool load, GError **error);
void control_free(struct control *control);
DEFINE_OWNED(control)

bool control_status(struct control *control, struct module_status *status, GError **error);
/* An array of u32 by CPU, as in PMUSAMP_A_CORE_TYPES. It is empty unless the CPU is a hybrid. */
GArray *control_core_types(struct control *control, GError **error);
bool control_configure(struct control *control, const struct module_setup *setup, GError **error);
bool control_start(struct control *control, u64 *epoch_ns, GError **error);
bool control_stop(struct control *control, GError **error);
/* Needs PMUSAMP_FEATURE_PAUSE. */
bool control_pause(struct control *control, bool paused, GError **error);
bool control_spin(struct control *control, u32 rounds, u32 iterations, GError **error);
/* Needs PMUSAMP_FEATURE_SET_COST. It sends @costs' times, and what the triggers have counted. */
bool control_set_cost(struct control *control, u32 cpu, const struct core_type_info *costs,
		      unsigned int nr_triggers, GError **error);

#endif
