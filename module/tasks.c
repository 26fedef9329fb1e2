// SPDX-License-Identifier: GPL-2.0
/*
 * After the switch probe, current is still the old task for a while. So rows
 * go to the thread that the probe named in the stream, never to current.
 */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/tracepoint.h>
#include <asm/irq_regs.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "switch.h"
#include "tasks.h"
#include "threads.h"
#include "timer.h"

/* None is exported, so they are found by name. */
static struct tracepoint *switch_point, *newtask_point, *rename_point, *move_point;

#define MAX_PROBES 3

/* A thread on this CPU has renamed itself since the last periodic check. */
static DEFINE_PER_CPU(bool, renamed);

/*
 * The kernel stores a name after the tracepoint. With PREEMPT_RT the task can be
 * preempted in between, and then comes back to this CPU under its old name.
 */
struct last_rename {
	const struct task_struct *task;
	pid_t pid;
	char from[TASK_COMM_LEN];
	char to[TASK_COMM_LEN];
};

static DEFINE_PER_CPU(struct last_rename, last_rename);

static_assert(sizeof_field(struct pmusamp_context, comm) == TASK_COMM_LEN);

static u32 visible_id(struct task_struct *task, enum pid_type type, struct pid_namespace *ns)
{
	if (likely(!ns->level) || !task->pid)
		return type == PIDTYPE_TGID ? task->tgid : task->pid;
	return __task_pid_nr_ns(task, type, ns) ?: PMUSAMP_NO_ID;
}

static void note_rename(const char *comm)
{
	struct last_rename *last = this_cpu_ptr(&last_rename);

	__this_cpu_write(renamed, true);
	if (!IS_ENABLED(CONFIG_PREEMPT_RT))
		return;
	last->task = current;
	last->pid = current->pid;
	memcpy(last->from, current->comm, TASK_COMM_LEN);
	memcpy(last->to, comm, TASK_COMM_LEN);
}

/* The name of a task that is being switched in. */
static __always_inline const char *comm_of(const struct task_struct *task)
{
	struct last_rename *last;

	if (!IS_ENABLED(CONFIG_PREEMPT_RT) || likely(task != __this_cpu_read(last_rename.task)))
		return task->comm;
	last = this_cpu_ptr(&last_rename);
	if (task->pid == last->pid && !strncmp(task->comm, last->from, TASK_COMM_LEN))
		return last->to;
	last->task = NULL;
	return task->comm;
}

static __always_inline void name_task(const struct pmusamp_tasks *tasks, struct pmusamp_sampler *s,
				      struct task_struct *task, const char *comm)
{
	struct pid_namespace *ns = tasks->ns;

	s->task = task;
	pmusamp_stream_set_thread(&s->stream, visible_id(task, PIDTYPE_TGID, ns),
				  visible_id(task, PIDTYPE_PID, ns), comm);
}

static __always_inline void resume_thread(struct pmusamp_sampler *s, struct pmusamp_thread *thread,
					  const char *comm, bool usual)
{
	s->task = thread->task;
	pmusamp_stream_set_thread(&s->stream, thread->pid, thread->tid, comm);
	/* A capture with a trigger has no timer. */
	if (!usual && s->interval_ns)
		pmusamp_timer_start(s);
	pmusamp_switch_in(s, thread->positions, usual);
}

static __always_inline struct pmusamp_thread *counted_thread(struct pmusamp_tasks *tasks,
							     struct task_struct *task)
{
	struct pmusamp_thread *thread = pmusamp_threads_find(tasks->threads, task);

	return thread && !thread->awaits_exec ? thread : NULL;
}

/* @task is in @cgroup. Unlike a followed thread, it goes on with the CPU's periods. */
static __always_inline void resume_member(struct pmusamp_tasks *tasks, struct pmusamp_sampler *s,
					  struct task_struct *task, const char *comm,
					  struct cgroup *cgroup)
{
	name_task(tasks, s, task, comm);
	pmusamp_stream_set_cgroup(&s->stream, cgroup_id(cgroup));
	if (s->interval_ns)
		pmusamp_timer_start(s);
	pmusamp_switch_in(s, s->positions, false);
}

