// SPDX-License-Identifier: GPL-2.0
#include "capture/capture.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "capture/choose.h"
#include "capture/drainer.h"
#include "capture/mappings/sideband.h"
#include "capture/supervisor.h"
#include "capture/target.h"
#include "util/text.h"

/* The longest sleep between two rounds. A ring that fills wakes us sooner. */
#define LIVE_WAIT_NS	(100 * NSEC_PER_MSEC)
#define BATCH_WAIT_NS	(500 * NSEC_PER_MSEC)

/* The time that the opening notices and the exec may take before they count against the timeout. */
#define OPENING_NS	NSEC_PER_SEC

/* Of unknown commands on the ctlfd, only so many are told. */
#define MAX_COMPLAINTS	5

enum phase {
	PHASE_WAIT,
	PHASE_RECORDS,
	PHASE_SIDEBAND,
	PHASE_END,
};

/* A time for which counting was disabled. */
struct pause {
	u64 from_ns;
	u64 to_ns;		/* NEVER while it lasts */
};

struct capture {
	struct feed feed;
	struct request *request;
	struct capture_info *info;
	struct target *target;
	struct launch *launch;
	struct drainer *drainer;
	struct sideband *sideband;
	struct supervisor *supervisor;

	/* The supervisor stops the source from its own thread. No output is written under this. */
	GMutex lock;
	struct source *source;
	bool started;
	bool stopped;
	GError *fault;		/* of the start, a pause or the stop */
	bool cut_short;		/* it was stopped before its start */
	_Atomic bool disabled;		/* by the ctlfd, or until it says otherwise */
	bool never_enabled;	/* so the source's start and stop were for form's sake */
	GArray *pauses;		/* since the start */
	struct notices complaints;	/* of commands, until the reader passes them on */
	unsigned int nr_complaints;
	int wake_fd;		/* for the reader, with a ctlfd; else -1 */

	GQueue backlog;		/* of GBytes: sideband blocks from before a late start */
	GBytes *given;		/* the one of them that the reader has now */
	enum phase phase;
	u64 watermark;		/* the source's, held back until the sideband is drained */
	bool last_round;	/* it began after the stop */
	bool abandoned;
	struct outcome outcome;
};

static struct capture *to_capture(struct feed *feed)
{
	return container_of(feed, struct capture, feed);
}

static void start_counting(struct capture *capture)
{
	struct capture_info *info = capture->info;

	if (capture->started)
		return;
	capture->started = true;
	if (capture->source->start(capture->source, &capture->fault))
		info->realtime_ns = g_get_real_time() * 1000 - (monotonic_ns() - info->epoch_ns);
}

static void stop_counting(void *data)
{
	struct capture *capture = data;
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);

	if (capture->stopped)
		return;
	/* A capture that ends before its start has no rows, but is whole. */
	capture->cut_short = !capture->started;
	capture->never_enabled = capture->cut_short && capture->disabled;
	start_counting(capture);
	capture->stopped = true;
	/* Counting ends at once; the rest of a stop can take many milliseconds. */
	capture->outcome.end_ns = monotonic_ns();
	if (!capture->fault)
		capture->source->stop(capture->source, &capture->fault);
}

/* A pause is noted as within the time that the source stood still, so that no rate is overstated. */
static void set_counting(struct capture *capture, bool on)
{
	struct source *source = capture->source;
	GArray *pauses = capture->pauses;

	if (capture->stopped || capture->fault)
		return;
	if (on && !capture->started) {
		start_counting(capture);
		eventfd_write(capture->wake_fd, 1);
	} else if (on && capture->disabled) {
		g_array_index(pauses, struct pause, pauses->len - 1).to_ns = monotonic_ns();
		source->enable(source, true, &capture->fault);
	} else if (!on && capture->started && !capture->disabled) {
		source->enable(source, false, &capture->fault);
		g_array_append_vals(pauses, (&(struct pause){ monotonic_ns(), NEVER }), 1);
	}
	capture->disabled = !on;
}

static void complain(struct capture *capture, const char *text)
{
	g_autofree char *command = text_terminal(text);

	if (capture->nr_complaints++ >= MAX_COMPLAINTS)
		return;
	notices_add(&capture->complaints,
		    "--control: '%s' is not a command, and gets no ack; send enable, disable, ping or stop", command);
	eventfd_write(capture->wake_fd, 1);
}

