// SPDX-License-Identifier: GPL-2.0
#include "cli/filters.h"

#include "cli/options.h"
#include "util/units.h"

enum { KEY_FROM = 0x4000, KEY_TO, KEY_COMM };

static const struct argp_option options[] = {
	{ .doc = "Which rows:", .group = 10 },
	{ "from", KEY_FROM, "TIME", 0,
	  "Those that end after this much of the capture, such as 1.5s; @N is a time_ns" },
	{ "to", KEY_TO, "TIME", 0, "Those that end by this time" },
	{ "pid", 'p', "PIDS", 0, "Those of these processes" },
	{ "tid", 't', "TIDS", 0, "Those of these threads" },
	{ "comm", KEY_COMM, "NAMES", 0, "Those of threads with these names" },
	{ "cpu", 'C', "CPUS", 0, "Those of these CPUs, such as 0-3,8" },
	{}
};

static void add_comms(GPtrArray *comms, const char *list)
{
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	/* A name may itself hold commas and spaces. */
	g_ptr_array_add(comms, g_strdup(list));
	for (char **name = names; *name; name++)
		if (*g_strstrip(*name))
			g_ptr_array_add(comms, g_strdup(*name));
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
	struct filter *filter = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case ARGP_KEY_INIT:
		filter->cpus = g_array_new(FALSE, FALSE, sizeof(u32));
		filter->pids = g_array_new(FALSE, FALSE, sizeof(u32));
		filter->tids = g_array_new(FALSE, FALSE, sizeof(u32));
		filter->comms = g_ptr_array_new_with_free_func(g_free);
		break;
	case KEY_FROM:
	case KEY_TO:
		moment_parse(key == KEY_FROM ? &filter->from : &filter->to, arg, &error);
		options_check(state, key == KEY_FROM ? "--from" : "--to", error);
		break;
	case 'p':
	case 't':
		parse_ids(arg, 0, key == 'p' ? filter->pids : filter->tids, &error);
		options_check(state, key == 'p' ? "-p" : "-t", error);
		break;
	case 'C':
		parse_cpus(arg, filter->cpus, &error);
		options_check(state, "-C", error);
		break;
	case KEY_COMM:
		add_comms(filter->comms, arg);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp filters_argp = { options, parse };

void filters_uninit(struct filter *filter)
{
	g_array_unref(filter->cpus);
	g_array_unref(filter->pids);
	g_array_unref(filter->tids);
	g_ptr_array_unref(filter->comms);
}