/* The cgroup of @task, if that is the capture's or below it. */
static struct cgroup *counted_cgroup(const struct pmusamp_tasks *tasks, struct task_struct *task)
{
	struct cgroup *cgroup = pmusamp_cgroup_of(task);

	return pmusamp_cgroup_is_within(cgroup, tasks->cgroup) ? cgroup : NULL;
}

/* For whole CPUs. */
static __always_inline void name_any_task(const struct pmusamp_tasks *tasks,
					  struct pmusamp_sampler *s, struct task_struct *task,
					  const char *comm, bool with_cgroups)
{
	name_task(tasks, s, task, comm);
	if (with_cgroups)
		pmusamp_stream_set_cgroup(&s->stream, cgroup_id(pmusamp_cgroup_of(task)));
}

static __always_inline enum pmusamp_reason reason_to_leave(const struct task_struct *prev)
{
	return READ_ONCE(prev->__state) == TASK_DEAD ? PMUSAMP_REASON_EXIT : PMUSAMP_REASON_SWITCH;
}

static __always_inline void switch_any(struct pmusamp_tasks *tasks, struct task_struct *prev,
				       struct task_struct *next, bool with_cgroups)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);

	if (!s)
		return;
	pmusamp_sampler_enter_quickly(s);
	pmusamp_software_count_switch(&s->software);
	pmusamp_switch_out(s, reason_to_leave(prev), false);
	name_any_task(tasks, s, next, comm_of(next), with_cgroups);
	pmusamp_switch_leave(s, with_cgroups);
}

static void PMUSAMP_SWITCH_PROBE(switch_cpu, void *data, bool preempt, struct task_struct *prev,
				 struct task_struct *next)
{
	switch_any(data, prev, next, false);
}

static void PMUSAMP_SWITCH_PROBE(switch_cpu_with_cgroups, void *data, bool preempt,
				 struct task_struct *prev, struct task_struct *next)
{
	switch_any(data, prev, next, true);
}

/*
 * The look-up and the records come between the old thread's last read and the
 * new one's first, so what is left in their counts is the same for any switch.
 *
 * A thread ends at its first switch as a zombie. It may run a little more, but
 * its parent can already have seen it exit and stopped the capture.
 */
static __always_inline void switch_followed(struct pmusamp_tasks *tasks, struct task_struct *prev,
					    struct task_struct *next, bool gone, bool usual)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	struct pmusamp_thread *thread = NULL;
	bool counting = s && s->counting;

	if (counting) {
		pmusamp_sampler_enter_quickly(s);
		if (!gone)
			pmusamp_software_count_switch(&s->software);
		pmusamp_switch_out(s, gone ? PMUSAMP_REASON_EXIT : PMUSAMP_REASON_SWITCH, usual);
	}
	if (s)
		thread = counted_thread(tasks, next);
	if (thread) {
		if (!counting)
			pmusamp_sampler_enter_quickly(s);
		resume_thread(s, thread, comm_of(next), usual);
	}
	if (counting || thread)
		pmusamp_switch_leave(s, false);
	if (unlikely(gone))
		pmusamp_threads_remove(tasks->threads, prev);
}

static void PMUSAMP_SWITCH_PROBE(switch_threads, void *data, bool preempt, struct task_struct *prev,
				 struct task_struct *next)
{
	switch_followed(data, prev, next, READ_ONCE(prev->exit_state), false);
}

static void PMUSAMP_SWITCH_PROBE(switch_usual_threads, void *data, bool preempt,
				 struct task_struct *prev, struct task_struct *next)
{
	/* Tested once, as the probe has no registers to spare. */
	if (unlikely(READ_ONCE(prev->exit_state)))
		switch_followed(data, prev, next, true, true);
	else
		switch_followed(data, prev, next, false, true);
}