static bool obey(void *data, enum ctl_command command, const char *text)
{
	struct capture *capture = data;

	if (command == CTL_STOP)
		capture_stop(&capture->feed);
	g_mutex_lock(&capture->lock);
	if (command == CTL_ENABLE || command == CTL_DISABLE)
		set_counting(capture, command == CTL_ENABLE);
	else if (command == CTL_UNKNOWN)
		complain(capture, text);
	g_mutex_unlock(&capture->lock);
	return command != CTL_UNKNOWN;
}

static const struct supervisor_ops supervisor_ops = { stop_counting, obey };

static void pass_on_complaints(struct capture *capture)
{
	struct notices complaints;

	eventfd_read(capture->wake_fd, &(eventfd_t){ 0 });
	g_mutex_lock(&capture->lock);
	complaints = capture->complaints;
	capture->complaints = (struct notices){};
	g_mutex_unlock(&capture->lock);
	notices_move(&complaints, capture->feed.notices);
}

static bool check_fault(const struct capture *capture, GError **error)
{
	if (capture->fault)
		g_propagate_error(error, g_error_copy(capture->fault));
	return !capture->fault;
}

/* Sleeps until there is something to drain, or the time @until. True once counting has stopped. */
static bool wait_for_work(struct capture *capture, int source_fd, u64 until)
{
	enum { STOPPED, SOURCE, SIDEBAND, WAKE };
	struct pollfd fds[] = {
		[STOPPED]  = { supervisor_fd(capture->supervisor), POLLIN },
		[SOURCE]   = { source_fd, POLLIN },
		[SIDEBAND] = { capture->sideband ? sideband_fd(capture->sideband) : -1, POLLIN },
		[WAKE]     = { capture->wake_fd, POLLIN },
	};
	u64 longest = capture->request->live ? LIVE_WAIT_NS : BATCH_WAIT_NS;
	u64 now = monotonic_ns();

	ppoll(fds, G_N_ELEMENTS(fds),
	      &(struct timespec){ .tv_nsec = until > now ? MIN(until - now, longest) : 0 }, NULL);
	if (fds[WAKE].revents)
		pass_on_complaints(capture);
	return fds[STOPPED].revents;
}

static bool next_records(struct capture *capture, struct block *block, GError **error)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	struct source *source = capture->source;

	if (capture->phase == PHASE_WAIT)
		capture->last_round = capture->stopped;
	capture->phase = PHASE_RECORDS;
	*block = (struct block){ .type = BLOCK_WATERMARK, .ns = capture->outcome.end_ns };
	if (!check_fault(capture, error) || (!capture->never_enabled && !source->next(source, block, error)))
		return false;
	if (block->type != BLOCK_WATERMARK)
		return true;
	capture->watermark = capture->stopped ? MIN(block->ns, capture->outcome.end_ns) : block->ns;
	capture->phase = PHASE_SIDEBAND;
	if (source->ended || (!capture->stopped && target_is_removed(capture->target, &source->caveats)))
		supervisor_end(capture->supervisor);
	return true;
}

static bool next_sideband(struct capture *capture, struct block *block)
{
	g_clear_pointer(&capture->given, g_bytes_unref);
	capture->given = g_queue_pop_head(&capture->backlog);
	if (!capture->given)
		return capture->sideband && sideband_next(capture->sideband, block);
	*block = (struct block){ .type = BLOCK_SIDEBAND, .cpu = NO_CPU };
	block->data = g_bytes_get_data(capture->given, &block->size);
	return true;
}

static void end_sideband(struct capture *capture)
{
	if (capture->sideband)
		capture->outcome.lost_mappings = sideband_finish(g_steal_pointer(&capture->sideband));
}

static u64 capture_disabled_ns(struct feed *feed, u64 from_ns, u64 to_ns)
{
	struct capture *capture = to_capture(feed);
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);
	u64 sum = 0;

	if (capture->never_enabled)
		return excess(to_ns, from_ns);
	for (unsigned int i = capture->pauses->len; i--;) {
		const struct pause *pause = &g_array_index(capture->pauses, struct pause, i);

		if (pause->to_ns <= from_ns)
			break;
		sum += excess(MIN(pause->to_ns, to_ns), MAX(pause->from_ns, from_ns));
	}
	return sum;
}

static void finish(struct capture *capture)
{
	end_sideband(capture);
	if (!capture->never_enabled)
		capture->source->finish(capture->source, &capture->outcome);
	capture->outcome.disabled_ns = capture_disabled_ns(&capture->feed, capture->info->epoch_ns, capture->outcome.end_ns);
	capture->outcome.exit_status = supervisor_wait(capture->supervisor);
	capture->feed.outcome = &capture->outcome;
}

