// SPDX-License-Identifier: GPL-2.0
#include "cli/keep.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/capture.h"
#include "capture/history/history.h"
#include "capture/mappings/naming.h"
#include "cli/messages.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "trace/trace.h"
#include "util/output.h"
#include "util/proc.h"
#include "util/thread.h"
#include "util/units.h"

#define DEFAULT_FILES	20
#define MOST_FILES	1000000
#define LEAST_BYTES	(1 << 20)
/* Writing is not to take the CPU from draining. */
#define WRITER_NICE	5

struct keeper {
	const struct keep_spec *spec;
	struct feed *live;
	struct roots *roots;
	struct history *history;
	bool said_short;
	struct outcome broken;		/* stands in for that of a capture that broke off */
	struct feed *last;

	/* One file is written at a time. While that lasts, the rest is the writer's. */
	pthread_t writer;
	bool writing;
	struct feed *part;
	unsigned int number;		/* of the last file */
	unsigned int nr_written;
};

enum { OPTION_KEEP_LAST = 0x4a00, OPTION_KEEP_MEMORY, OPTION_KEEP_FILES };

static const struct argp_option options[] = {
	{ "keep-last", OPTION_KEEP_LAST, "TIME", 0,
	  "Hold only the last TIME, in memory. Write it at the end, and to a numbered file at each SIGUSR2" },
	{ "keep-memory", OPTION_KEEP_MEMORY, "SIZE", 0,
	  "The most memory that --keep-last may hold, in MiB or like 2G (a quarter of the machine's)" },
	{ "keep-files", OPTION_KEEP_FILES, "N", 0,
	  "The most numbered files that --keep-last writes (" G_STRINGIFY(DEFAULT_FILES) ")" },
	{}
};

static bool parse_kept_time(const char *text, u64 *ns, GError **error)
{
	return parse_duration(text, ns, error) &&
	       (*ns || fail(error, ERROR_USAGE, "'%s' would keep nothing; give a time like 2s", text));
}

static bool parse_memory(const char *text, u64 *bytes, GError **error)
{
	if (!parse_size(text, 1 << 20, bytes, error))
		return false;
	return (*bytes >= LEAST_BYTES && *bytes <= proc_memory_bytes() / 2) ||
	       fail(error, ERROR_USAGE, "'%s' is out of range; give from %s to %s, which is half of this machine's memory",
		    text, format_size(LEAST_BYTES).text, format_size(proc_memory_bytes() / 2).text);
}

