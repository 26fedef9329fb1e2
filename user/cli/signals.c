// SPDX-License-Identifier: GPL-2.0
#include "cli/signals.h"

#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "events/request.h"
#include "util/output.h"

struct signals {
	struct interrupt interrupt;
	sigset_t old_mask;
	int taken;		/* the last, or 0 */
};

static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM,
			     SIGXCPU, SIGABRT, SIGTRAP, SIGBUS, SIGSEGV };

static void (*fatal_cleanup)(void);

/* The signals whose actions were changed, and those that we started with. */
static sigset_t changed;
static struct sigaction inherited[NSIG];

static struct {
	_Atomic u64 ns[64];
	_Atomic unsigned int head, tail, missed;
} usr2;

static void set_action(int number, void (*handler)(int), int flags)
{
	sigaction(number, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags },
		  sigismember(&changed, number) ? NULL : &inherited[number]);
	sigaddset(&changed, number);
}

static bool has_action(int number, void (*handler)(int))
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == handler;
}

void signals_clean_up(void)
{
	output_remove_temporaries();
	if (fatal_cleanup)
		fatal_cleanup();
}

static void clean_up_and_die(int number)
{
	signals_clean_up();
	raise(number);
}

/* Unlike SIG_IGN, a handler is not handed down to the programs that we run, such as gnuplot. */
static void ignore(int number G_GNUC_UNUSED)
{
}

void signals_init(void)
{
	sigemptyset(&changed);
	for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
		if (has_action(fatal[i], SIG_DFL))
			set_action(fatal[i], clean_up_and_die, SA_RESETHAND);
	/* A closed pipe and a file size limit are errors of the write that meets them. */
	signal(SIGPIPE, ignore);
	signal(SIGXFSZ, ignore);
	/* Were SIGCHLD ignored, the kernel would throw the command's exit status away. */
	set_action(SIGCHLD, SIG_DFL, 0);
}

void signals_on_fatal(void (*cleanup)(void))
{
	fatal_cleanup = cleanup;
}

static int take(const struct interrupt *interrupt, bool *from_terminal)
{
	struct signalfd_siginfo info;

	if (read(interrupt->fd, &info, sizeof(info)) != sizeof(info))
		return 0;
	*from_terminal = (info.ssi_signo == SIGINT || info.ssi_signo == SIGQUIT) && info.ssi_code == SI_KERNEL;
	container_of(interrupt, struct signals, interrupt)->taken = info.ssi_signo;
	return info.ssi_signo;
}

static void reset_in_child(const struct interrupt *interrupt)
{
	for (int number = 1; number < NSIG; number++)
		if (sigismember(&changed, number) == 1)
			sigaction(number, &inherited[number], NULL);
	sigprocmask(SIG_SETMASK, &container_of(interrupt, struct signals, interrupt)->old_mask, NULL);
}

void signals_die(int number)
{
	sigset_t set;

	output_remove_temporaries();
	/* Restoring a terminal can block. One more signal then ends us. */
	signal(number, SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, number);
	pthread_sigmask(SIG_UNBLOCK, &set, NULL);
	if (fatal_cleanup && poll(&(struct pollfd){ STDOUT_FILENO, POLLOUT }, 1, 0) > 0)
		fatal_cleanup();
	raise(number);
	_exit(128 + number);
}

/* Another thread may be stuck in stdio, and standard error may be what is stalled. */
static void give_up(int number)
{
	static const char message[] = "pmusamp: ended by a signal before all the output was written\n";

	if (poll(&(struct pollfd){ STDERR_FILENO, POLLOUT }, 1, 0) > 0)
		(void)!write(STDERR_FILENO, message, strlen(message));
	signals_die(number);
}

struct signals *signals_catch(struct request *request, GError **error)
{
	g_autofree struct signals *signals = g_new0(struct signals, 1);
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGQUIT);
	sigaddset(&set, SIGTERM);
	/* Under nohup, a hang-up is to pass us by. */
	if (!has_action(SIGHUP, SIG_IGN))
		sigaddset(&set, SIGHUP);
	signals->interrupt = (struct interrupt){
		signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK), take, reset_in_child, give_up,
	};
	if (signals->interrupt.fd < 0) {
		fail_errno(error, "cannot watch for signals");
		return NULL;
	}
	pthread_sigmask(SIG_BLOCK, &set, &signals->old_mask);
	request->interrupt = &signals->interrupt;
	return g_steal_pointer(&signals);
}

int signals_caught(struct signals *signals)
{
	bool from_terminal;

	while (take(&signals->interrupt, &from_terminal))
		;
	return signals->taken;
}

void signals_free(struct signals *signals)
{
	/* A signal that came while the capture was ending has had its wish. */
	signals_caught(signals);
	pthread_sigmask(SIG_SETMASK, &signals->old_mask, NULL);
	close(signals->interrupt.fd);
	g_free(signals);
}

static void queue_usr2(int number G_GNUC_UNUSED)
{
	if (usr2.head - usr2.tail == G_N_ELEMENTS(usr2.ns)) {
		usr2.missed++;
		return;
	}
	usr2.ns[usr2.head % G_N_ELEMENTS(usr2.ns)] = monotonic_ns();
	usr2.head++;
}

static void mask_usr2(int how)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	pthread_sigmask(how, &set, NULL);
}

/* It is blocked at first, so as not to disturb the calibration. */
void signals_hold_usr2(void)
{
	mask_usr2(SIG_BLOCK);
	set_action(SIGUSR2, queue_usr2, SA_RESTART);
}

void signals_release_usr2(void)
{
	mask_usr2(SIG_UNBLOCK);
}

u64 signals_next_usr2(void)
{
	return usr2.head == usr2.tail ? UINT64_MAX : usr2.ns[usr2.tail % G_N_ELEMENTS(usr2.ns)];
}

void signals_take_usr2(void)
{
	usr2.tail++;
}

unsigned int signals_missed_usr2(void)
{
	return atomic_exchange(&usr2.missed, 0);
}
