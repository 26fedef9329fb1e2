// SPDX-License-Identifier: GPL-2.0
#include "capture/capture.h"

#include <poll.h>
#include <unistd.h>

#include "capture/choose.h"
#include "capture/drainer.h"
#include "capture/launch.h"
#include "capture/mappings/sideband.h"
#include "capture/target.h"

/* The longest sleep between two rounds. A ring that fills wakes us sooner. */
#define LIVE_WAIT_NS	(100 * NSEC_PER_MSEC)
#define BATCH_WAIT_NS	(500 * NSEC_PER_MSEC)

#define NEVER UINT64_MAX

enum phase {
	PHASE_WAIT,
	PHASE_RECORDS,
	PHASE_SIDEBAND,
	PHASE_END,
};

struct capture {
	struct feed feed;
	struct request *request;
	struct capture_info *info;
	struct target *target;
	struct launch *launch;
	struct drainer *drainer;
	struct source *source;
	struct sideband *sideband;
	struct exit_watch exit_watch;

	GQueue backlog;		/* of GBytes: sideband blocks from before a late start */
	GBytes *given;		/* the one of them that the reader has now */
	enum phase phase;
	u64 watermark;		/* the source's, held back until the sideband is drained */
	u64 deadline;
	bool ending;		/* this round or the next is the last */
	bool stopped;
	bool command_exited;
	int signal;		/* the one that ended the capture */
	bool from_terminal;
	struct outcome outcome;
};

static struct capture *to_capture(struct feed *feed)
{
	return container_of(feed, struct capture, feed);
}

/* Sleeps until there is something to drain, a reason to end, or the time @until. */
static void wait_for_work(struct capture *capture, int source_fd, u64 until)
{
	enum { SIGNALS, COMMAND, TARGET, SOURCE, SIDEBAND };
	const struct interrupt *interrupt = capture->request->interrupt;
	struct pollfd fds[] = {
		[SIGNALS]  = { interrupt ? interrupt->fd : -1, POLLIN },
		[COMMAND]  = { capture->launch ? capture->launch->pidfd : -1, POLLIN },
		[TARGET]   = { capture->exit_watch.fd, POLLIN },
		[SOURCE]   = { source_fd, POLLIN },
		[SIDEBAND] = { capture->sideband ? sideband_fd(capture->sideband) : -1, POLLIN },
	};
	u64 longest = capture->request->live ? LIVE_WAIT_NS : BATCH_WAIT_NS;
	u64 now = monotonic_ns();

	ppoll(fds, G_N_ELEMENTS(fds),
	      &(struct timespec){ .tv_nsec = until > now ? MIN(until - now, longest) : 0 }, NULL);
	/* Ctrl-C may have reached the command first. */
	if (interrupt && (fds[SIGNALS].revents || fds[COMMAND].revents))
		capture->signal = interrupt->take(interrupt, &capture->from_terminal);
	capture->command_exited = fds[COMMAND].revents;
	capture->ending = capture->signal || capture->command_exited ||
			  targets_are_gone(&capture->exit_watch, capture->request);
}

