// SPDX-License-Identifier: GPL-2.0
/*
 * A lab guest's first process. It mounts the host's files, runs the job that
 * tests/lab/run wrote, and hands the job's output and exit status to the host.
 * It is not a script because starting processes is slow under emulation.
 *
 * The kernel's command line names the job's file in LAB_JOB. It holds strings,
 * each ended by a NUL, in three lists parted by "--": the host directories that
 * must stay in sight, the environment, and the command.
 *
 * A guest of KVM's must not end the emulator. It writes its status to the file
 * that LAB_STATUS names, and resets.
 */
#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lab.h"

#define HOST		"/host"
#define ROOT		"/root"
#define NINE_P		"trans=virtio,version=9p2000.L,msize=512000,"
#define CLOCK_NAME	"/sys/devices/system/clocksource/clocksource0/current_clocksource"
#define MAX_STRINGS	4096

struct job {
	char **keep, **environment, **command;
};

static const struct {
	const char *type, *path;
} mounts[] = {
	{ "proc", "/proc" },
	{ "sysfs", "/sys" },
	{ "tracefs", "/sys/kernel/tracing" },
	{ "debugfs", "/sys/kernel/debug" },
	{ "devtmpfs", "/dev" },
	{ "devpts", "/dev/pts" },
	{ "tmpfs", "/dev/shm" },
	{ "tmpfs", "/run" },
	{ "tmpfs", "/tmp" },
	{ "tmpfs", "/var/tmp" },
};

/* An error ends init, so the kernel panics and the host shows the console. */
static int must(long result, const char *what)
{
	if (result < 0)
		err(1, "%s", what);
	return (int)result;
}

static char *join(char path[PATH_MAX], const char *first, const char *second)
{
	if (snprintf(path, PATH_MAX, "%s%s", first, second) >= PATH_MAX)
		errx(1, "%s: the path is too long", second);
	return path;
}

/* Parts of the path may be on the host, and so be there already. */
static void make_directories(char *path)
{
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		mkdir(path, 0755);
		*slash = '/';
	}
	mkdir(path, 0755);
}

static void mount_in_root(const char *source, const char *path, const char *type,
			  unsigned long flags, const char *options)
{
	char target[PATH_MAX];

	make_directories(join(target, ROOT, path));
	must(mount(source, target, type, flags, options), target);
}

/* tests/lab/image has numbered them in the order to load. */
static void load_modules(void)
{
	glob_t found;

	if (glob("/*.ko", 0, NULL, &found))
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i];
		int fd = must(open(name, O_RDONLY), name);

		must(syscall(SYS_finit_module, fd, "", 0), name);
		close(fd);
	}
	globfree(&found);
}

static struct job read_job(void)
{
	static char *strings[MAX_STRINGS];
	char **lists[3] = { strings };
	char path[PATH_MAX];
	FILE *file = fopen(join(path, HOST, getenv("LAB_JOB") ?: ""), "re");

	if (!file)
		err(1, "%s", path);
	for (int i = 0, list = 1; i < MAX_STRINGS - 1; i++) {
		size_t size = 0;

		if (getdelim(&strings[i], &size, '\0', file) < 0) {
			if (list < 3)
				errx(1, "%s is cut short", path);
			strings[i] = NULL;
			fclose(file);
			return (struct job){ lists[0], lists[1], lists[2] };
		}
		if (list < 3 && !strcmp(strings[i], "--")) {
			strings[i] = NULL;
			lists[list++] = &strings[i + 1];
		}
	}
	errx(1, "the job has more than %d arguments", MAX_STRINGS);
}

static void enter_root(const struct job *job)
{
	char source[PATH_MAX];

	mount_in_root(HOST, "", NULL, MS_BIND, NULL);
	for (size_t i = 0; i < sizeof(mounts) / sizeof(mounts[0]); i++)
		mount_in_root(mounts[i].type, mounts[i].path, mounts[i].type, 0, NULL);
	for (char **path = job->keep; *path; path++)
		mount_in_root(join(source, HOST, *path), *path, NULL, MS_BIND, NULL);
	mount_in_root("out", getenv("LAB_OUT"), "9p", 0, NINE_P "cache=mmap");

	/* A mere chroot would forbid user namespaces. */
	must(chdir(ROOT), ROOT);
	must(mount(".", "/", NULL, MS_MOVE, NULL), "moving the root");
	must(chroot("."), "chroot");
	must(chdir(getenv("PWD")), "entering the checkout");

	must(symlink("/proc/self/fd", "/dev/fd"), "/dev/fd");
	must(symlink("fd/0", "/dev/stdin"), "/dev/stdin");
	must(symlink("fd/1", "/dev/stdout"), "/dev/stdout");
	must(symlink("fd/2", "/dev/stderr"), "/dev/stderr");
}