static bool capture_next(struct feed *feed, struct block *block, GError **error)
{
	struct capture *capture = to_capture(feed);

	if (capture->phase == PHASE_WAIT)
		wait_for_work(capture, supervisor_is_ending(capture->supervisor) ? -1 : capture->source->fd,
			      NEVER);
	if (capture->phase <= PHASE_RECORDS) {
		if (!next_records(capture, block, error))
			return false;
		if (block->type != BLOCK_WATERMARK)
			return true;
	}
	if (capture->phase == PHASE_SIDEBAND) {
		if (next_sideband(capture, block))
			return true;
		*block = (struct block){ .type = BLOCK_WATERMARK, .ns = capture->watermark };
		capture->phase = capture->last_round ? PHASE_END : PHASE_WAIT;
		return true;
	}
	if (!feed->outcome)
		finish(capture);
	*block = (struct block){ .type = BLOCK_END };
	return true;
}

static bool job_runs(const struct capture *capture)
{
	return request_measures_command(capture->request) && capture->launch->socket < 0 &&
	       !capture->launch->failed && !supervisor_is_ending(capture->supervisor);
}

/* For a feed that was not read to its end. */
static void end_early(struct capture *capture)
{
	bool runs = job_runs(capture);
	g_autofree char *name = runs ? text_terminal(capture->request->command[0]) : NULL;

	if (capture->launch)
		launch_cancel(capture->launch);
	if (!runs || !capture->abandoned)
		supervisor_end(capture->supervisor);
	if (runs)
		notices_add(capture->feed.notices,
			    capture->abandoned ? "counting has stopped; '%s' runs on, and pmusamp waits for it" :
						 "ending '%s', as the capture's output is no longer read", name);
	supervisor_wait(capture->supervisor);
}

static void capture_free(struct feed *feed)
{
	struct capture *capture = to_capture(feed);

	if (capture->supervisor && !feed->outcome)
		end_early(capture);
	/* The closing notices come no sooner, as until now a browser may have had the terminal. */
	if (capture->source) {
		notices_move(&capture->source->caveats, unless_quiet(capture->request));
		capture->source->free(capture->source);
	}
	end_sideband(capture);
	g_clear_pointer(&capture->supervisor, supervisor_free);
	g_clear_pointer(&capture->launch, launch_free);
	g_clear_pointer(&capture->drainer, drainer_free);
	g_clear_pointer(&capture->target, target_free);
	g_clear_pointer(&capture->info, capture_info_free);
	g_clear_pointer(&capture->given, g_bytes_unref);
	g_queue_clear_full(&capture->backlog, (GDestroyNotify)g_bytes_unref);
	notices_move(&capture->complaints, feed->notices);
	g_array_unref(capture->pauses);
	if (capture->wake_fd >= 0)
		close(capture->wake_fd);
	g_mutex_clear(&capture->lock);
	g_clear_error(&capture->fault);
	outcome_uninit(&capture->outcome);
	g_free(capture);
}

/* This comes first, while nothing that the command inherits has been changed. */
static bool hold_command(struct capture *capture, GError **error)
{
	const struct request *request = capture->request;

	capture->launch = launch_new(request, error);
	if (!capture->launch)
		return false;
	if (request_measures_command(request)) {
		g_array_append_val(capture->target->pids, capture->launch->pid);
		capture->target->on_exec = !request->delay_ns;
	}
	return true;
}

static void watch_mappings(struct capture *capture)
{
	g_autoptr(GError) error = NULL;

	capture->sideband = sideband_new(capture->target, capture->request->addresses, capture->feed.notices, &error);
	if (!capture->sideband)
		notices_add(unless_quiet(capture->request), "addresses will have no symbols: %s",
			    error->message);
}

/* The time for which the command runs before counting starts, as far as that is known. */
static u64 timed_delay(const struct request *request)
{
	return request->delay_ns == DELAY_UNTIL_ENABLED ? 0 : request->delay_ns;
}

static bool prepare(struct capture *capture, GError **error)
{
	const struct request *request = capture->request;
	u64 deadline = NEVER;

	capture->wake_fd = request->ctlfd ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
	if (request->ctlfd && capture->wake_fd < 0)
		return fail_errno(error, "cannot listen to --control");
	capture->target = target_new(request, error);
	if (!capture->target || (request->command && !hold_command(capture, error)))
		return false;
	capture->drainer = drainer_new();
	capture->source = choose_source(capture->request, capture->target, &capture->info, error);
	if (!capture->source || !check_volume(request, capture->info, error))
		return false;
	capture->feed.info = capture->info;
	if (capture->launch)
		capture->launch->by_perf = !strcmp(capture->info->source, "perf");
	if (request->mappings)
		watch_mappings(capture);
	drainer_step_aside(capture->drainer, capture->target);
	if (request->timeout_ns)
		deadline = monotonic_ns() + OPENING_NS + timed_delay(request) + request->timeout_ns;
	capture->supervisor = supervisor_new(request, capture->launch, deadline, &supervisor_ops, capture, error);
	return capture->supervisor;
}

