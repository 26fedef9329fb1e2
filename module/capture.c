// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "capture.h"
#include "claim.h"
#include "cpu.h"
#include "layout.h"
#include "pmi.h"
#include "spin.h"
#include "tasks.h"
#include "threads.h"

/*
 * There is one PMU, so one lock serves all control. CPU hotplug does not take
 * it: what its callbacks read (these two, and the holder's epoch) changes only
 * with cpus_read_lock() held as well.
 */
static DEFINE_MUTEX(control_lock);
static struct pmusamp_capture *holder;
static bool suspended;

void pmusamp_capture_abort(struct pmusamp_capture *capture, const struct pmusamp_cause *cause)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&capture->cause_lock, flags);
	if (!capture->cause.code)
		capture->cause = *cause;
	raw_spin_unlock_irqrestore(&capture->cause_lock, flags);
	schedule_work(&capture->abort_work);
}

struct pmusamp_cause pmusamp_capture_cause(struct pmusamp_capture *capture)
{
	struct pmusamp_cause cause;

	raw_spin_lock_irq(&capture->cause_lock);
	cause = capture->cause;
	raw_spin_unlock_irq(&capture->cause_lock);
	return cause;
}

static void set_cause(struct pmusamp_capture *capture, const struct pmusamp_cause *cause)
{
	raw_spin_lock_irq(&capture->cause_lock);
	capture->cause = *cause;
	raw_spin_unlock_irq(&capture->cause_lock);
}

/* The error for an abort that a CPU or a probe has asked for, if any has. */
static int aborted(struct pmusamp_capture *capture)
{
	switch (pmusamp_capture_cause(capture).code) {
	case PMUSAMP_CAUSE_NONE:
		return 0;
	case PMUSAMP_CAUSE_FIRMWARE:
	case PMUSAMP_CAUSE_RDPMC:
		return -EBUSY;
	case PMUSAMP_CAUSE_THREADS:
		return -ENOSPC;
	default:
		return -ENODEV;
	}
}

static struct pmusamp_sampler *local_sampler(void *capture)
{
	return ((struct pmusamp_capture *)capture)->samplers[smp_processor_id()];
}

/* Brings this CPU as far as the capture has come. */
static void join_here(void *data)
{
	struct pmusamp_capture *capture = data;

	pmusamp_cpu_join(local_sampler(capture));
	if (capture->epoch)
		pmusamp_cpu_start(local_sampler(capture));
}

static void stop_here(void *capture)
{
	pmusamp_cpu_leave(local_sampler(capture), PMUSAMP_REASON_STOP);
}

static void suspend_here(void *capture)
{
	pmusamp_cpu_leave(local_sampler(capture), PMUSAMP_REASON_SUSPEND);
}

static void offline_here(void *capture)
{
	pmusamp_cpu_leave(local_sampler(capture), PMUSAMP_REASON_OFFLINE);
}

/* Call with cpus_read_lock() held. */
static void on_its_cpus(struct pmusamp_capture *capture, smp_call_func_t function)
{
	on_each_cpu_mask(&capture->config->cpus, function, capture, true);
}

/* Rings can be mapped, so they stay as the first configuration made them. */
static int get_buffers(struct pmusamp_capture *capture)
{
	const struct pmusamp_config *config = capture->config;
	struct pmusamp_buffers *buffers = capture->buffers;
	size_t size = config->ring_kb * 1024UL;

	if (buffers)
		return buffers->size == size && cpumask_subset(&config->cpus, &buffers->cpus) ?
		       0 : -EEXIST;
	buffers = pmusamp_buffers_alloc(&config->cpus, size, &capture->readers);
	if (IS_ERR(buffers))
		return PTR_ERR(buffers);
	/* Pairs with the acquires in mmap and poll. */
	smp_store_release(&capture->buffers, buffers);
	return 0;
}

static int allocate(struct pmusamp_capture *capture, const struct pmusamp_targets *targets)
{
	unsigned int cpu;
	int err;

	capture->ns = get_pid_ns(task_active_pid_ns(current));
	capture->owner = get_pid(task_tgid(current));
	get_task_comm(capture->comm, current);
	capture->kernel_ips = !security_locked_down(LOCKDOWN_PERF);
	err = get_buffers(capture);
	if (err)
		return err;
	if (targets->nr_pids || targets->nr_tids) {
		capture->threads = pmusamp_threads_alloc(capture->config);
		if (!capture->threads)
			return -ENOMEM;
	}
	capture->samplers = kvcalloc(nr_cpu_ids, sizeof(*capture->samplers), GFP_KERNEL);
	if (!capture->samplers)
		return -ENOMEM;
	for_each_cpu(cpu, &capture->config->cpus) {
		capture->samplers[cpu] = pmusamp_cpu_alloc(capture, cpu);
		if (!capture->samplers[cpu])
			return -ENOMEM;
	}
	return 0;
}