/* In the same order as switch_followed(), and for the same reason. */
static void PMUSAMP_SWITCH_PROBE(switch_members, void *data, bool preempt, struct task_struct *prev,
				 struct task_struct *next)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	struct cgroup *cgroup;
	bool counting;

	if (!s)
		return;
	counting = s->counting;
	if (counting) {
		pmusamp_sampler_enter_quickly(s);
		pmusamp_software_count_switch(&s->software);
		pmusamp_switch_out(s, reason_to_leave(prev), false);
	}
	cgroup = counted_cgroup(data, next);
	if (cgroup) {
		if (!counting)
			pmusamp_sampler_enter_quickly(s);
		resume_member(data, s, next, comm_of(next), cgroup);
	}
	if (counting || cgroup)
		pmusamp_switch_leave(s, s->stream.with_cgroups);
}

/* Ends current's row, and starts its next under the name @comm. Interrupts are off. */
static void cut_current(struct pmusamp_tasks *tasks, enum pmusamp_reason reason,
			const char *comm)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);
	struct pmusamp_thread *thread = NULL;
	struct cgroup *cgroup = NULL;

	if (tasks->threads) {
		thread = counted_thread(tasks, current);
		if (!thread)
			return;
	}
	if (!s)
		return;
	if (tasks->cgroup) {
		cgroup = counted_cgroup(tasks, current);
		if (!cgroup && !s->counting)
			return;
	}
	pmusamp_sampler_enter_quickly(s);
	if (s->counting)
		pmusamp_switch_out(s, reason, false);
	if (thread)
		resume_thread(s, thread, comm, false);
	else if (cgroup)
		resume_member(tasks, s, current, comm, cgroup);
	else if (!tasks->cgroup)
		name_any_task(tasks, s, current, comm, s->stream.with_cgroups);
	pmusamp_switch_leave(s, s->stream.with_cgroups);
}

static void check_cgroup(struct pmusamp_moves *moves)
{
	struct pmusamp_sampler *s = __this_cpu_read(pmusamp_sampler);

	if (s && (!s->counting || s->stream.cgroup.id != cgroup_id(pmusamp_cgroup_of(current))))
		cut_current(container_of(moves, struct pmusamp_tasks, moves), PMUSAMP_REASON_CGROUP,
			    current->comm);
}

/* An exec renames just after it has taken over the leader's id, and where perf enables. */
static void rename_task(void *data, struct task_struct *task, const char *name)
{
	struct pmusamp_tasks *tasks = data;
	struct pmusamp_thread *thread;
	char comm[TASK_COMM_LEN];
	unsigned long flags;

	if (task != current)
		return;
	strscpy_pad(comm, name, sizeof(comm));
	local_irq_save(flags);
	if (task->in_execve && tasks->threads) {
		thread = pmusamp_threads_find(tasks->threads, task);
		if (thread) {
			thread->awaits_exec = false;
			thread->tid = visible_id(task, PIDTYPE_PID, tasks->ns);
		}
	}
	cut_current(tasks, task->in_execve ? PMUSAMP_REASON_EXEC : PMUSAMP_REASON_RENAME, comm);
	note_rename(comm);
	local_irq_restore(flags);
}

/* Catches a running thread that another has renamed. Call it from an interrupt. */
void pmusamp_tasks_check_name(struct pmusamp_tasks *tasks, struct pmusamp_sampler *s)
{
	struct pt_regs *regs = get_irq_regs();

	/* The kernel stores a name after the tracepoint, and this interrupt may be in between. */
	if (this_cpu_xchg(renamed, false) && !(regs && user_mode(regs)))
		return;
	if (__this_cpu_read(last_rename.task) == current)
		__this_cpu_write(last_rename.task, NULL);
	if (s->counting && !(tasks->config->flags & PMUSAMP_F_NO_SWITCHES) &&
	    strncmp(s->stream.context.comm, current->comm, TASK_COMM_LEN))
		cut_current(tasks, PMUSAMP_REASON_RENAME, current->comm);
}

void pmusamp_tasks_mark(struct pmusamp_tasks *tasks)
{
	local_irq_disable();
	cut_current(tasks, PMUSAMP_REASON_MARK, current->comm);
	local_irq_enable();
}

