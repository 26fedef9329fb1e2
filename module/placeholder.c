// SPDX-License-Identifier: GPL-2.0
/*
 * While an exclusive event is on a CPU, perf schedules no other hardware event
 * there, and a pinned one gives way only to an older pinned one that is enabled
 * later. Intel's pseudo-event for a guest's branch records programs nothing, so it
 * leaves us the counters.
 *
 * The price is that perf's handler runs after ours in every NMI. It acknowledges
 * whatever has overflowed and rewrites GLOBAL_CTRL, so we go by counters' values.
 */
#include <linux/kthread.h>
#include <linux/perf_event.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "placeholder.h"

/* A real-time task can keep a worker from its CPU for good. */
#define WORKER_TIMEOUT (2 * HZ)

static DEFINE_PER_CPU(struct perf_event *, placeholder);

int pmusamp_placeholder_type(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	int type;

	if (IS_ERR(event))
		return PTR_ERR(event);
	type = event->pmu->type;
	perf_event_release_kernel(event);
	return type;
}

struct clearing {
	struct work_struct work;
	struct completion done;
	struct perf_event *event;
	struct mm_struct *mm;
};

/* On the event's CPU, where perf writes the flags in interrupts. */
static void toggle_flags(struct perf_event *event, int flags)
{
	local_irq_disable();
	event->hw.flags ^= flags;
	local_irq_enable();
}

static void clear_here(struct work_struct *work)
{
	struct clearing *clearing = container_of(work, struct clearing, work);
	struct perf_event *event = clearing->event;
	struct mm_struct *mm = clearing->mm;
	/* Newer kernels keep this flag from a CPU's events. */
	int lent = ~event->hw.flags & PERF_EVENT_FLAG_USER_READ_CNT;

	toggle_flags(event, lent);
	kthread_use_mm(mm);
	mmap_write_lock(mm);
	event->pmu->event_mapped(event, mm);
	event->pmu->event_unmapped(event, mm);
	mmap_write_unlock(mm);
	kthread_unuse_mm(mm);
	toggle_flags(event, lent);
	complete(&clearing->done);
}

/*
 * perf notes each counter that it has used. The next time that the CPU runs a
 * process which has mapped an event, and so may use RDPMC, it zeroes them all
 * (perf_clear_dirty_counters()). By then they would be ours. So have that happen
 * now, by acting for a moment as if @mm had mapped the placeholder.
 */
int pmusamp_placeholder_clear_dirty(unsigned int cpu, struct mm_struct *mm)
{
	struct clearing clearing = { .event = per_cpu(placeholder, cpu), .mm = mm };
	int err = 0;

	if (!mm || !mmget_not_zero(mm))
		return -ESRCH;
	init_completion(&clearing.done);
	INIT_WORK_ONSTACK(&clearing.work, clear_here);
	queue_work_on(cpu, system_highpri_wq, &clearing.work);
	wait_for_completion_timeout(&clearing.done, WORKER_TIMEOUT);
	if (cancel_work_sync(&clearing.work))
		err = -ETIMEDOUT;
	destroy_work_on_stack(&clearing.work);
	/* The last reference tears the address space down, which is not for a hotplug callback. */
	mmput_async(mm);
	return err;
}

int pmusamp_placeholder_add(unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.config = INTEL_FIXED_VLBR_EVENT,
		.pinned = 1,
		.exclusive = 1,
	};
	int type = pmusamp_placeholder_type(cpu);
	struct perf_event *event;

	/* One that is left from before the CPU was last offline is on no PMU. */
	pmusamp_placeholder_remove(cpu);
	if (type < 0)
		return type;
	attr.type = type;
	event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	if (IS_ERR(event))
		return PTR_ERR(event);
	per_cpu(placeholder, cpu) = event;
	if (!pmusamp_placeholder_is_active(cpu))
		return -EBUSY;
	return event->hw.idx == INTEL_PMC_IDX_FIXED_VLBR ? 0 : -EOPNOTSUPP;
}

void pmusamp_placeholder_remove(unsigned int cpu)
{
	struct perf_event *event = per_cpu(placeholder, cpu);

	per_cpu(placeholder, cpu) = NULL;
	if (event)
		perf_event_release_kernel(event);
}

bool pmusamp_placeholder_is_here(void)
{
	return this_cpu_read(placeholder);
}

bool pmusamp_placeholder_was_evicted(void)
{
	struct perf_event *event = this_cpu_read(placeholder);

	return event && event->state != PERF_EVENT_STATE_ACTIVE;
}

static void read_state(void *active)
{
	*(bool *)active = pmusamp_placeholder_is_here() && !pmusamp_placeholder_was_evicted();
}

/* Asked on its CPU, as perf takes events off and puts them back to schedule another. */
bool pmusamp_placeholder_is_active(unsigned int cpu)
{
	bool active = false;

	smp_call_function_single(cpu, read_state, &active, true);
	return active;
}