/* Undoes as much of allocate() as was done, and drops the configuration. */
static void deallocate(struct pmusamp_capture *capture)
{
	unsigned int cpu;

	if (capture->samplers)
		for_each_cpu(cpu, &capture->config->cpus)
			pmusamp_cpu_free(capture->samplers[cpu]);
	kvfree(capture->samplers);
	pmusamp_threads_free(capture->threads);
	put_pid(capture->owner);
	put_pid_ns(capture->ns);
	kfree(capture->config);
	capture->samplers = NULL;
	capture->threads = NULL;
	capture->config = NULL;
	capture->epoch = 0;
}

static int resolve_layouts(struct pmusamp_capture *capture, struct pmusamp_cause *cause)
{
	struct pmusamp_config *config = capture->config;
	struct pmusamp_layout *layout;
	int err = 0;

	for (layout = config->layouts; layout < config->layouts + config->nr_layouts; layout++) {
		const struct pmusamp_sampler *s = capture->samplers[layout->cpu];

		err = s->saved ? pmusamp_layout_resolve(layout, config->nr_counters, &s->pmu, cause)
			       : -ENXIO;
		if (err)
			break;
	}
	return err;
}

/* Gives the PMU back: the registers first, and the reservation last. */
static void unclaim(struct pmusamp_capture *capture)
{
	cpus_read_lock();
	on_its_cpus(capture, stop_here);
	holder = NULL;
	cpus_read_unlock();
	pmusamp_claim_drop(&capture->claimed);
}

/*
 * perf cannot place the events while the PMU is claimed, and doing so writes to
 * it. So claim it once to see that it is free and how it was left, and again
 * after perf has had its turn.
 */
static int claim(struct pmusamp_capture *capture, struct pmusamp_cause *cause)
{
	unsigned int cpu = capture->config->layouts->cpu;
	int err;

	if (!pmusamp_pmu_probe(&capture->claimed)) {
		cause->code = PMUSAMP_CAUSE_NO_PMU;
		return -ENODEV;
	}
	err = pmusamp_claim_take(&capture->claimed, cpu, cause);
	if (err)
		return err;
	cpus_read_lock();
	on_its_cpus(capture, join_here);
	cpus_read_unlock();
	pmusamp_claim_drop(&capture->claimed);

	err = aborted(capture) ?: resolve_layouts(capture, cause);
	if (!err)
		return pmusamp_claim_take(&capture->claimed, cpu, cause);
	/* Undo perf's writes: with PMUSAMP_F_FORCE, they may have stopped firmware's counter. */
	if (!pmusamp_claim_take(&capture->claimed, cpu, &(struct pmusamp_cause){}))
		unclaim(capture);
	return err;
}

static int take_pmu(struct pmusamp_capture *capture, const struct pmusamp_targets *targets,
		    struct pmusamp_cause *cause)
{
	int err;

	err = allocate(capture, targets) ?: claim(capture, cause);
	if (err)
		goto err_claim;
	err = pmusamp_tasks_attach(capture, targets);
	if (err)
		goto err_tasks;
	/* Some CPU may have come online since the first claim. */
	cpus_read_lock();
	on_its_cpus(capture, join_here);
	holder = capture;
	cpus_read_unlock();
	err = aborted(capture);
	if (!err && capture->config->nr_triggers)
		err = pmusamp_pmi_attach(&capture->claimed);
	if (err)
		goto err_pmi;
	return 0;

err_pmi:
	pmusamp_tasks_detach(capture);
err_tasks:
	unclaim(capture);
err_claim:
	deallocate(capture);
	return err;
}

int pmusamp_capture_configure(struct pmusamp_capture *capture, struct pmusamp_config *config,
			      const struct pmusamp_targets *targets)
{
	struct pmusamp_cause cause = {};
	int err = -EALREADY;

	mutex_lock(&control_lock);
	if (holder == capture)
		goto out;
	set_cause(capture, &cause);
	if (holder) {
		cause.code = PMUSAMP_CAUSE_CAPTURE;
		err = -EBUSY;
	} else if (suspended) {
		err = -EAGAIN;
	} else {
		swap(capture->config, config);
		err = take_pmu(capture, targets, &cause);
	}
	if (cause.code)
		set_cause(capture, &cause);
	if (!err)
		WRITE_ONCE(capture->ended, false);
out:
	mutex_unlock(&control_lock);
	kfree(config);
	return err;
}

static void stop_locked(struct pmusamp_capture *capture)
{
	unsigned int cpu;

	if (holder != capture)
		return;
	unclaim(capture);
	/* In this order: the first waits for a grace period, ample time for a last PMI. */
	pmusamp_tasks_detach(capture);
	if (capture->config->nr_triggers)
		pmusamp_pmi_detach();
	for_each_cpu(cpu, &capture->config->cpus)
		pmusamp_cpu_finish(capture->samplers[cpu]);
	deallocate(capture);
	/* Pairs with the acquire in poll: a reader that sees the end sees the last rows. */
	smp_store_release(&capture->ended, true);
	wake_up_interruptible_all(&capture->readers);
}

