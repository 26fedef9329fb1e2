// SPDX-License-Identifier: GPL-2.0
#include <linux/cpu.h>
#include <linux/sched/signal.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "capture.h"
#include "cpu.h"
#include "layout.h"
#include "pmi.h"
#include "spin.h"
#include "threads.h"

/*
 * There is one PMU, so one lock serves all control. CPU hotplug does not take
 * it: what its callbacks read (these two, and the holder's epoch and pause)
 * changes only with cpus_read_lock() held as well.
 */
static DEFINE_MUTEX(control_lock);
static struct pmusamp_capture *holder;
static bool suspended;

static struct pmusamp_cpu *this_cpu(void *capture)
{
	return ((struct pmusamp_capture *)capture)->cpus[smp_processor_id()];
}

/* Brings this CPU as far as the capture has come. */
static void join_here(void *data)
{
	struct pmusamp_capture *capture = data;

	pmusamp_cpu_join(this_cpu(capture));
	if (capture->epoch && !capture->paused)
		pmusamp_cpu_start(this_cpu(capture), capture->epoch, capture->kernel_ips);
}

static void repair_here(void *capture)
{
	if (this_cpu(capture)->joined)
		pmusamp_registers_repair(&this_cpu(capture)->registers);
}

static void find_layout_here(void *capture)
{
	pmusamp_cpu_find_layout(this_cpu(capture));
}

static void stop_here(void *capture)
{
	pmusamp_cpu_leave(this_cpu(capture), PMUSAMP_REASON_STOP);
}

static void suspend_here(void *capture)
{
	pmusamp_cpu_leave(this_cpu(capture), PMUSAMP_REASON_SUSPEND);
}

static void offline_here(void *capture)
{
	pmusamp_cpu_leave(this_cpu(capture), PMUSAMP_REASON_OFFLINE);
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

	capture->owner = get_pid(task_tgid(current));
	get_task_comm(capture->comm, current);
	pmusamp_claim_init(&capture->claim, capture->config->flags & PMUSAMP_F_FORCE);
	capture->kernel_ips = !security_locked_down(LOCKDOWN_PERF);
	err = pmusamp_tasks_init(&capture->tasks, capture->config, targets, &capture->failure) ?:
	      get_buffers(capture);
	if (err)
		return err;
	capture->cpus = kvcalloc(nr_cpu_ids, sizeof(*capture->cpus), GFP_KERNEL);
	if (!capture->cpus)
		return -ENOMEM;
	for_each_cpu(cpu, &capture->config->cpus) {
		capture->cpus[cpu] = pmusamp_cpu_alloc(cpu, capture->config,
						       &capture->buffers->of[cpu], &capture->tasks,
						       &capture->failure);
		if (!capture->cpus[cpu])
			return -ENOMEM;
	}
	return 0;
}

/* Undoes as much of allocate() as was done, and drops the configuration. */
static void deallocate(struct pmusamp_capture *capture)
{
	unsigned int cpu;

	if (capture->cpus)
		for_each_cpu(cpu, &capture->config->cpus)
			pmusamp_cpu_free(capture->cpus[cpu]);
	kvfree(capture->cpus);
	pmusamp_tasks_uninit(&capture->tasks);
	pmusamp_claim_uninit(&capture->claim);
	put_pid(capture->owner);
	kfree(capture->config);
	capture->cpus = NULL;
	capture->config = NULL;
	capture->epoch = 0;
	capture->paused = false;
}

/* The counters that firmware holds on any of the CPUs. */
static u64 find_firmware(const struct pmusamp_capture *capture)
{
	u64 counters = 0;
	unsigned int cpu;

	for_each_cpu(cpu, &capture->config->cpus)
		counters |= pmusamp_controls_enabled(&capture->cpus[cpu]->registers.found);
	return counters;
}

static void blame_firmware(const struct pmusamp_capture *capture, u64 counters,
			   struct pmusamp_cause *cause)
{
	unsigned int cpu;

