// SPDX-License-Identifier: GPL-2.0
/*
 * perf exports no way to read an event from an NMI. But a software event's count
 * is always up to date, so a counter on each CPU can be read as plain memory. The
 * clocks are not, and come from the TSC instead.
 */
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "software.h"

static bool is_software(const struct pmusamp_event *event, enum perf_sw_ids id)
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

static struct perf_event *create(const struct pmusamp_event *event, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.exclude_user = !(event->modes & PMUSAMP_RING_USER),
		.exclude_kernel = !(event->modes & PMUSAMP_RING_KERNEL),
		.disabled = 1,
	};

	return perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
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

int pmusamp_software_open(struct pmusamp_software *software, struct pmusamp_cause *cause)
{
	u64 since;
	unsigned int i;

	for (i = software->config->nr_hardware; i < software->config->nr_counters; i++) {
		struct perf_event *event = software->events[i];

		/* perf turns a CPU's events off for good when it goes offline. */
		if (!needs_perf(event_at(software, i)) ||
		    (event && READ_ONCE(event->state) > PERF_EVENT_STATE_OFF))
			continue;
		event = create(event_at(software, i), software->cpu);
		if (event == ERR_PTR(-ENODEV))
			break;
		if (IS_ERR(event)) {
			*cause = (struct pmusamp_cause){
				.code = PMUSAMP_CAUSE_NO_EVENT,
				.cpu = software->cpu,
				.value = BIT(i),
			};
			return PTR_ERR(event) == -ENOMEM ? -ENOMEM : -EOPNOTSUPP;
		}
		replace(software, i, event);
	}
	since = xchg(&software->missed_since, 0);
	if (since)
		software->gap_ns += ktime_get_ns() - since;
	return 0;
}

/* Returns whether there is anything to open. */
bool pmusamp_software_note_online(struct pmusamp_software *software, bool counting)
{
	unsigned int i;

	for (i = software->config->nr_hardware; i < software->config->nr_counters; i++) {
		if (!needs_perf(event_at(software, i)))
			continue;
		if (counting)
			cmpxchg(&software->missed_since, 0, ktime_get_ns());
		return true;
	}
	return false;
}