void pmusamp_tasks_adopt(struct pmusamp_tasks *tasks, struct pmusamp_sampler *s)
{
	struct pmusamp_thread *thread;
	struct cgroup *cgroup;

	if (tasks->threads) {
		thread = counted_thread(tasks, current);
		if (thread)
			resume_thread(s, thread, current->comm, false);
		return;
	}
	if (tasks->cgroup) {
		cgroup = counted_cgroup(tasks, current);
		if (cgroup)
			resume_member(tasks, s, current, current->comm, cgroup);
		return;
	}
	name_any_task(tasks, s, current, current->comm, s->stream.with_cgroups);
	if (s->interval_ns)
		pmusamp_timer_start(s);
	pmusamp_switch_in(s, NULL, false);
}

static void follow(struct pmusamp_tasks *tasks, struct task_struct *task, bool awaits_exec)
{
	struct pmusamp_cause cause = {
		.code = PMUSAMP_CAUSE_THREADS, .value = tasks->config->max_threads,
	};
	u32 pid = visible_id(task, PIDTYPE_TGID, tasks->ns);
	u32 tid = visible_id(task, PIDTYPE_PID, tasks->ns);
	unsigned long flags;
	int err;

	local_irq_save(flags);
	err = pmusamp_threads_add(tasks->threads, task, pid, tid, awaits_exec);
	local_irq_restore(flags);
	if (err)
		pmusamp_failure_report(tasks->failure, &cause);
}

/* Unlike sched_process_fork, this tracepoint sees io_uring's workers too. */
static void new_task(void *data, struct task_struct *task, pmusamp_clone_flags_t clone_flags)
{
	struct pmusamp_tasks *tasks = data;
	struct pmusamp_thread *parent;
	unsigned long flags;

	local_irq_save(flags);
	/* A target that died just as it was being added may have left its address here. */
	pmusamp_threads_remove(tasks->threads, task);
	parent = pmusamp_threads_find(tasks->threads, current);
	local_irq_restore(flags);
	if (parent && (tasks->config->flags & PMUSAMP_F_INHERIT))
		follow(tasks, task, parent->awaits_exec);
}

static int follow_target(struct pmusamp_tasks *tasks, u32 id, bool whole_process)
{
	bool on_exec = tasks->config->flags & PMUSAMP_F_ON_EXEC;
	struct task_struct *target, *task;
	int err = -ESRCH;

	rcu_read_lock();
	target = pid_task(find_vpid(id), PIDTYPE_PID);
	if (!target)
		goto out;
	/* A thread that is born meanwhile joins the list's end, or has a followed parent. */
	for_each_thread(target, task) {
		if ((whole_process || task == target) && !READ_ONCE(task->exit_state)) {
			follow(tasks, task, on_exec);
			err = 0;
		}
	}
out:
	rcu_read_unlock();
	if (err)
		pmusamp_failure_report(tasks->failure, &(struct pmusamp_cause){
			.code = PMUSAMP_CAUSE_NO_TARGET, .value = id,
		});
	return err;
}

struct probe {
	struct tracepoint *point;
	void *function;
	void *data;
};

static unsigned int probes_for(struct pmusamp_tasks *tasks, struct probe *probes)
{
	bool with_cgroups = tasks->config->flags & PMUSAMP_F_CGROUPS;
	bool usual = pmusamp_config_is_four_hardware(tasks->config) &&
		     tasks->config->nr_triggers == 1;
	unsigned int count = 0;

	/* These do nothing but check the probes' types. */
	check_trace_callback_type_sched_switch(switch_cpu);
	check_trace_callback_type_sched_switch(switch_cpu_with_cgroups);
	check_trace_callback_type_sched_switch(switch_threads);
	check_trace_callback_type_sched_switch(switch_usual_threads);
	check_trace_callback_type_sched_switch(switch_members);
	check_trace_callback_type_task_newtask(new_task);
	check_trace_callback_type_task_rename(rename_task);

	probes[count++] = (struct probe){ rename_point, rename_task, tasks };
	if (tasks->threads) {
		probes[count++] = (struct probe){
			switch_point, usual ? switch_usual_threads : switch_threads, tasks,
		};
		probes[count++] = (struct probe){ newtask_point, new_task, tasks };
	} else if (tasks->cgroup) {
		probes[count++] = (struct probe){ switch_point, switch_members, tasks };
	} else if (with_cgroups) {
		probes[count++] = (struct probe){ switch_point, switch_cpu_with_cgroups, tasks };
	} else if (!(tasks->config->flags & PMUSAMP_F_NO_SWITCHES)) {
		probes[count++] = (struct probe){ switch_point, switch_cpu, tasks };
	}
	if (tasks->cgroup || with_cgroups)
		probes[count++] = (struct probe){ move_point, pmusamp_moves_probe, &tasks->moves };
	return count;
}