int pmusamp_capture_start(struct pmusamp_capture *capture, u64 *epoch)
{
	int err;

	mutex_lock(&control_lock);
	if (holder != capture || capture->epoch) {
		err = holder == capture ? -EALREADY : -ENOTCONN;
		goto out;
	}
	cpus_read_lock();
	capture->epoch = ktime_get_ns();
	*epoch = capture->epoch;
	if (!suspended)
		on_its_cpus(capture, join_here);
	cpus_read_unlock();
	err = aborted(capture);
	if (err)
		stop_locked(capture);
out:
	mutex_unlock(&control_lock);
	return err;
}

void pmusamp_capture_stop(struct pmusamp_capture *capture)
{
	mutex_lock(&control_lock);
	stop_locked(capture);
	mutex_unlock(&control_lock);
}

static void stop_aborted(struct work_struct *work)
{
	struct pmusamp_capture *capture = container_of(work, struct pmusamp_capture, abort_work);

	mutex_lock(&control_lock);
	/* It may have been configured afresh since. */
	if (aborted(capture))
		stop_locked(capture);
	mutex_unlock(&control_lock);
}

/* The lock is dropped between rounds, so that a stop never waits for long. */
int pmusamp_capture_spin(struct pmusamp_capture *capture, u32 rounds, u32 iterations)
{
	int err = 0;

	while (rounds-- && !err) {
		mutex_lock(&control_lock);
		if (holder == capture && capture->epoch) {
			pmusamp_tasks_mark(capture);
			pmusamp_spin(iterations);
			pmusamp_tasks_mark(capture);
		} else {
			err = -ENOTCONN;
		}
		mutex_unlock(&control_lock);
		if (fatal_signal_pending(current))
			err = -EINTR;
		cond_resched();
	}
	return err;
}

struct pmusamp_capture *pmusamp_capture_alloc(void)
{
	struct pmusamp_capture *capture = kzalloc(sizeof(*capture), GFP_KERNEL_ACCOUNT);

	if (!capture)
		return NULL;
	init_waitqueue_head(&capture->readers);
	raw_spin_lock_init(&capture->cause_lock);
	INIT_WORK(&capture->abort_work, stop_aborted);
	return capture;
}

void pmusamp_capture_free(struct pmusamp_capture *capture)
{
	pmusamp_capture_stop(capture);
	cancel_work_sync(&capture->abort_work);
	pmusamp_buffers_free(capture->buffers);
	kfree(capture);
}

bool pmusamp_holder_describe(struct pmusamp_holder *description)
{
	unsigned int cpu;
	bool held;

	mutex_lock(&control_lock);
	held = holder;
	if (held) {
		*description = (struct pmusamp_holder){
			.pid = pid_vnr(holder->owner),
			.nr_cpus = cpumask_weight(&holder->config->cpus),
			.nr_counters = holder->config->nr_counters,
			.nr_threads = holder->threads ? pmusamp_threads_count(holder->threads) : 0,
			.period = holder->config->layouts->events->period,
			.interval_ns = holder->config->interval_ns,
			.epoch = holder->epoch,
		};
		strscpy(description->comm, holder->comm, sizeof(description->comm));
		for_each_cpu(cpu, &holder->config->cpus) {
			description->samples += READ_ONCE(holder->samplers[cpu]->totals.samples);
			description->dropped += READ_ONCE(holder->samplers[cpu]->stream.dropped);
		}
	}
	mutex_unlock(&control_lock);
	return held;
}

int pmusamp_holder_cpu_online(unsigned int cpu)
{
	if (holder && holder->samplers[cpu] && !suspended)
		smp_call_function_single(cpu, join_here, holder, true);
	return 0;
}

int pmusamp_holder_cpu_offline(unsigned int cpu)
{
	if (holder && holder->samplers[cpu])
		smp_call_function_single(cpu, offline_here, holder, true);
	return 0;
}

/* The counters' registers do not survive a suspend, and the boot CPU gets no hotplug call. */
void pmusamp_holder_suspend(bool asleep)
{
	mutex_lock(&control_lock);
	cpus_read_lock();
	suspended = asleep;
	if (holder)
		on_its_cpus(holder, asleep ? suspend_here : join_here);
	cpus_read_unlock();
	mutex_unlock(&control_lock);
}

/* A kernel started by kexec would take counters that are left on for firmware's. */
void pmusamp_holder_reboot(void)
{
	mutex_lock(&control_lock);
	if (holder) {
		set_cause(holder, &(struct pmusamp_cause){ .code = PMUSAMP_CAUSE_REBOOT });
		stop_locked(holder);
	}
	cpus_read_lock();
	suspended = true;
	cpus_read_unlock();
	mutex_unlock(&control_lock);
}
