// SPDX-License-Identifier: GPL-2.0
/*
 * A task can be moved to another cgroup while it runs, and may not switch for a long
 * time. So its CPU is interrupted. The tracepoint fires with interrupts off, where
 * nothing may wait for another CPU, so the calls are asynchronous.
 */
#include <linux/sched/signal.h>
#include <trace/events/cgroup.h>

#include "cgroups.h"

static DEFINE_PER_CPU(call_single_data_t, calls);
static atomic_t nr_unfinished;

static void run_check(void *data)
{
	struct pmusamp_moves *moves = data;

	moves->check(moves);
	/* Pairs with the acquire in pmusamp_moves_end(). */
	atomic_dec_return_release(&nr_unfinished);
}

/* The kernel holds cgroup_mutex, so no two of these run at once. */
void pmusamp_moves_probe(void *data, struct cgroup *to, const char *path,
			 struct task_struct *task, bool whole_process)
{
	const struct pmusamp_moves *moves = data;
	static struct cpumask cpus;
	struct task_struct *thread;
	unsigned int cpu;

	/* A thread that goes to another CPU after this finds its new cgroup at the switch. */
	smp_mb();
	cpumask_copy(&cpus, cpumask_of(task_cpu(task)));
	if (whole_process) {
		rcu_read_lock();
		for_each_thread(task, thread)
			__cpumask_set_cpu(task_cpu(thread), &cpus);
		rcu_read_unlock();
	}
	for_each_cpu_and(cpu, &cpus, moves->cpus) {
		atomic_inc(&nr_unfinished);
		/* It fails if the CPU is offline, or has yet to begin an earlier call. */
		if (smp_call_function_single_async(cpu, per_cpu_ptr(&calls, cpu)))
			atomic_dec(&nr_unfinished);
	}
}

void pmusamp_moves_begin(struct pmusamp_moves *moves)
{
	unsigned int cpu;

	check_trace_callback_type_cgroup_attach_task(pmusamp_moves_probe);
	for_each_cpu(cpu, moves->cpus)
		per_cpu(calls, cpu) = (call_single_data_t){ .func = run_check, .info = moves };
}

void pmusamp_moves_end(void)
{
	while (atomic_read_acquire(&nr_unfinished))
		cpu_relax();
}
