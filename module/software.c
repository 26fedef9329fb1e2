// SPDX-License-Identifier: GPL-2.0
/*
 * perf exports no way to read an event from an NMI. But a software event's count
 * is always up to date, so a counter on each CPU can be read as plain memory. The
 * clocks are not, and come from the TSC instead.
 */
#include <linux/cpu.h>
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "software.h"

/* perf counts these after the switch probe too, so they would be the wrong thread's. */
#define CGROUP_SWITCHES	11
#define HOTPLUG_TRIES	3

static bool is_software(const struct pmusamp_event *event, u64 id)
{
	return event->type == PERF_TYPE_SOFTWARE && event->config == id;
}

static bool is_clock(const struct pmusamp_event *event)
{
	return is_software(event, PERF_COUNT_SW_CPU_CLOCK) ||
	       is_software(event, PERF_COUNT_SW_TASK_CLOCK);
}

static bool needs_perf(const struct pmusamp_event *event)
{
	return !is_clock(event) && !is_software(event, PERF_COUNT_SW_CONTEXT_SWITCHES);
}

/* They are the same on every core type. */
static const struct pmusamp_event *event_at(const struct pmusamp_software *software, unsigned int i)
{
	return &software->config->layouts->events[i];
}

void pmusamp_software_init(struct pmusamp_software *software, const struct pmusamp_config *config,
			   unsigned int cpu)
{
	unsigned int i;

	software->config = config;
	software->cpu = cpu;
	software->clock_mult = div_u64((u64)NSEC_PER_MSEC << PMUSAMP_CLOCK_SHIFT, tsc_khz ?: 1);
	for (i = config->nr_hardware; i < config->nr_counters; i++) {
		const struct pmusamp_event *event = event_at(software, i);

		if (needs_perf(event))
			software->counts[i] = &software->none;
		else if (!is_clock(event))
			software->counts[i] = event->modes & PMUSAMP_RING_KERNEL ?
					      &software->switches : &software->none;
	}
}

void pmusamp_software_uninit(struct pmusamp_software *software)
{
	unsigned int i;

	for (i = software->config->nr_hardware; i < software->config->nr_counters; i++)
		if (software->events[i])
			perf_event_release_kernel(software->events[i]);
}

/* The new event goes on from the old one's count, which stopped when the CPU went offline. */
static void replace(struct pmusamp_software *software, unsigned int i, struct perf_event *event)
{
	struct perf_event *old = software->events[i];

	local64_set(&event->count, local64_read(software->counts[i]));
	/* Pairs with the load in pmusamp_software_read(), on the event's CPU. */
	smp_store_release(&software->counts[i], &event->count);
	software->events[i] = event;
	/* Readers keep interrupts off, so after this IPI none has the old pointer. */
	perf_event_enable(event);
	if (old)
		perf_event_release_kernel(old);
}

static bool is_online(unsigned int cpu)
{
	bool online;

	cpus_read_lock();
	online = cpu_online(cpu);
	cpus_read_unlock();
	return online;
}

/* NULL if the CPU is offline. perf gives the same error for that as for some dead events. */
static struct perf_event *create_if_online(const struct pmusamp_event *event, unsigned int cpu)
{
	struct perf_event *created = ERR_PTR(-ENODEV);
	int tries;

	for (tries = 0; tries < HOTPLUG_TRIES && created == ERR_PTR(-ENODEV); tries++) {
		created = pmusamp_event_create(event, cpu);
		if (created == ERR_PTR(-ENODEV) && !is_online(cpu))
			return NULL;
	}
	return created;
}

static int blame(struct pmusamp_cause *cause, enum pmusamp_cause_code code, unsigned int cpu,
		 unsigned int index)
{
	*cause = (struct pmusamp_cause){ .code = code, .cpu = cpu, .value = BIT(index) };
	return -EOPNOTSUPP;
}

int pmusamp_software_open(struct pmusamp_software *software, struct pmusamp_cause *cause)
{
	unsigned int i;

	for (i = software->config->nr_hardware; i < software->config->nr_counters; i++) {
		struct perf_event *event = software->events[i];

		if (is_software(event_at(software, i), CGROUP_SWITCHES))
			return blame(cause, PMUSAMP_CAUSE_NEEDS_PERF, software->cpu, i);
		/* perf detaches a CPU's events for good when it goes offline. */
		if (!needs_perf(event_at(software, i)) ||
		    (event && READ_ONCE(event->attach_state) & PERF_ATTACH_CONTEXT))
			continue;
		event = create_if_online(event_at(software, i), software->cpu);
		if (!event)
			break;
		if (IS_ERR(event)) {
			int err = blame(cause, PMUSAMP_CAUSE_NO_EVENT, software->cpu, i);

			return PTR_ERR(event) == -ENOMEM ? -ENOMEM : err;
		}
		replace(software, i, event);
	}
	return 0;
}

/* Returns whether there is anything to open. */
bool pmusamp_software_note_online(struct pmusamp_software *software)
{
	unsigned int i;

	for (i = software->config->nr_hardware; i < software->config->nr_counters; i++) {
		if (needs_perf(event_at(software, i))) {
			cmpxchg(&software->missed_since, 0, ktime_get_ns());
			return true;
		}
	}
	return false;
}

void pmusamp_software_end_gap(struct pmusamp_software *software, u64 epoch)
{
	u64 since = xchg(&software->missed_since, 0);

	if (since && epoch)
		software->gap_ns += ktime_get_ns() - max(since, epoch);
}
