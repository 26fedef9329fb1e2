/* SPDX-License-Identifier: GPL-2.0 */
/* Groups of perf events: the members of one count together, and are read at one moment. */
#ifndef PMUSAMP_CAPTURE_PERF_GROUP_H
#define PMUSAMP_CAPTURE_PERF_GROUP_H

#include "capture/cgroup.h"
#include "capture/perf/ring.h"
#include "events/request.h"

#define MAX_MEMBERS (MAX_EVENTS + PMUSAMP_MAX_TRIGGERS + 6)

/* What a member's samples mean. */
enum role {
	ROLE_NONE,		/* it takes none */
	ROLE_TRIGGER,
	ROLE_TIMER,
	ROLE_SWITCH,
	ROLE_RENAME,
	ROLE_MARKER,
	ROLE_STOP,
	ROLE_DRAIN,		/* only that the PEBS buffer was drained */
};

struct member {
	struct perf_event_attr attr;
	enum role role;
	int counter;		/* the plan's counter that has its value, or -1 */
	unsigned int trigger;	/* with ROLE_TRIGGER: the counter whose period it has */
	const char *name;
};

/* What groups are opened from. The first member is the leader: a dummy event, or a trigger. */
struct group_spec {
	u32 layout;		/* the core type */
	bool inherit;
	unsigned int nr_members;
	unsigned int reader;	/* the member through which the group is read */
	struct member members[MAX_MEMBERS];
};

struct group_options {
	bool inherit;
	bool on_exec;
	bool takes_turns;	/* rather than fail when the counters are taken */
	bool counts_losses;
};

struct group_spec *group_spec_new(u32 layout, const struct group_options *options);
/* A software event of user mode, which anyone may open. */
struct member *group_spec_add_software(struct group_spec *spec, u64 config, const char *name);
struct member *group_spec_add_counter(struct group_spec *spec, const struct plan *plan, unsigned int index);
/* Puts the last member in the place of the dummy leader. */
void group_spec_lead_with_last(struct group_spec *spec);
/*
 * Such a group is then read through another member, as each field that a read gives
 * would otherwise lengthen every sample. Call this once all members have been added.
 */
void group_spec_add_reader(struct group_spec *spec, bool counts_losses);

/* A thread, a CPU, or a thread or a cgroup while it is on a CPU. -1 stands for any. */
struct site {
	pid_t tid;
	int cpu;
	const struct cgroup *cgroup;	/* or NULL */
};

struct group {
	const struct group_spec *spec;
	struct site site;
	unsigned int nr_fds;
	int fds[];		/* by member */
};

/* Opens it disabled. NULL with no error means that the thread or the CPU has gone. */
struct group *group_open(const struct group_spec *spec, struct site site, GError **error);
void group_free(struct group *group);
DEFINE_OWNED(group)

void group_enable(const struct group *group, bool on);

/* Totals since the start, those of the threads that inherited the group included. */
struct reading {
	u64 running_ns;
	u64 lost;		/* samples that found no room in the ring */
	u64 counts[MAX_EVENTS];	/* by the plan's counter */
};

/* Leaves the counts of other groups as they are. Fails if the group has lost its counters. */
bool group_read(const struct group *group, struct reading *reading, GError **error);

/* The error for when someone else has the whole PMU. */
bool fail_pmu_busy(GError **error);

#endif
