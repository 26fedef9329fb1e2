// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's events only have to be disabled, as what they have counted since its last row is still
 * its own afterwards. A whole CPU may by then run another thread, so its row ends as at a stop.
 */
#include "capture/perf/pause.h"

#include <sys/ioctl.h>

static void end_row(struct decoder *decoder, struct event_set *set, u64 now)
{
	for (unsigned int i = 0; i < set->group->nr_fds; i++)
		if (set->group->spec->members[i].role == ROLE_STOP)
			ioctl(set->group->fds[i], PERF_EVENT_IOC_DISABLE, 0);
	decoder_flush_cpu(decoder, set, PMUSAMP_REASON_STOP, now);
	set->ring->closed = true;
}

void event_sets_pause(struct event_sets *sets)
{
	u64 now;

	event_sets_sample_last(sets);
	event_sets_enable(sets, false);
	now = monotonic_ns();
	perf_rings_read(&sets->buffers, now, decode, sets->decoder);
	for_each_pointer(struct event_set, set, sets->all)
		if (!set->task)
			end_row(sets->decoder, set, now);
}

/* What a CPU counted between its last sample and the pause is no known thread's, and is skipped. */
static void begin_row(struct decoder *decoder, struct event_set *set)
{
	struct cpu_ring *ring = set->ring;
	struct reading reading = {};

	if (group_read(set->group, &reading, decoder->failure ? NULL : &decoder->failure)) {
		memcpy(set->sum->counts, reading.counts, decoder->setup->info->nr_counters * sizeof(u64));
		set->sum->running_ns = reading.running_ns;
	}
	ring->closed = false;
	ring->running = PMUSAMP_NO_ID;
	ring->steady_baseline = NULL;
	ring->last_ns = monotonic_ns();
	ring->enabled_ns = excess(ring->last_ns, reading.running_ns);
}

void event_sets_resume(struct event_sets *sets)
{
	for_each_pointer(struct event_set, set, sets->all)
		if (!set->task)
			begin_row(sets->decoder, set);
	event_sets_enable(sets, true);
}
