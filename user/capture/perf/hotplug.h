/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Keeps perf events open on CPUs that come and go. An event of a whole CPU cannot be
 * opened while the CPU is offline, and is dead for good once the CPU has been offline.
 */
#ifndef PMUSAMP_CAPTURE_PERF_HOTPLUG_H
#define PMUSAMP_CAPTURE_PERF_HOTPLUG_H

#include "util/base.h"

struct hotplug_ops {
	/* False with no error means that the CPU is not ready, and it is tried again later. */
	bool (*open)(u32 cpu, void *data, GError **error);
	/* NULL for events of threads, which outlast their CPU's time offline. */
	void (*close)(u32 cpu, void *data);
};

struct hotplug;

/*
 * Call this before the first events are opened on @cpus, and then hotplug_set_open()
 * for each CPU that has them. It makes @epoll readable when it is time for a check.
 */
struct hotplug *hotplug_new(const GArray *cpus, int epoll, const struct hotplug_ops *ops, void *data);
void hotplug_free(struct hotplug *hotplug);

void hotplug_set_open(struct hotplug *hotplug, u32 cpu);

/* Closes and opens what has changed, and gives true if it opened any. Call it at every wake-up. */
bool hotplug_check(struct hotplug *hotplug);
/* For the ends of a capture: these look even if no check is due. Gaps count from the start. */
void hotplug_start(struct hotplug *hotplug);
void hotplug_stop(struct hotplug *hotplug);

/* Warnings of CPUs that were opened late, and of those that could not be; or NULL. */
char *hotplug_late_text(const struct hotplug *hotplug);
char *hotplug_failed_text(const struct hotplug *hotplug);

#define HOTPLUG_MISSED_CHILDREN \
	"threads and children that were born before that CPU came online are not counted on it"

/* The core type of a CPU that may have been offline at the start. -1 if it is none of those known. */
int hotplug_core_type(u32 cpu);
bool hotplug_fail_core_type(GError **error);

#endif
