// SPDX-License-Identifier: GPL-2.0
#include "cli/filters.h"

#include <sys/stat.h>
#include <unistd.h>

#include "analysis/phases.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "trace/trace.h"

#define GROUP_FILTERS 10

/* An option that is named after a key is its filter. With no letter, it is OPTION_KEY plus the key. */
enum { OPTION_FROM = 0x4000, OPTION_TO, OPTION_PHASE, OPTION_DETAIL, OPTION_KEY = 0x4100 };

static const struct argp_option options[] = {
	{ .doc = "Which rows:", .group = GROUP_FILTERS },
	{ "from", OPTION_FROM, "TIME", 0,
	  "Those that end after this much of the capture, such as 1.5s; @N is a time_ns" },
	{ "to", OPTION_TO, "TIME", 0, "Those that end by this time" },
	{ "phase", OPTION_PHASE, "N", 0, "Those of this phase, as 'pmusamp phases' numbers them" },
	{ "detail", OPTION_DETAIL, "LEVEL", 0, "How finely a run is cut into phases, from 1 to 9 (5)" },
	{ "pid", 'p', "PIDS", 0, "Those of these processes" },
	{ "tid", 't', "TIDS", 0, "Those of these threads" },
	{ "comm", OPTION_KEY + KEY_COMM, "NAMES", 0, "Those of threads with these names" },
	{ "region", OPTION_KEY + KEY_REGION, "NAMES", 0, "Those whose innermost region has one of these names" },
	{ "cpu", 'C', "CPUS", 0, "Those of these CPUs, such as 0-3,8" },
	{}
};

static bool parse_ordinal(const char *text, unsigned int most, unsigned int *number, GError **error)
{
	g_autofree char *digits = g_strstrip(g_strdup(text));
	guint64 value;

	if (!g_ascii_string_to_unsigned(digits, 10, 1, most, &value, NULL))
		return most == UINT_MAX ? fail(error, ERROR_USAGE, "'%s' is not one number, from 1 up", text) :
					  fail(error, ERROR_USAGE, "'%s' is not a number from 1 to %u", text, most);
	*number = value;
	return true;
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	const struct argp_option *option = options + 1;
	struct filter *filter = state->input;
	g_autoptr(GError) error = NULL;
	g_autofree char *name = NULL;

	while (option->name && option->key != key)
		option++;
	if (!option->name)
		return ARGP_ERR_UNKNOWN;
	if (key == OPTION_FROM || key == OPTION_TO)
		moment_parse(key == OPTION_FROM ? &filter->from : &filter->to, arg, &error);
	else if (key == OPTION_PHASE)
		parse_ordinal(arg, UINT_MAX, &filter->phase, &error);
	else if (key == OPTION_DETAIL)
		parse_ordinal(arg, MOST_DETAIL, &filter->detail, &error);
	else
		key_parse_values(key_find(option->name), arg, &filter->values[key_find(option->name)], &error);
	name = key < OPTION_FROM ? g_strdup_printf("-%c", key) : g_strconcat("--", option->name, NULL);
	options_check(state, name, error);
	return 0;
}

const struct argp filters_argp = { options, parse };

static const struct argp_option perf_options[] = {
	{ "force", 'f', NULL, 0, "Changes nothing: a trace is read whoever owns it" },
	{ "comms", 'c', "NAMES", 0, "The same as --comm", GROUP_FILTERS },
	{}
};

static error_t parse_like_perf(int key, char *arg, struct argp_state *state)
{
	struct filter *filter = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = filter;
		break;
	case 'c':
		key_parse_values(KEY_COMM, arg, &filter->values[KEY_COMM], &error);
		options_check(state, "--comms", error);
		break;
	case 'f':
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filters_like_perf_argp = {
	perf_options, parse_like_perf, .children = (const struct argp_child[]){ { &filters_argp }, {} },
};

void filters_uninit(struct filter *filter)
{
	for (enum key key = 0; key < NR_KEYS; key++)
		g_clear_pointer(&filter->values[key], g_array_unref);
}

/* Its notices are left to the second reading. */
static bool narrow_to_phase(const char *path, struct filter *filter, GError **error)
{
	OWNED(feed) *feed = trace_open(path, NULL, error);

	if (!feed)
		return false;
	progress_show(feed);
	return filter_check(feed->info, filter, error) && phases_narrow_filter(feed, filter, error);
}

static bool find_phase(const char *path, struct filter *filter, GError **error)
{
	bool standard = !strcmp(path, "-");
	off_t start = standard ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
	struct stat file;

	if (start < 0 || (!standard && !stat(path, &file) && S_ISFIFO(file.st_mode)))
		return fail(error, ERROR_USAGE, "--phase reads the trace twice, so it needs a file and not a pipe");
	return narrow_to_phase(path, filter, error) &&
	       (!standard || lseek(STDIN_FILENO, start, SEEK_SET) >= 0 ||
		fail_errno(error, "cannot read standard input again"));
}

struct feed *filters_open_trace(const char *path, struct filter *filter, GError **error)
{
	OWNED(feed) *feed = NULL;

	if (filter->phase && !find_phase(path, filter, error))
		return NULL;
	feed = trace_open(path, &printed_notices, error);
	return feed && filter_check(feed->info, filter, error) ? g_steal_pointer(&feed) : NULL;
}

char *keys_help(int key, const char *text, void *input G_GNUC_UNUSED)
{
	g_autofree char *names = keys_text(ALL_KEYS, ", ");

	if (key < ARGP_KEY_HELP_PRE_DOC && text && g_str_has_suffix(text, KEYS_HELP))
		return g_strconcat(text, names, NULL);
	return (char *)text;
}
