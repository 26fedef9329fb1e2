/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Plain perf counters beside a capture, for what its rows cannot give: software
 * events and tracepoints with the module, and each interval's share of a counter.
 */
#ifndef PMUSAMP_CAPTURE_STAT_BESIDE_H
#define PMUSAMP_CAPTURE_STAT_BESIDE_H

#include "events/request.h"

struct beside;

/* As the kernel gives it. */
struct count {
	u64 value;
	u64 enabled_ns;
	u64 running_ns;
};

/* Opens a counter of @event on a thread or a CPU; -1 and errno on failure. */
int counter_open(const struct event *event, unsigned int core_type, pid_t tid, int cpu,
		 bool inherit, bool on_exec);
struct count counter_read(int fd);

/* Whether such counters can follow @request's targets, and divide them as it asks. */
bool beside_can_serve(const struct request *request);

/* Opens @events on @request's targets. Call it before the command is forked, which inherits them. */
struct beside *beside_new(const GArray *events, const struct request *request, GError **error);
void beside_free(struct beside *beside);

/* Leaves out all counts so far. With @interval_ns, a thread reads them at each tick from @epoch_ns. */
void beside_start(struct beside *beside, u64 epoch_ns, u64 interval_ns);

/* Moves on to the next tick, or to the present if @last. */
void beside_advance(struct beside *beside, bool last);

/* What the last advance added to an event on @cpu, or on all with PMUSAMP_NO_ID. */
struct count beside_count(const struct beside *beside, unsigned int event, u32 cpu);

#endif