/*
 * Linux takes a second to refine the TSC's rate on AMD, and then changes its
 * clock. That would disturb a test, while an idle second costs next to nothing.
 */
static void await_clock(void)
{
	for (int try = 0; try < 30; try++) {
		char name[sizeof("tsc-early")] = "";
		int fd = must(open(CLOCK_NAME, O_RDONLY), CLOCK_NAME);

		must(read(fd, name, sizeof(name) - 1), CLOCK_NAME);
		close(fd);
		if (strcmp(name, "tsc-early") != 0)
			return;
		usleep(100000);
	}
}

static pid_t start(const struct job *job, int out, int error)
{
	pid_t pid = must(fork(), "fork");
	sigset_t none;

	if (pid)
		return pid;
	setsid();
	dup2(must(open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null"), STDIN_FILENO);
	dup2(out, STDOUT_FILENO);
	dup2(getenv("LAB_ONE_STREAM") ? out : error, STDERR_FILENO);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	execvp(job->command[0], job->command);
	err(127, "%s", job->command[0]);
}

static ssize_t forward(int fd, enum lab_op stream)
{
	static char text[LAB_MAX_TEXT];
	ssize_t length = read(fd, text, sizeof(text));

	if (length > 0)
		lab_call(stream, (unsigned long)text, length, NULL);
	return length;
}

static int reading_end(int *writing_end)
{
	int ends[2];

	must(pipe2(ends, O_CLOEXEC), "pipe");
	fcntl(ends[0], F_SETFL, O_NONBLOCK);
	/* So that a test which drops its privileges can still open /dev/stdout. */
	fchmod(ends[1], 0666);
	*writing_end = ends[1];
	return ends[0];
}

/* Forward output and reap orphans until the job's own process ends. */
static int supervise(const struct job *job)
{
	struct pollfd fds[3] = { { .events = POLLIN }, { .events = POLLIN }, { .events = POLLIN } };
	struct signalfd_siginfo info;
	int out, error, status = 0;
	pid_t child, ended = 0;
	sigset_t children;

	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);
	sigprocmask(SIG_BLOCK, &children, NULL);
	fds[0].fd = reading_end(&out);
	fds[1].fd = reading_end(&error);
	fds[2].fd = must(signalfd(-1, &children, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd");
	child = start(job, out, error);

	while (ended != child) {
		poll(fds, 3, -1);
		if (fds[0].revents)
			forward(fds[0].fd, LAB_OP_STDOUT);
		if (fds[1].revents)
			forward(fds[1].fd, LAB_OP_STDERR);
		if (!fds[2].revents || read(fds[2].fd, &info, sizeof(info)) < 0)
			continue;
		do
			ended = waitpid(-1, &status, WNOHANG);
		while (ended > 0 && ended != child);
	}

	/* A pipe holds no more than one read takes. */
	forward(fds[0].fd, LAB_OP_STDOUT);
	forward(fds[1].fd, LAB_OP_STDERR);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int leave_kvm(const char *path, int status)
{
	int fd = must(open(path, O_WRONLY | O_CREAT | O_SYNC, 0644), path);

	must(dprintf(fd, "%d\n", status), path);
	close(fd);
	return reboot(RB_AUTOBOOT);
}

int main(void)
{
	const char *status_file;
	struct job job;
	int status;

	load_modules();
	mkdir(HOST, 0755);
	must(mount("host", HOST, "9p", MS_RDONLY, NINE_P "cache=loose"), "mounting the host's root");
	job = read_job();
	environ = job.environment;
	enter_root(&job);
	await_clock();

	status = supervise(&job);
	sync();
	status_file = getenv("LAB_STATUS");
	if (status_file)
		return leave_kvm(status_file, status);
	return lab_call(LAB_OP_EXIT, status, 0, NULL);
}
