// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "capture/capture.h"
#include "cli/cli.h"
#include "cli/export-options.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "views/summary/summary.h"

static error_t parse(int key, char *arg, struct argp_state *state)
{
	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->input;
	else if (key == ARGP_KEY_ARG)
		argp_error(state, "it takes no command; for '%s', use 'pmusamp record'", arg);
	return ARGP_ERR_UNKNOWN;
}

static const struct argp argp = {
	.doc = "Sample every CPU, as the module's parameters say, and write rows to standard output "
	       "as they come, until Ctrl-C. Its own rows are left out.\v"
	       "Examples:\n"
	       "  sudo pmusamp drain\n"
	       "  sudo pmusamp drain --timeout 5s > all.csv\n"
	       "  sudo pmusamp drain -I 1s --bin 1s --by cpu",
	.parser = parse,
	.children = (const struct argp_child[]){ { &export_options_argp }, {} },
};

int cmd_drain(int argc, char **argv)
{
	struct export_spec spec = { .live = true, .filter.own_pid = getpid() };
	OWNED(request) *request = request_new();
	g_autoptr(GError) error = NULL;
	OWNED(output) *output = NULL;
	OWNED(signals) *signals = NULL;
	OWNED(feed) *feed = NULL;
	OWNED(rows) *rows = NULL;
	struct row sum = {};

	options_parse(&argp, &spec, OPTIONS_ALL & ~(OPTIONS_TASKS | OPTIONS_CALLCHAINS), request,
		      argc, argv);
	request->live = true;
	spec.metrics = request->metrics_typed;
	if (!export_options_prepare(&spec, request, &error))
		return cli_fail(error);
	output = output_open("-", &error);
	signals = output ? signals_catch(request, &error) : NULL;
	feed = signals ? capture_start(request, &error) : NULL;
	rows = feed ? rows_new(feed, spec.raw) : NULL;
	if (!rows || !export_rows(rows, &spec, output, &sum, &error) ||
	    !output_finish(output, false, &error))
		return cli_fail_capture(feed, error);
	if (!request->quiet)
		summary_print(stderr, feed->info, feed->outcome, &sum, spec.raw);
	rows_show_warnings(rows, told_by_capture(!request->quiet));
	return cli_status(feed->outcome);
}