	for_each_cpu(cpu, &capture->config->cpus) {
		const struct pmusamp_registers *regs = &capture->cpus[cpu]->registers;
		u64 held = pmusamp_controls_enabled(&regs->found) & counters;

		if (held) {
			*cause = pmusamp_controls_blame(&regs->found, held, &regs->pmu, cpu);
			return;
		}
	}
}

static int resolve_layout(const struct pmusamp_capture *capture, struct pmusamp_layout *layout,
			  struct pmusamp_cause *cause)
{
	const struct pmusamp_config *config = capture->config;
	const struct pmusamp_cpu *cpu = capture->cpus[layout->cpu];
	u64 in_the_way;
	int err;

	if (!cpu->joined)
		return -ENXIO;
	err = pmusamp_layout_resolve(layout, config->nr_hardware, &cpu->registers.pmu,
				     config->flags & PMUSAMP_F_FORCE ? 0 : capture->firmware,
				     &in_the_way, cause);
	if (in_the_way)
		blame_firmware(capture, in_the_way, cause);
	return err;
}

/* Keeps perf off the CPUs that are online, and calls @function on them. Hold cpus_read_lock(). */
static int claim_cpus(struct pmusamp_capture *capture, bool only_if_free, smp_call_func_t function,
		      struct pmusamp_cause *cause)
{
	unsigned int cpu;
	int err;

	for_each_cpu_and(cpu, &capture->config->cpus, cpu_online_mask) {
		err = pmusamp_claim_cpu(&capture->claim, cpu, only_if_free, cause);
		if (err)
			return err;
		smp_call_function_single(cpu, function, capture, true);
	}
	return 0;
}

static int claim_all(struct pmusamp_capture *capture, bool only_if_free, smp_call_func_t function,
		     struct pmusamp_cause *cause)
{
	int err = pmusamp_claim_take(&capture->claim, capture->config->layouts->cpu, cause);

	if (err)
		return err;
	cpus_read_lock();
	err = claim_cpus(capture, only_if_free, function, cause);
	cpus_read_unlock();
	if (err)
		pmusamp_claim_drop(&capture->claim);
	return err;
}

/* Gives the PMU back: the registers first, and the claim last. */
static void unclaim(struct pmusamp_capture *capture)
{
	cpus_read_lock();
	on_its_cpus(capture, stop_here);
	holder = NULL;
	cpus_read_unlock();
	pmusamp_claim_drop(&capture->claim);
}

/*
 * perf cannot place the events while the PMU is claimed, and doing so writes to
 * it. So claim it once to see that it is free and how it was left, and again
 * after perf has had its turn.
 */
static int claim(struct pmusamp_capture *capture, struct pmusamp_cause *cause)
{
	struct pmusamp_config *config = capture->config;
	unsigned int i;
	int err;

	err = claim_all(capture, true, join_here, cause);
	if (err)
		return err;
	pmusamp_claim_drop(&capture->claim);
	WRITE_ONCE(capture->firmware, find_firmware(capture));

	err = pmusamp_failure_errno(&capture->failure);
	for (i = 0; i < config->nr_layouts && !err; i++)
		err = resolve_layout(capture, &config->layouts[i], cause);
	if (!err)
		return claim_all(capture, false, repair_here, cause);
	if (!claim_all(capture, false, repair_here, &(struct pmusamp_cause){}))
		unclaim(capture);
	return err;
}

/* Opens the software events that online CPUs lack. Hotplug must not be held off. */
static int open_software(struct pmusamp_capture *capture)
{
	struct pmusamp_cause cause = {};
	unsigned int cpu;
	int err = 0;

	for_each_cpu(cpu, &capture->config->cpus) {
		struct pmusamp_software *software = &capture->cpus[cpu]->sampler.software;

		err = pmusamp_software_open(software, &cause);
		pmusamp_software_end_gap(software, suspended ? 0 : capture->epoch);
		if (err) {
			pmusamp_failure_report(&capture->failure, &cause);
			break;
		}
	}
	return err;
}