static void unregister(const struct probe *probes, unsigned int count)
{
	while (count--)
		tracepoint_probe_unregister(probes[count].point, probes[count].function,
					    probes[count].data);
	tracepoint_synchronize_unregister();
	pmusamp_moves_end();
}

int pmusamp_tasks_attach(struct pmusamp_tasks *tasks, const struct pmusamp_targets *targets)
{
	struct probe probes[MAX_PROBES];
	unsigned int count = probes_for(tasks, probes);
	unsigned int done, i;
	int err = 0;

	pmusamp_moves_begin(&tasks->moves);
	/* The probes come first, so that no birth or death is missed. */
	for (done = 0; done < count; done++) {
		err = tracepoint_probe_register(probes[done].point, probes[done].function,
						probes[done].data);
		if (err)
			break;
	}
	for (i = 0; i < targets->nr_pids && !err; i++)
		err = follow_target(tasks, targets->pids[i], true);
	for (i = 0; i < targets->nr_tids && !err; i++)
		err = follow_target(tasks, targets->tids[i], false);
	if (err)
		unregister(probes, done);
	return err;
}

void pmusamp_tasks_detach(struct pmusamp_tasks *tasks)
{
	struct probe probes[MAX_PROBES];

	unregister(probes, probes_for(tasks, probes));
}

int pmusamp_tasks_init(struct pmusamp_tasks *tasks, const struct pmusamp_config *config,
		       const struct pmusamp_targets *targets, struct pmusamp_failure *failure)
{
	*tasks = (struct pmusamp_tasks){
		.ns = get_pid_ns(task_active_pid_ns(current)), .config = config, .failure = failure,
		.moves = { .cpus = &config->cpus, .check = check_cgroup },
	};
	if (targets->has_cgroup) {
		struct cgroup *cgroup = pmusamp_cgroup_get(targets->cgroup_fd);

		if (IS_ERR(cgroup))
			return PTR_ERR(cgroup);
		tasks->cgroup = cgroup;
	}
	if (!targets->nr_pids && !targets->nr_tids)
		return 0;
	tasks->threads = pmusamp_threads_alloc(config);
	return tasks->threads ? 0 : -ENOMEM;
}

void pmusamp_tasks_uninit(struct pmusamp_tasks *tasks)
{
	pmusamp_threads_free(tasks->threads);
	pmusamp_cgroup_put(tasks->cgroup);
	put_pid_ns(tasks->ns);
}

static void note_tracepoint(struct tracepoint *point, void *unused)
{
	if (!strcmp(point->name, "sched_switch"))
		switch_point = point;
	else if (!strcmp(point->name, "task_newtask"))
		newtask_point = point;
	else if (!strcmp(point->name, "task_rename"))
		rename_point = point;
	else if (!strcmp(point->name, "cgroup_attach_task"))
		move_point = point;
}

int pmusamp_tasks_find_tracepoints(void)
{
	for_each_kernel_tracepoint(note_tracepoint, NULL);
	if (switch_point && newtask_point && rename_point &&
	    (move_point || !IS_ENABLED(CONFIG_CGROUPS)))
		return 0;
	pr_err("this kernel lacks a tracepoint: sched_switch, task_newtask, task_rename or cgroup_attach_task\n");
	return -ENODEV;
}