static bool begin_round(struct capture *capture, GError **error)
{
	struct source *source = capture->source;

	if (!capture->ending && !source->ended)
		wait_for_work(capture, source->fd, capture->deadline);
	if (!capture->ending && !source->ended && monotonic_ns() < capture->deadline)
		return true;
	capture->stopped = true;
	/* Counting ends at once; the rest of a stop can take many milliseconds. */
	capture->outcome.end_ns = monotonic_ns();
	return source->stop(source, error);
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

static int end_command(struct capture *capture)
{
	int status;

	if (capture->signal)
		return launch_end(capture->launch, capture->from_terminal ? 0 : capture->signal);
	status = launch_end(capture->launch, SIGTERM);
	/* A command that only set the length has not failed when we cut it short. */
	return capture->command_exited || request_measures_command(capture->request) ? status : 0;
}

static void end_sideband(struct capture *capture)
{
	if (capture->sideband)
		capture->outcome.lost_mappings = sideband_finish(g_steal_pointer(&capture->sideband));
}

static void finish(struct capture *capture)
{
	end_sideband(capture);
	capture->source->finish(capture->source, &capture->outcome);
	if (capture->launch)
		capture->outcome.exit_status = end_command(capture);
	capture->feed.outcome = &capture->outcome;
}

static bool capture_next(struct feed *feed, struct block *block, GError **error)
{
	struct capture *capture = to_capture(feed);

	if (capture->phase == PHASE_WAIT) {
		if (!begin_round(capture, error))
			return false;
		capture->phase = PHASE_RECORDS;
	}
	if (capture->phase == PHASE_RECORDS) {
		if (!capture->source->next(capture->source, block, error))
			return false;
		if (block->type != BLOCK_WATERMARK)
			return true;
		capture->watermark = capture->stopped ? MIN(block->ns, capture->outcome.end_ns) : block->ns;
		capture->phase = PHASE_SIDEBAND;
	}
	if (capture->phase == PHASE_SIDEBAND) {
		if (next_sideband(capture, block))
			return true;
		*block = (struct block){ .type = BLOCK_WATERMARK, .ns = capture->watermark };
		capture->phase = capture->stopped ? PHASE_END : PHASE_WAIT;
		return true;
	}
	if (!feed->outcome)
		finish(capture);
	*block = (struct block){ .type = BLOCK_END };
	return true;
}

static void capture_free(struct feed *feed)
{
	struct capture *capture = to_capture(feed);

	/* The closing notices come no sooner, as until now a browser may have had the terminal. */
	if (capture->source) {
		notices_move(&capture->source->caveats, unless_quiet(capture->request));
		capture->source->free(capture->source);
	}
	end_sideband(capture);
	g_clear_pointer(&capture->launch, launch_free);
	g_clear_pointer(&capture->drainer, drainer_free);
	g_clear_pointer(&capture->target, target_free);
	g_clear_pointer(&capture->info, capture_info_free);
	g_clear_pointer(&capture->given, g_bytes_unref);
	g_queue_clear_full(&capture->backlog, (GDestroyNotify)g_bytes_unref);
	if (capture->exit_watch.fd >= 0)
		close(capture->exit_watch.fd);
	g_free(capture->outcome.failure);
	g_strfreev(capture->outcome.warnings);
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

	capture->sideband = sideband_new(capture->target, capture->feed.notices, &error);
	if (!capture->sideband)
		notices_add(unless_quiet(capture->request), "addresses will have no symbols: %s",
			    error->message);
}

static bool prepare(struct capture *capture, GError **error)
{
	const struct request *request = capture->request;

	capture->target = target_new(request, error);
	if (!capture->target || (request->command && !hold_command(capture, error)))
		return false;
	capture->drainer = drainer_new();
	capture->source = choose_source(capture->request, capture->target, &capture->info, error);
	if (!capture->source)
		return false;
	capture->feed.info = capture->info;
	if (request->mappings)
		watch_mappings(capture);
	drainer_step_aside(capture->drainer, capture->target);
	capture->ending = targets_are_gone(&capture->exit_watch, request);
	return true;
}

static void wait_for_delay(struct capture *capture)
{
	u64 until = monotonic_ns() + capture->request->delay_ns;
	struct block block;

	while (!capture->ending && monotonic_ns() < until) {
		wait_for_work(capture, -1, until);
		while (capture->sideband && sideband_next(capture->sideband, &block))
			g_queue_push_tail(&capture->backlog, g_bytes_new(block.data, block.size));
	}
	if (capture->ending)
		notices_add(unless_quiet(capture->request),
			    "the capture ended before its delay did, so nothing was counted");
}

static bool start(struct capture *capture, GError **error)
{
	const struct request *request = capture->request;
	struct capture_info *info = capture->info;
	g_autofree char *description = describe_capture(info);

	notices_add(unless_quiet(request), "%s", description);
	notices_move(&capture->source->caveats, unless_quiet(request));
	if (request->delay_ns) {
		if (capture->launch)
			launch_release(capture->launch);
		wait_for_delay(capture);
	}
	if (!capture->source->start(capture->source, error))
		return false;
	info->realtime_ns = g_get_real_time() * 1000 - (monotonic_ns() - info->epoch_ns);
	capture->deadline = request->timeout_ns ? info->epoch_ns + request->timeout_ns : NEVER;
	if (capture->launch && !request->delay_ns)
		launch_release(capture->launch);
	return true;
}

struct feed *capture_start(struct request *request, GError **error)
{
	struct capture *capture = g_new0(struct capture, 1);

	capture->feed.next = capture_next;
	capture->feed.free = capture_free;
	capture->feed.notices = request->notices;
	capture->request = request;
	capture->exit_watch.fd = -1;
	if (prepare(capture, error) && start(capture, error))
		return &capture->feed;
	capture_free(&capture->feed);
	return NULL;
}

void capture_stop(struct feed *feed)
{
	to_capture(feed)->ending = true;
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
	return to_capture(feed)->signal;
}