static void reopen_software(struct work_struct *work)
{
	struct pmusamp_capture *capture = container_of(work, struct pmusamp_capture, software_work);

	mutex_lock(&control_lock);
	if (holder == capture)
		open_software(capture);
	mutex_unlock(&control_lock);
}

static int take_pmu(struct pmusamp_capture *capture, const struct pmusamp_targets *targets,
		    struct pmusamp_cause *cause)
{
	int err;

	err = allocate(capture, targets) ?: open_software(capture) ?: claim(capture, cause);
	if (err)
		goto err_claim;
	err = pmusamp_tasks_attach(&capture->tasks, targets);
	if (err)
		goto err_tasks;
	/* Some CPU may have come online since the first claim. */
	cpus_read_lock();
	err = claim_cpus(capture, false, join_here, cause);
	on_its_cpus(capture, find_layout_here);
	holder = capture;
	cpus_read_unlock();
	err = err ?: pmusamp_failure_errno(&capture->failure);
	if (!err && capture->config->nr_triggers)
		err = pmusamp_pmi_attach(&capture->claim.pmu, capture->config->callers);
	if (err)
		goto err_pmi;
	return 0;

err_pmi:
	pmusamp_tasks_detach(&capture->tasks);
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
	pmusamp_failure_set(&capture->failure, &cause);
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
		pmusamp_failure_set(&capture->failure, &cause);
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
	pmusamp_tasks_detach(&capture->tasks);
	if (capture->config->nr_triggers)
		pmusamp_pmi_detach();
	for_each_cpu(cpu, &capture->config->cpus)
		pmusamp_sampler_finish(&capture->cpus[cpu]->sampler);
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
	/* A CPU may have come online before the capture could see that. */
	open_software(capture);
	cpus_read_lock();
	capture->epoch = ktime_get_ns();
	*epoch = capture->epoch;
	if (!suspended)
		on_its_cpus(capture, join_here);
	cpus_read_unlock();
	err = pmusamp_failure_errno(&capture->failure);
	if (err)
		stop_locked(capture);
out:
	mutex_unlock(&control_lock);
	return err;
}

/* The CPUs leave the capture and join it again, as they do around a suspend. */
int pmusamp_capture_pause(struct pmusamp_capture *capture, bool paused)
{
	int err = -ENOTCONN;

	mutex_lock(&control_lock);
	if (holder == capture && capture->epoch) {
		cpus_read_lock();
		if (capture->paused != paused) {
			capture->paused = paused;
			if (!suspended)
				on_its_cpus(capture, paused ? stop_here : join_here);
		}
		cpus_read_unlock();
		err = 0;
	}
	mutex_unlock(&control_lock);
	return err;
}

void pmusamp_capture_stop(struct pmusamp_capture *capture)
{
	mutex_lock(&control_lock);
	stop_locked(capture);
	mutex_unlock(&control_lock);
}

