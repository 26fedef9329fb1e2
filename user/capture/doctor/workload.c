// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/workload.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/proc.h"

static u64 faults_so_far(void)
{
	struct rusage usage = {};

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

static struct timing time_rounds(loop_fn *loop, u64 iterations)
{
	u64 sorted[WORKLOAD_ROUNDS], faults = faults_so_far();

	for (int round = 0; round < WORKLOAD_ROUNDS; round++) {
		u64 ns = monotonic_ns();
		int at = round;

		loop(iterations);
		ns = monotonic_ns() - ns;
		for (; at && sorted[at - 1] > ns; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = ns;
	}
	return (struct timing){ sorted[WORKLOAD_ROUNDS / 2], faults_so_far() - faults };
}

/* The first pass also binds every library call, so the second holds none of the linker's work. */
static G_GNUC_NORETURN void serve(int fd, loop_fn *loop, u64 iterations)
{
	char go;

	while (read(fd, &go, 1) == 1) {
		struct timing timing = time_rounds(loop, iterations);

		send(fd, &timing, sizeof(timing), MSG_NOSIGNAL);
	}
	_exit(0);
}

struct workload *workload_new(u32 cpu, loop_fn *loop, u64 iterations, GError **error)
{
	OWNED(workload) *workload = g_new0(struct workload, 1);
	struct cpu_mask mask = {};

	workload->pid = proc_fork(&workload->socket);
	if (!workload->pid)
		serve(workload->socket, loop, iterations);
	CPU_SET_S(cpu, sizeof(mask), mask.set);
	if (workload->pid < 0 || sched_setaffinity(workload->pid, sizeof(mask), mask.set)) {
		fail_errno(error, "cannot start the loop on CPU %u", cpu);
		return NULL;
	}
	if (!workload_release(workload, error) || !workload_timing(workload, &workload->bare, error))
		return NULL;
	return g_steal_pointer(&workload);
}

void workload_free(struct workload *workload)
{
	close(workload->socket);
	if (workload->pid > 0) {
		kill(workload->pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(workload->pid, NULL, 0));
	}
	g_free(workload);
}

static bool fail_killed(GError **error)
{
	return fail(error, ERROR_FAILED, "the process that runs the loop was killed; try again");
}

bool workload_release(struct workload *workload, GError **error)
{
	return send(workload->socket, "", 1, MSG_NOSIGNAL) == 1 || fail_killed(error);
}

bool workload_is_done(const struct workload *workload)
{
	return poll(&(struct pollfd){ .fd = workload->socket, .events = POLLIN }, 1, 0) > 0;
}

bool workload_timing(struct workload *workload, struct timing *timing, GError **error)
{
	return TEMP_FAILURE_RETRY(read(workload->socket, timing, sizeof(*timing))) == sizeof(*timing) ||
	       fail_killed(error);
}
