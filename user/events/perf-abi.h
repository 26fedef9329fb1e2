/* SPDX-License-Identifier: GPL-2.0 */
/*
 * <linux/perf_event.h>, with what the tool uses of it that Linux 5.10's lacks.
 * The kernel that runs may be newer than the headers, so it is asked all the same.
 */
#ifndef PMUSAMP_EVENTS_PERF_ABI_H
#define PMUSAMP_EVENTS_PERF_ABI_H

#include <linux/perf_event.h>

/* These are enumerators where they exist, so they cannot be tested for. Their values are ABI. */
#define PERF_COUNT_SW_CGROUP_SWITCHES	11
#define PERF_FORMAT_LOST		(1U << 4)

#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT		32
#endif

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID	(1 << 14)
/* The attribute's bit came with it, and was the first reserved one until then. */
#define PERF_ATTR_BUILD_ID		__reserved_1
#else
#define PERF_ATTR_BUILD_ID		build_id
#endif

#endif
