/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the cost of a sample during a capture, from a few of each block's
 * records. The module's period and governor go by it, and so does the summary.
 */
#ifndef PMUSAMP_CAPTURE_MODULE_MONITOR_H
#define PMUSAMP_CAPTURE_MODULE_MONITOR_H

#include "trace/feed.h"

struct monitor;

struct monitor *monitor_new(const struct capture_info *info);
void monitor_free(struct monitor *monitor);

/* Returns the costs of the @block's CPU if they have moved since they were last given, or NULL. */
const struct core_type_info *monitor_look(struct monitor *monitor, const struct block *block);

/* Adds to the @outcome's uncertainty, for a @cpu whose rows hold this @work in @ns. */
void monitor_add_cpu(const struct monitor *monitor, u32 cpu, const u64 work[PMUSAMP_NR_WORK], u64 ns,
		     struct outcome *outcome);

/* Sets the @outcome's costs. */
void monitor_finish(const struct monitor *monitor, struct outcome *outcome);

#endif
