// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/subject.h"

#include <errno.h>
#include <poll.h>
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

static struct timing time_rounds(loop_fn *loop, u64 turns)
{
	u64 sorted[SUBJECT_ROUNDS], faults = faults_so_far();

	for (int round = 0; round < SUBJECT_ROUNDS; round++) {
		u64 ns = monotonic_ns();
		int at = round;

		loop(turns);
		ns = monotonic_ns() - ns;
		for (; at && sorted[at - 1] > ns; at--)
			sorted[at] = sorted[at - 1];
		sorted[at] = ns;
	}
	return (struct timing){ sorted[SUBJECT_ROUNDS / 2], faults_so_far() - faults };
}

/* The first pass also binds every library call, so the second holds none of the linker's work. */
static G_GNUC_NORETURN void serve(int line, loop_fn *loop, u64 turns)
{
	char go;

	while (read(line, &go, 1) == 1) {
		struct timing timing = time_rounds(loop, turns);

		send(line, &timing, sizeof(timing), MSG_NOSIGNAL);
	}
	_exit(0);
}

struct subject *subject_new(u32 cpu, loop_fn *loop, u64 turns, GError **error)
{
	OWNED(subject) *subject = NULL;
	struct cpu_mask mask = {};
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		fail_errno(error, "cannot start the loop");
		return NULL;
	}
	subject = g_new(struct subject, 1);
	*subject = (struct subject){ .pid = fork(), .line = ends[0] };
	if (!subject->pid) {
		close(ends[0]);
		serve(ends[1], loop, turns);
	}
	close(ends[1]);
	CPU_SET_S(cpu, sizeof(mask), mask.set);
	if (subject->pid < 0 || sched_setaffinity(subject->pid, sizeof(mask), mask.set)) {
		fail_errno(error, "cannot start the loop on CPU %u", cpu);
		return NULL;
	}
	if (!subject_release(subject, error) || !subject_timing(subject, &subject->bare, error))
		return NULL;
	return g_steal_pointer(&subject);
}

void subject_free(struct subject *subject)
{
	/* The child sees the line close, and leaves. */
	close(subject->line);
	if (subject->pid > 0)
		TEMP_FAILURE_RETRY(waitpid(subject->pid, NULL, 0));
	g_free(subject);
}

static bool fail_killed(GError **error)
{
	return fail(error, ERROR_FAILED, "the process that runs the loop was killed; try again");
}

bool subject_release(struct subject *subject, GError **error)
{
	return send(subject->line, "", 1, MSG_NOSIGNAL) == 1 || fail_killed(error);
}

bool subject_is_done(const struct subject *subject)
{
	return poll(&(struct pollfd){ .fd = subject->line, .events = POLLIN }, 1, 0) > 0;
}

bool subject_timing(struct subject *subject, struct timing *timing, GError **error)
{
	return TEMP_FAILURE_RETRY(read(subject->line, timing, sizeof(*timing))) == sizeof(*timing) ||
	       fail_killed(error);
}
