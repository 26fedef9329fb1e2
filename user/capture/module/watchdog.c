// SPDX-License-Identifier: GPL-2.0
/*
 * Whoever pauses the watchdog first writes that in a note and keeps the note
 * locked. So a note with something in it and no lock on it means that the
 * watchdog needs a restart and that nobody is left to do it.
 */
#include "capture/module/watchdog.h"

#include <errno.h>
#include <fcntl.h>
#include <netlink/socket.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/proc.h"

#define SYSCTL		"/proc/sys/kernel/nmi_watchdog"
#define NOTE		"/run/pmusamp.watchdog"
#define NOTE_TEXT	"pmusamp has paused the NMI watchdog\n"
#define LOCK_WAIT_NS	(2 * NSEC_PER_SEC)

bool watchdog_is_on(void)
{
	g_autofree char *setting = read_setting(SYSCTL);

	return setting && strcmp(setting, "0");
}

static bool set_sysctl(const char *digit)
{
	int fd = open(SYSCTL, O_WRONLY | O_CLOEXEC);
	bool done = fd >= 0 && write(fd, digit, 1) == 1;

	if (fd >= 0)
		close(fd);
	return done;
}

/* By a capture without root, which cannot take the note's lock. */
static bool pmu_is_held(void)
{
	OWNED(control) *control = control_open(false, NULL);
	struct module_status status;

	return control && control_status(control, &status, NULL) && status.held;
}

/*
 * Returns whether it restarted the watchdog. The kernel acts only on a change,
 * and the sysctl may have been set to 1 in vain meanwhile.
 */
static bool restart_if_paused(int note, struct notices *notices)
{
	struct stat status;

	if (fstat(note, &status) || !status.st_size)
		return false;
	if (pmu_is_held()) {
		notices_add(notices, "the NMI watchdog stays paused, as another capture has the PMU; 'sudo pmusamp status' restarts it afterwards");
		return false;
	}
	if (set_sysctl("0") && set_sysctl("1"))
		return !ftruncate(note, 0);
	notices_add(notices, "cannot restart the NMI watchdog: %s; write 0 and then 1 to " SYSCTL,
		    g_strerror(errno));
	return false;
}

static int compare_fds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* Above all the standard streams, or a pipeline would wait for the guardian. */
static void close_all_but(int *keep, size_t count)
{
	int next = 0;

	qsort(keep, count, sizeof(*keep), compare_fds);
	for (size_t i = 0; i < count; next = keep[i++] + 1)
		while (next < keep[i])
			close(next++);
	/* A container's filter may refuse this call. */
	if (syscall(__NR_close_range, next, ~0U, 0))
		for (int end = getdtablesize(); next < end; next++)
			close(next);
}

/*
 * The guardian holds the device open, so that the capture ends when it says and
 * not at some moment of the tool's death. A watchdog that is restarted while the
 * PMU is still claimed reads as on and is dead.
 */
static G_GNUC_NORETURN void guard(int parent, int note, struct control *control)
{
	int keep[] = { parent, note, control->device, nl_socket_get_fd(control->socket) };
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "pmusamp-guard");
	close_all_but(keep, G_N_ELEMENTS(keep));
	TEMP_FAILURE_RETRY(read(parent, &byte, 1));
	control_stop(control, NULL);
	close(control->device);
	restart_if_paused(note, NULL);
	_exit(0);
}

static bool start_guardian(struct watchdog *watchdog, struct control *control, GError **error)
{
	pid_t pid = proc_fork(&watchdog->socket);

	if (!pid)
		guard(watchdog->socket, watchdog->note, control);
	watchdog->guardian = MAX(pid, 0);
	return pid > 0 || fail_errno(error, "cannot start the watchdog's guardian");
}

/* The guardian of a tool that has just been killed needs a moment. */
static bool lock_note(int note)
{
	u64 deadline = monotonic_ns() + LOCK_WAIT_NS;

	while (flock(note, LOCK_EX | LOCK_NB)) {
		if (monotonic_ns() > deadline)
			return false;
		g_usleep(20000);
	}
	return true;
}

bool watchdog_pause(struct watchdog *watchdog, struct control *control, GError **error)
{
	if (access(SYSCTL, W_OK))
		return true;
	watchdog->note = open(NOTE, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (watchdog->note < 0)
		return !watchdog_is_on() || fail_errno(error, "cannot pause the NMI watchdog without a note in " NOTE);
	if (!lock_note(watchdog->note)) {
		close(watchdog->note);
		watchdog->note = -1;
		return fail(error, ERROR_UNAVAILABLE,
			    "another capture has the PMU; end it or wait for it ('pmusamp status' shows it)");
	}
	restart_if_paused(watchdog->note, watchdog->notices);
	if (!watchdog_is_on())
		return true;
	if (!start_guardian(watchdog, control, error))
		return false;
	if (pwrite(watchdog->note, NOTE_TEXT, strlen(NOTE_TEXT), 0) <= 0 || !set_sysctl("0"))
		return fail_errno(error, "cannot pause the NMI watchdog");
	return true;
}

void watchdog_resume(struct watchdog *watchdog)
{
	if (watchdog->socket >= 0)
		close(watchdog->socket);
	if (watchdog->guardian)
		TEMP_FAILURE_RETRY(waitpid(watchdog->guardian, NULL, 0));
	/* In case it was the guardian that was killed. */
	if (watchdog->note >= 0) {
		restart_if_paused(watchdog->note, watchdog->notices);
		close(watchdog->note);
	}
	*watchdog = WATCHDOG_UNTOUCHED(watchdog->notices);
}

void watchdog_repair(struct notices *notices)
{
	int note = open(NOTE, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	if (note < 0)
		return;
	if (!flock(note, LOCK_EX | LOCK_NB) && restart_if_paused(note, notices))
		notices_add(notices, "restarted the NMI watchdog, which a killed capture had left paused");
	close(note);
}
