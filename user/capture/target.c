// SPDX-License-Identifier: GPL-2.0
#include "capture/target.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "util/proc.h"
#include "util/text.h"
#include "util/units.h"

static bool has_ids(const struct request *request)
{
	return request->pids->len || request->tids->len;
}

bool request_measures_command(const struct request *request)
{
	return request->command && !request->whole_cpus && !request->cpus->len && !has_ids(request);
}

static GArray *resolve_cpus(GArray *wanted, GError **error)
{
	g_autoptr(GArray) present = proc_cpus("present", error);

	if (!present || !wanted->len)
		return g_steal_pointer(&present);
	for_each_id(cpu, wanted) {
		if (!ids_contain(present, cpu)) {
			g_autofree char *list = format_cpus(present);

			fail(error, ERROR_USAGE, "there is no CPU %u: this machine has %s", cpu, list);
			return NULL;
		}
	}
	return g_array_copy(wanted);
}

static bool thread_lives(u32 tid)
{
	struct thread_status status;

	return proc_thread(tid, &status) && !status.exited;
}

static bool check_process(u32 pid, GError **error)
{
	g_autoptr(GArray) tids = ids_new();
	struct thread_status status;

	if (!proc_thread(pid, &status))
		return fail(error, ERROR_FAILED, "there is no process %u: 'ps -e' lists them", pid);
	if (status.pid != pid)
		return fail(error, ERROR_USAGE, "%u is a thread of process %u: use -t %u or -p %u",
			    pid, status.pid, pid, status.pid);
	/* The first thread may exit before the others. */
	proc_threads(pid, tids);
	if (status.exited && tids->len <= 1)
		return fail(error, ERROR_FAILED, "process %u has already exited", pid);
	return true;
}

static bool check_ids(const struct request *request, GError **error)
{
	for_each_id(pid, request->pids)
		if (!check_process(pid, error))
			return false;
	for_each_id(tid, request->tids) {
		if (!thread_lives(tid))
			return fail(error, ERROR_FAILED, "there is no thread %u: 'ps -eL' lists them",
				    tid);
	}
	return true;
}

/* The paths of cgroups are collected along with mappings. A machine with none is measured all the same. */
static bool resolve_cgroups(struct target *target, const struct request *request, GError **error)
{
	bool by_cgroup = request->mappings && !request_measures_command(request) && !has_ids(request);

	if (request->cgroup || by_cgroup)
		target->root_cgroup = cgroup_open_root(request->cgroup ? error : NULL);
	target->by_cgroup = by_cgroup && target->root_cgroup;
	if (request->cgroup && target->root_cgroup)
		target->cgroup = cgroup_open(target->root_cgroup, request->cgroup, error);
	return target->cgroup || !request->cgroup;
}

struct target *target_new(const struct request *request, GError **error)
{
	struct target *target;
	GArray *cpus;

	if (!request->command && !request->whole_cpus && !request->cpus->len && !has_ids(request)) {
		fail(error, ERROR_USAGE, "there is nothing to measure: give a command, -a, -C, -G, -p or -t");
		return NULL;
	}
	cpus = check_ids(request, error) ? resolve_cpus(request->cpus, error) : NULL;
	if (!cpus)
		return NULL;
	target = g_new0(struct target, 1);
	target->cpus = cpus;
	target->pids = g_array_copy(request->pids);
	target->tids = g_array_copy(request->tids);
	target->inherit = !request->no_inherit;
	if (resolve_cgroups(target, request, error))
		return target;
	target_free(target);
	return NULL;
}

void target_free(struct target *target)
{
	g_array_unref(target->cpus);
	g_array_unref(target->pids);
	g_array_unref(target->tids);
	g_clear_pointer(&target->cgroup, cgroup_free);
	g_clear_pointer(&target->root_cgroup, cgroup_free);
	g_free(target);
}

bool target_is_removed(struct target *target, struct notices *notices)
{
	if (target->cgroup && !target->cgroup_removed && cgroup_is_removed(target->cgroup)) {
		g_autofree char *path = text_terminal(target->cgroup->path);

		notices_add(notices, "the cgroup '%s' was removed, so the capture has ended; to go on across restarts, measure its parent",
			    path);
		target->cgroup_removed = true;
	}
	return target->cgroup_removed;
}

static bool process_lives(struct exit_watch *watch, u32 pid)
{
	if (watch->fd < 0)
		watch->fd = proc_pidfd(pid);
	if (watch->fd < 0)
		return errno != ESRCH && errno != EINVAL && errno != ENOENT;
	if (poll(&(struct pollfd){ .fd = watch->fd, .events = POLLIN }, 1, 0) <= 0)
		return true;
	close(watch->fd);
	watch->fd = -1;
	return false;
}

bool targets_are_gone(struct exit_watch *watch, const struct request *request)
{
	for (; watch->nr_pids_gone < request->pids->len; watch->nr_pids_gone++)
		if (process_lives(watch, g_array_index(request->pids, u32, watch->nr_pids_gone)))
			return false;
	/* A thread has no pidfd before Linux 6.9, so its end is noticed at the next wake-up. */
	for (; watch->nr_tids_gone < request->tids->len; watch->nr_tids_gone++)
		if (thread_lives(g_array_index(request->tids, u32, watch->nr_tids_gone)))
			return false;
	return has_ids(request);
}
