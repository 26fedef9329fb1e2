// SPDX-License-Identifier: GPL-2.0
#include "capture/supervisor.h"

#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/target.h"
#include "util/output.h"
#include "util/text.h"
#include "util/thread.h"

/* How often to look at what has no descriptor to wait on. */
#define POLL_NS			(100 * NSEC_PER_MSEC)
/* timeout(1), sudo and shells can deliver one signal twice. */
#define DUPLICATE_NS		(500 * NSEC_PER_MSEC)

/* The command's time to exit. After a key on the terminal, it has as long as the user likes. */
#define QUIET_GRACE_NS		(2 * NSEC_PER_SEC)
#define SIGNAL_GRACE_NS		(30 * NSEC_PER_SEC)
#define TERM_GRACE_NS		(5 * NSEC_PER_SEC)

/* After a signal, an output that takes nothing for this long is given up. */
#define STALL_NS		(3 * NSEC_PER_SEC)

struct supervisor {
	const struct request *request;
	struct launch *launch;
	const struct supervisor_ops *ops;
	void *data;
	pthread_t thread;
	int wake_fd;
	int stopped_fd;

	/* The thread's own. */
	struct exit_watch exit_watch;
	int last_signal;
	u64 last_signal_ns;
	bool from_terminal;

	_Atomic u64 deadline;
	_Atomic bool listening;
	_Atomic bool ending;
	_Atomic bool quit;
	_Atomic int signal;

	GMutex lock;		/* for the rest */
	GCond changed;
	struct notices notices;
	bool finished;
	int exit_status;
};

enum wakeup {
	WAKE_SIGNAL	= 1 << 0,
	WAKE_EXIT	= 1 << 1,
};

static bool take_signal(struct supervisor *super)
{
	const struct interrupt *interrupt = super->request->interrupt;
	int signal = interrupt->take(interrupt, &super->from_terminal);

	if (!signal || (super->last_signal && monotonic_ns() - super->last_signal_ns < DUPLICATE_NS))
		return false;
	super->last_signal = signal;
	super->last_signal_ns = monotonic_ns();
	return true;
}

/* One at a time, so that a flood of them holds up neither a signal nor the deadline. */
static void take_command(struct supervisor *super)
{
	const char *text;
	enum ctl_command command = ctlfd_next(super->request->ctlfd, &text);

	if (command != CTL_NONE && super->ops->obey(super->data, command, text))
		ctlfd_ack(super->request->ctlfd);
}

/* Sleeps until the time @until at most, and tells which of the @wanted wake-ups came. */
static unsigned int doze(struct supervisor *super, unsigned int wanted, u64 until)
{
	enum { WAKE, SIGNALS, COMMAND, TARGET, CONTROL };
	const struct interrupt *interrupt = wanted & WAKE_SIGNAL ? super->request->interrupt : NULL;
	struct pollfd fds[] = {
		[WAKE]    = { super->wake_fd, POLLIN },
		[SIGNALS] = { interrupt ? interrupt->fd : -1, POLLIN },
		[COMMAND] = { wanted & WAKE_EXIT && super->launch ? super->launch->pidfd : -1, POLLIN },
		[TARGET]  = { super->exit_watch.fd, POLLIN },
		/* A command that is ending may still wait for an answer. */
		[CONTROL] = { wanted & WAKE_EXIT && super->listening ? ctlfd_fd(super->request->ctlfd) : -1, POLLIN },
	};
	u64 left = until - MIN(monotonic_ns(), until);

	ppoll(fds, G_N_ELEMENTS(fds),
	      until == NEVER ? NULL : &(struct timespec){ left / NSEC_PER_SEC, left % NSEC_PER_SEC }, NULL);
	if (fds[WAKE].revents)
		eventfd_read(super->wake_fd, &(eventfd_t){ 0 });
	if (fds[CONTROL].revents)
		take_command(super);
	/* Ctrl-C may have reached the command first. */
	if (interrupt && (fds[SIGNALS].revents || fds[COMMAND].revents) && take_signal(super))
		return WAKE_SIGNAL | (fds[COMMAND].revents ? WAKE_EXIT : 0);
	return fds[COMMAND].revents ? WAKE_EXIT : 0;
}

static unsigned int wait_for_end(struct supervisor *super)
{
	const struct request *request = super->request;
	unsigned int woken = 0;

	while (!woken && !super->ending && monotonic_ns() < super->deadline &&
	       !targets_are_gone(&super->exit_watch, request)) {
		bool polling = (request->pids->len || request->tids->len) && super->exit_watch.fd < 0;

		woken = doze(super, WAKE_SIGNAL | WAKE_EXIT,
			     MIN(super->deadline, polling ? monotonic_ns() + 5 * POLL_NS : NEVER));
	}
	super->ending = true;
	if (super->exit_watch.fd >= 0)
		close(super->exit_watch.fd);
	super->exit_watch.fd = -1;
	return woken;
}

/* Gives 0 if the time passes with no signal and no exit. */
static unsigned int wait_for_command(struct supervisor *super, u64 grace_ns)
{
	u64 until = grace_ns == NEVER ? NEVER : monotonic_ns() + grace_ns;
	unsigned int woken;

	do
		woken = doze(super, WAKE_SIGNAL | WAKE_EXIT, until);
	while (!woken && monotonic_ns() < until);
	if (!super->signal)
		super->signal = super->last_signal;
	return woken;
}

static void tell_of_command(struct supervisor *super, const char *what)
{
	g_autofree char *name = text_terminal(super->request->command[0]);

	g_mutex_lock(&super->lock);
	notices_add(&super->notices, "'%s' %s", name, what);
	g_cond_signal(&super->changed);
	g_mutex_unlock(&super->lock);
}

