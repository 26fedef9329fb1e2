/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs says about the core PMUs: their CPUs, their terms and their aliases. */
#ifndef PMUSAMP_EVENTS_PMU_H
#define PMUSAMP_EVENTS_PMU_H

#include "events/events.h"

/* Reads another tree than /sys from now on, for tests. */
void pmu_set_sysfs(const char *root);

/* Whether the kernel has a PMU of this name, of the core or not. */
bool pmu_exists(const char *name);

/* Makes @event a generic or raw event of every core type. */
void pmu_encode_generic(struct event *event, u32 type, u64 config);
void pmu_encode_raw(struct event *event, u64 config);

/* Whether it is an alias on some core type. If so, it is encoded in @event. */
bool pmu_encode_alias(struct event *event, const char *name);

/* Applies "umask=0x2", "edge", "config1=5" or an alias, in lower case, to @encoding. */
bool pmu_apply_term(const struct core_type *type, const char *term, struct encoding *encoding,
		    GError **error);

void pmu_each_alias(event_name_fn *fn, void *data);

#endif