/* Starts counting if the delay is over at @until, unless the ctlfd has had its say. True once it has started. */
static bool start_when_due(struct capture *capture, u64 until)
{
	G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&capture->lock);

	if (!capture->disabled && monotonic_ns() >= until)
		start_counting(capture);
	return capture->started;
}

static void wait_for_delay(struct capture *capture)
{
	u64 until = monotonic_ns() + timed_delay(capture->request);
	struct block block;

	while (!start_when_due(capture, until)) {
		wait_for_work(capture, -1, capture->disabled ? NEVER : until);
		while (capture->sideband && sideband_next(capture->sideband, &block))
			g_queue_push_tail(&capture->backlog, g_bytes_new(block.data, block.size));
	}
	if (capture->never_enabled)
		notices_add(capture->feed.notices, "no 'enable' came through --control, so nothing was counted");
	else if (capture->cut_short)
		notices_add(unless_quiet(capture->request),
			    "the capture ended before its delay did, so nothing was counted");
}

static bool start(struct capture *capture, GError **error)
{
	const struct request *request = capture->request;
	g_autofree char *description = NULL, *volume = NULL;
	struct notices caveats;
	bool ok;

	g_mutex_lock(&capture->lock);
	description = describe_capture(capture->info);
	volume = request->count_only ? NULL : describe_volume(capture->info);
	caveats = capture->source->caveats;
	capture->source->caveats = (struct notices){};
	g_mutex_unlock(&capture->lock);
	notices_add(unless_quiet(request), "%s%s%s", description, volume ? "; " : "", volume ?: "");
	notices_move(&caveats, unless_quiet(request));
	if (request->delay_ns) {
		if (capture->launch)
			launch_release(capture->launch);
		if (request->timeout_ns && !timed_delay(request))
			supervisor_set_deadline(capture->supervisor, monotonic_ns() + request->timeout_ns);
		supervisor_listen(capture->supervisor);
		wait_for_delay(capture);
	}
	g_mutex_lock(&capture->lock);
	start_counting(capture);
	ok = check_fault(capture, error);
	g_mutex_unlock(&capture->lock);
	if (ok && request->timeout_ns && request->delay_ns != DELAY_UNTIL_ENABLED)
		supervisor_set_deadline(capture->supervisor, capture->info->epoch_ns + request->timeout_ns);
	if (ok && capture->launch && !request->delay_ns)
		launch_release(capture->launch);
	/* No sooner, or the exec could enable what a command had just disabled. */
	supervisor_listen(capture->supervisor);
	return ok;
}

struct feed *capture_start(struct request *request, GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);
	bool prepared;

	capture->feed.next = capture_next;
	capture->feed.free = capture_free;
	capture->feed.disabled_ns = request->ctlfd ? capture_disabled_ns : NULL;
	capture->feed.notices = request->notices;
	capture->request = request;
	capture->disabled = request->delay_ns == DELAY_UNTIL_ENABLED;
	capture->pauses = g_array_new(false, false, sizeof(struct pause));
	g_mutex_init(&capture->lock);
	/* Printing can block, and until there is a supervisor nobody could give the PMU back. */
	notices_hold(request->notices);
	prepared = prepare(capture, error);
	notices_release(request->notices);
	if (prepared && start(capture, error))
		return &capture->feed;
	capture->abandoned = true;
	capture_free(&capture->feed);
	return NULL;
}

void capture_stop(struct feed *feed)
{
	stop_counting(to_capture(feed));
	supervisor_end(to_capture(feed)->supervisor);
}

void capture_abandon(struct feed *feed)
{
	stop_counting(to_capture(feed));
	to_capture(feed)->abandoned = true;
}

bool capture_command_failed(struct feed *feed)
{
	return to_capture(feed)->launch && to_capture(feed)->launch->failed;
}

const struct rusage *capture_command_usage(struct feed *feed)
{
	return &to_capture(feed)->launch->usage;
}

bool capture_interrupted(struct feed *feed)
{
	return supervisor_signal(to_capture(feed)->supervisor);
}
