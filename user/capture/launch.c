// SPDX-License-Identifier: GPL-2.0
#include "capture/launch.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/channel.h"
#include "util/proc.h"
#include "util/text.h"

#define EXIT_CANNOT_RUN	126
#define EXIT_NOT_FOUND	127
#define EXIT_SIGNALLED	128

static bool is_not_found(int cause)
{
	return cause == ENOENT || cause == ENOTDIR;
}

/* The socket closes at the exec, or carries back the reason why there was none. */
static G_GNUC_NORETURN void run_child(const struct request *request, int fd)
{
	int cause;
	bool by_perf;

	if (request->interrupt)
		request->interrupt->reset_in_child(request->interrupt);
	if (TEMP_FAILURE_RETRY(read(fd, &by_perf, 1)) != 1)
		_exit(EXIT_CANNOT_RUN);
	if (request->regions)
		setenv(PMUSAMP_CHANNEL_VARIABLE, by_perf ? PMUSAMP_CHANNEL_PERF : PMUSAMP_CHANNEL_MODULE, true);
	execvp(request->command[0], request->command);
	cause = errno;
	send(fd, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(is_not_found(cause) ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct launch *launch_new(const struct request *request, GError **error)
{
	struct launch *launch = g_new0(struct launch, 1);

	launch->request = request;
	launch->pid = proc_fork(&launch->socket);
	if (!launch->pid)
		run_child(request, launch->socket);
	launch->pidfd = launch->pid > 0 ? proc_pidfd(launch->pid) : -1;
	if (launch->pidfd >= 0)
		return launch;
	fail_errno(error, "cannot start the command");
	launch_free(launch);
	return NULL;
}

void launch_free(struct launch *launch)
{
	if (launch->pid > 0) {
		kill(launch->pid, SIGKILL);
		launch_reap(launch);
	}
	launch_cancel(launch);
	if (launch->pidfd >= 0)
		close(launch->pidfd);
	g_free(launch);
}

static void explain(const char *program, int cause, struct notices *notices)
{
	g_autofree char *found = g_find_program_in_path(program);
	g_autofree char *name = text_terminal(program);

	if (!is_not_found(cause))
		notices_add(notices, "cannot run '%s': %s", name, g_strerror(cause));
	else if (found)
		notices_add(notices, "cannot run '%s': its interpreter was not found", name);
	else if (!strchr(program, '/') && g_file_test(program, G_FILE_TEST_IS_REGULAR))
		notices_add(notices, "%s: command not found; for the file in this directory, type ./%s",
			    name, name);
	else
		notices_add(notices, "%s: command not found", name);
}

void launch_release(struct launch *launch)
{
	int cause;

	if (send(launch->socket, &launch->by_perf, 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(launch->socket, &cause, sizeof(cause))) == sizeof(cause)) {
		explain(launch->request->command[0], cause, launch->request->notices);
		launch->failed = true;
	}
	launch_cancel(launch);
}

void launch_cancel(struct launch *launch)
{
	if (launch->socket >= 0)
		close(launch->socket);
	launch->socket = -1;
}

bool launch_ignores(const struct launch *launch, int signal)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", launch->pid);
	g_autofree char *status = read_setting(path);
	const char *line = status ? strstr(status, "\nSigIgn:") : NULL;

	return line && g_ascii_strtoull(line + strlen("\nSigIgn:"), NULL, 16) & BIT(signal - 1);
}

int launch_reap(struct launch *launch)
{
	int status = 0;

	TEMP_FAILURE_RETRY(wait4(launch->pid, &status, 0, &launch->usage));
	launch->pid = 0;
	return WIFSIGNALED(status) ? EXIT_SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
}