static void stop_failed(struct work_struct *work)
{
	struct pmusamp_capture *capture = container_of(work, struct pmusamp_capture, failure.stop);

	mutex_lock(&control_lock);
	/* It may have been configured afresh since. */
	if (pmusamp_failure_errno(&capture->failure))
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
			pmusamp_tasks_mark(&capture->tasks);
			pmusamp_spin(iterations);
			pmusamp_tasks_mark(&capture->tasks);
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

struct new_costs {
	struct pmusamp_sampler *sampler;
	const struct pmusamp_costs *costs;
};

static void set_costs(void *data)
{
	const struct new_costs *new = data;

	pmusamp_sampler_set_costs(new->sampler, new->costs);
}

int pmusamp_capture_set_costs(struct pmusamp_capture *capture, u32 cpu,
			      const struct pmusamp_costs *costs, unsigned int nr_triggers)
{
	int err = 0;

	mutex_lock(&control_lock);
	if (holder != capture) {
		err = -ENOTCONN;
	} else if (cpu >= nr_cpu_ids || !capture->cpus[cpu] ||
		   nr_triggers != capture->config->nr_triggers) {
		err = -EINVAL;
	} else {
		struct new_costs new = { &capture->cpus[cpu]->sampler, costs };

		cpus_read_lock();
		if (cpu_online(cpu))
			smp_call_function_single(cpu, set_costs, &new, true);
		else
			pmusamp_sampler_keep_costs(new.sampler, costs);
		cpus_read_unlock();
	}
	mutex_unlock(&control_lock);
	return err;
}

struct pmusamp_capture *pmusamp_capture_alloc(void)
{
	struct pmusamp_capture *capture = kzalloc(sizeof(*capture), GFP_KERNEL_ACCOUNT);

	if (!capture)
		return NULL;
	init_waitqueue_head(&capture->readers);
	pmusamp_failure_init(&capture->failure, stop_failed);
	INIT_WORK(&capture->software_work, reopen_software);
	return capture;
}

void pmusamp_capture_free(struct pmusamp_capture *capture)
{
	pmusamp_capture_stop(capture);
	cancel_work_sync(&capture->software_work);
	pmusamp_failure_uninit(&capture->failure);
	pmusamp_buffers_free(capture->buffers);
	kfree(capture);
}

bool pmusamp_holder_describe(struct pmusamp_holder *description, bool *by_placeholders)
{
	unsigned int cpu;
	bool held;

	mutex_lock(&control_lock);
	held = holder;
	if (held) {
		const struct pmusamp_threads *threads = holder->tasks.threads;

		*description = (struct pmusamp_holder){
			.pid = pid_vnr(holder->owner),
			.nr_cpus = cpumask_weight(&holder->config->cpus),
			.nr_counters = holder->config->nr_counters,
			.nr_threads = threads ? pmusamp_threads_count(threads) : 0,
			.period = holder->config->layouts->events->period,
			.interval_ns = holder->config->interval_ns,
			.epoch = holder->epoch,
		};
		*by_placeholders = holder->claim.by_placeholders;
		strscpy(description->comm, holder->comm, sizeof(description->comm));
		for_each_cpu(cpu, &holder->config->cpus) {
			const struct pmusamp_sampler *s = &holder->cpus[cpu]->sampler;

			description->samples += READ_ONCE(s->totals.samples);
			description->dropped += READ_ONCE(s->stream.dropped);
		}
	}
	mutex_unlock(&control_lock);
	return held;
}

int pmusamp_holder_cpu_online(unsigned int cpu)
{
	struct pmusamp_cause cause = { .code = PMUSAMP_CAUSE_NO_RESERVATION, .cpu = cpu };

	if (!holder || !holder->cpus[cpu])
		return 0;
	if (pmusamp_software_note_online(&holder->cpus[cpu]->sampler.software))
		schedule_work(&holder->software_work);
	if (pmusamp_claim_cpu(&holder->claim, cpu, false, &cause))
		pmusamp_failure_report(&holder->failure, &cause);
	else if (!suspended)
		smp_call_function_single(cpu, join_here, holder, true);
	return 0;
}

int pmusamp_holder_cpu_offline(unsigned int cpu)
{
	if (!holder || !holder->cpus[cpu])
		return 0;
	smp_call_function_single(cpu, offline_here, holder, true);
	pmusamp_claim_drop_cpu(cpu);
	return 0;
}

/* The counters' registers do not survive a suspend, and the boot CPU gets no hotplug call. */
void pmusamp_holder_suspend(bool asleep)
{
	mutex_lock(&control_lock);
	if (holder && !asleep)
		open_software(holder);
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
	struct pmusamp_cause cause = { .code = PMUSAMP_CAUSE_REBOOT };

	mutex_lock(&control_lock);
	if (holder) {
		pmusamp_failure_set(&holder->failure, &cause);
		stop_locked(holder);
	}
	cpus_read_lock();
	suspended = true;
	cpus_read_unlock();
	mutex_unlock(&control_lock);
}