static bool parse_files(const char *text, unsigned int *count, GError **error)
{
	u64 value;

	if (!parse_count(text, &value, error))
		return false;
	*count = value;
	return (value && value <= MOST_FILES) ||
	       fail(error, ERROR_USAGE, "'%s' is out of range; give from 1 to %s", text, format_count(MOST_FILES).text);
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct keep_spec *spec = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case OPTION_KEEP_LAST:
		parse_kept_time(arg, &spec->request->keep_ns, &error);
		options_check(state, "--keep-last", error);
		break;
	case OPTION_KEEP_MEMORY:
		parse_memory(arg, &spec->request->keep_bytes, &error);
		options_check(state, "--keep-memory", error);
		break;
	case OPTION_KEEP_FILES:
		parse_files(arg, &spec->most_files, &error);
		options_check(state, "--keep-files", error);
		break;
	case ARGP_KEY_END:
		if (!spec->request->keep_ns && (spec->request->keep_bytes || spec->most_files))
			argp_error(state, "--keep-memory and --keep-files are limits of --keep-last; add that, as in --keep-last 2s");
		if (spec->request->keep_ns && spec->request->passes)
			argp_error(state, "passes are joined from their starts, which --keep-last drops; choose one of the two");
		if (spec->request->keep_ns && spec->request->ctlfd)
			argp_error(state, "the kept time would include the pauses of --control; choose one of the two");
		spec->request->keep_bytes = spec->request->keep_bytes ?: proc_memory_bytes() / 4;
		spec->most_files = spec->most_files ?: DEFAULT_FILES;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp keep_options_argp = { options, parse };

struct keeper *keeper_new(const struct keep_spec *spec, struct feed *live, struct roots *roots)
{
	struct keeper *keeper = g_new0(struct keeper, 1);

	keeper->spec = spec;
	keeper->live = live;
	keeper->roots = roots;
	keeper->history = history_new(live->info, spec->request->keep_ns, spec->request->keep_bytes, roots);
	return keeper;
}

void keeper_free(struct keeper *keeper)
{
	g_clear_pointer(&keeper->last, feed_free);
	history_free(keeper->history);
	g_free(keeper->broken.failure);
	g_free(keeper);
}

/* The first number after *@number that no file has. */
static char *next_path(const struct keep_spec *spec, unsigned int *number)
{
	for (;;) {
		g_autofree char *path = g_strdup_printf("%s.%u%s", spec->prefix, ++*number, spec->suffix);

		if (lstat(path, &(struct stat){}))
			return g_steal_pointer(&path);
	}
}

static void say_written(const struct keeper *keeper, const struct output *output)
{
	const struct feed *part = keeper->part;
	g_autoptr(GArray) warnings = feed_warnings(part, NULL);
	u64 end_ns = part->outcome->end_ns;
	struct stat file = {};

	stat(output->path, &file);
	notices_add(unless_quiet(keeper->spec->request), "wrote %s (%s): the %s up to %.3f s%s", output->name,
		    format_size(file.st_size).text, format_duration(excess(end_ns, info_start_ns(part->info))).text,
		    (double)excess(end_ns, part->info->epoch_ns) / NSEC_PER_SEC,
		    keeper->nr_written == keeper->spec->most_files ? "; it is the last numbered file" : "");
	warnings_show(warnings, WARNING_START, output->name, keeper->spec->request->notices);
}

static bool write_numbered(struct keeper *keeper, GError **error)
{
	unsigned int number = keeper->number;
	g_autofree char *path = next_path(keeper->spec, &number);
	OWNED(output) *output = output_open_private(path, error);
	OWNED(feed) *naming = keeper->roots ? naming_feed_new(keeper->part, keeper->roots) : NULL;

	if (!output)
		return false;
	output->exclusive = true;
	if (!trace_write(naming ?: keeper->part, output->fd, output->name, keeper->spec->compress, error) ||
	    !output_finish(output, false, error))
		return false;
	keeper->number = number;
	keeper->nr_written++;
	say_written(keeper, output);
	return true;
}

static void *write_part(void *data)
{
	struct keeper *keeper = data;
	g_autoptr(GError) error = NULL;

	(void)!nice(WRITER_NICE);
	if (!write_numbered(keeper, &error))
		notice("SIGUSR2 left no file, and the capture goes on: %s", error->message);
	g_clear_pointer(&keeper->part, feed_free);
	return NULL;
}

static void start_writing(struct keeper *keeper, u64 end_ns)
{
	if (keeper->nr_written == keeper->spec->most_files) {
		notice("SIGUSR2 left no file, and the capture goes on: the limit of --keep-files is %u",
		       keeper->spec->most_files);
		return;
	}
	keeper->part = history_until(keeper->history, end_ns);
	keeper->writing = thread_start(&keeper->writer, write_part, keeper);
	if (keeper->writing)
		return;
	notice("SIGUSR2 left no file, and the capture goes on: cannot start a thread: %s", g_strerror(errno));
	g_clear_pointer(&keeper->part, feed_free);
}

static bool writer_is_free(struct keeper *keeper, bool wait)
{
	if (keeper->writing && !(wait ? pthread_join : pthread_tryjoin_np)(keeper->writer, NULL))
		keeper->writing = false;
	return !keeper->writing;
}

/* A file ends at the moment of its signal. Until its turn comes, the rows before that moment are held. */
static void end_round(struct keeper *keeper, u64 watermark)
{
	const struct request *request = keeper->spec->request;
	unsigned int missed = signals_missed_usr2();

	if (missed)
		notice("%u more SIGUSR2 left no file, as they came faster than files are written", missed);
	while (signals_next_usr2() < watermark && writer_is_free(keeper, false)) {
		start_writing(keeper, signals_next_usr2());
		signals_take_usr2();
	}
	if (history_trim(keeper->history, MIN(watermark, signals_next_usr2())) || keeper->said_short)
		return;
	keeper->said_short = true;
	notice("the last %s take more than the limit of %s, so less is kept; sample less often, or raise --keep-memory",
	       format_duration(request->keep_ns).text, format_size(request->keep_bytes).text);
}

static const struct outcome *drain(struct keeper *keeper)
{
	struct feed *live = keeper->live;
	g_autoptr(GError) error = NULL;
	struct block block;

	while (live->next(live, &block, &error)) {
		if (block.type == BLOCK_END)
			return live->outcome;
		history_add(keeper->history, &block);
		if (block.type == BLOCK_WATERMARK)
			end_round(keeper, block.ns);
	}
	keeper->broken.end_ns = monotonic_ns();
	keeper->broken.failure = g_strdup(error->message);
	capture_abandon(live);
	return &keeper->broken;
}

struct feed *keeper_run(struct keeper *keeper)
{
	const struct keep_spec *spec = keeper->spec;
	const struct outcome *outcome;

	signals_release_usr2();
	notices_add(unless_quiet(spec->request),
		    "keeping the last %s, in %s of memory at most; 'kill -USR2 %d' writes it to '%s.N%s', up to %u time%s",
		    format_duration(spec->request->keep_ns).text, format_size(spec->request->keep_bytes).text, getpid(),
		    spec->prefix, spec->suffix, spec->most_files, spec->most_files > 1 ? "s" : "");
	outcome = drain(keeper);
	for (u64 ended_ns = monotonic_ns(); writer_is_free(keeper, true) && signals_next_usr2() <= ended_ns;
	     signals_take_usr2())
		start_writing(keeper, MIN(signals_next_usr2(), outcome->end_ns));
	keeper->last = history_end(keeper->history, outcome);
	keeper->last->notices = keeper->live->notices;
	return keeper->last;
}