static bool exits_at_signal(struct supervisor *super)
{
	bool ignored = !super->from_terminal && launch_ignores(super->launch, super->signal);
	u64 grace_ns = super->from_terminal ? NEVER : SIGNAL_GRACE_NS - QUIET_GRACE_NS;
	unsigned int woken;

	if (!super->from_terminal)
		kill(super->launch->pid, super->signal);
	woken = wait_for_command(super, QUIET_GRACE_NS);
	if (!woken && !ignored) {
		tell_of_command(super, super->from_terminal ?
				"is still running; counting has stopped, and another Ctrl-C sends it SIGTERM" :
				"is still running; counting has stopped, and it has 30 s to exit before SIGTERM");
		/* A stopped process acts on no signal but SIGKILL. */
		kill(super->launch->pid, SIGCONT);
		woken = wait_for_command(super, grace_ns);
	}
	return woken & WAKE_EXIT;
}

static void end_command(struct supervisor *super)
{
	unsigned int woken;

	if (super->signal && super->signal != SIGTERM && exits_at_signal(super))
		return;
	kill(super->launch->pid, SIGTERM);
	kill(super->launch->pid, SIGCONT);
	woken = wait_for_command(super, TERM_GRACE_NS);
	if (woken & WAKE_EXIT)
		return;
	tell_of_command(super, woken ? "still ran at a further signal, so it was killed" :
				       "still ran 5 s after SIGTERM, so it was killed");
	kill(super->launch->pid, SIGKILL);
}

static int reap_command(struct supervisor *super, bool exited)
{
	/* A command that only set the length has not failed when we cut it short. */
	bool counts = exited || super->signal || request_measures_command(super->request);
	int status;

	if (!exited)
		end_command(super);
	status = launch_reap(super->launch);
	return counts ? status : 0;
}

/* The machine is as it was, and only the output is left. It must not make us deaf to signals. */
static void watch_output(struct supervisor *super)
{
	const struct interrupt *interrupt = super->request->interrupt;
	u64 listen_ns = monotonic_ns() + (super->last_signal ? 0 : DUPLICATE_NS);

	/* If the end is prompt, a signal stays pending, for the next capture of a series. */
	while (!super->quit && monotonic_ns() < listen_ns)
		doze(super, 0, listen_ns);
	while (interrupt && !super->quit) {
		bool signalled = super->last_signal;

		if (doze(super, WAKE_SIGNAL, signalled ? monotonic_ns() + POLL_NS : NEVER) && signalled)
			interrupt->give_up(super->last_signal);
		super->signal = super->last_signal;
		if (signalled && output_stalled_ns() >= STALL_NS)
			interrupt->give_up(super->last_signal);
	}
}

static void *supervise(void *data)
{
	struct supervisor *super = data;
	unsigned int woken = wait_for_end(super);
	int status;

	super->signal = super->last_signal;
	super->ops->stop(super->data);
	eventfd_write(super->stopped_fd, 1);
	status = super->launch ? reap_command(super, woken & WAKE_EXIT) : 0;

	g_mutex_lock(&super->lock);
	super->exit_status = status;
	super->finished = true;
	g_cond_signal(&super->changed);
	g_mutex_unlock(&super->lock);
	watch_output(super);
	return NULL;
}

static void release(struct supervisor *super)
{
	close(super->wake_fd);
	close(super->stopped_fd);
	g_mutex_clear(&super->lock);
	g_cond_clear(&super->changed);
	g_free(super);
}

struct supervisor *supervisor_new(const struct request *request, struct launch *launch, u64 deadline,
				  const struct supervisor_ops *ops, void *data, GError **error)
{
	struct supervisor *super = g_new(struct supervisor, 1);

	*super = (struct supervisor){
		request, launch, ops, data,
		.wake_fd = eventfd(0, EFD_CLOEXEC),
		.stopped_fd = eventfd(0, EFD_CLOEXEC),
		.exit_watch.fd = -1,
		.deadline = deadline,
	};
	g_mutex_init(&super->lock);
	g_cond_init(&super->changed);
	if (super->wake_fd >= 0 && super->stopped_fd >= 0 && thread_start(&super->thread, supervise, super))
		return super;
	fail_errno(error, "cannot start the thread that ends the capture");
	release(super);
	return NULL;
}

void supervisor_free(struct supervisor *super)
{
	super->quit = true;
	eventfd_write(super->wake_fd, 1);
	pthread_join(super->thread, NULL);
	release(super);
}

void supervisor_set_deadline(struct supervisor *super, u64 deadline)
{
	super->deadline = deadline;
	eventfd_write(super->wake_fd, 1);
}

void supervisor_listen(struct supervisor *super)
{
	if (!super->request->ctlfd)
		return;
	super->listening = true;
	eventfd_write(super->wake_fd, 1);
}

void supervisor_end(struct supervisor *super)
{
	super->ending = true;
	eventfd_write(super->wake_fd, 1);
}

bool supervisor_is_ending(struct supervisor *super)
{
	return super->ending;
}

int supervisor_fd(const struct supervisor *super)
{
	return super->stopped_fd;
}

int supervisor_signal(struct supervisor *super)
{
	return super->signal;
}

int supervisor_wait(struct supervisor *super)
{
	for (bool finished = false; !finished;) {
		struct notices news;

		g_mutex_lock(&super->lock);
		while (!super->finished && !super->notices.kept.length)
			g_cond_wait(&super->changed, &super->lock);
		finished = super->finished;
		news = super->notices;
		super->notices = (struct notices){};
		g_mutex_unlock(&super->lock);
		notices_move(&news, super->request->notices);
	}
	return super->exit_status;
}
