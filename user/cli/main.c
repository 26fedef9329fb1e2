// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "capture/capture.h"
#include "cli/cli.h"
#include "cli/refusals.h"
#include "cli/signals.h"
#include "util/output.h"
#include "version.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "drain", cmd_drain, "sample every CPU, and print rows as they come" },
	{ "record", cmd_record, "sample a command, running tasks or CPUs into a file" },
	{ "export", cmd_export, "write a trace's rows as text, for perf or Perfetto, or as a trace" },
	{ "script", cmd_script, "the same as export" },
	{ "info", cmd_info, "show how a trace was made, and its warnings" },
	{ "plot", cmd_plot, "draw a trace, on the terminal or to a file" },
	{ "phases", cmd_phases, "cut a run where its behaviour changes, and name the pieces" },
	{ "diff", cmd_diff, "show where two runs of one program differ" },
	{ "report", cmd_report, "show where the counts of a trace went" },
	{ "top", cmd_top, "show where the counts are going now" },
	{ "stat", cmd_stat, "give totals and ratios, with user and kernel side by side" },
	{ "list", cmd_list, "show the events that this machine can count" },
	{ "status", cmd_status, "show who holds the PMU" },
	{ "doctor", cmd_doctor, "check that this machine counts right" },
};

char **cli_invocation;

static void usage(FILE *out)
{
	fputs("Usage: pmusamp COMMAND [OPTION...]\n"
	      "Read the performance counters every so many cycles, user and kernel apart.\n\n", out);
	for (const struct command *c = commands; c < commands + G_N_ELEMENTS(commands); c++)
		fprintf(out, "  %-8s %s\n", c->name, c->summary);
	fputs("\n'pmusamp COMMAND --help' gives a command's options, with examples.\n", out);
}

bool cli_print(const GString *text, GError **error)
{
	OWNED(output) *output = output_open(NULL, error);

	return output && output_write(output, text->str, text->len, error);
}

int cli_fail(const GError *error)
{
	if (g_error_matches(error, PMUSAMP_ERROR, ERROR_CLOSED))
		return EXIT_SUCCESS;
	notice("%s", error->message);
	return g_error_matches(error, PMUSAMP_ERROR, ERROR_USAGE) ? EXIT_USAGE : EXIT_FAILURE;
}

int cli_fail_capture(struct feed *feed, const GError *error)
{
	if (feed && !g_error_matches(error, PMUSAMP_ERROR, ERROR_CLOSED))
		capture_abandon(feed);
	return cli_fail(error);
}

int cli_status(const struct outcome *outcome)
{
	if (!outcome->failure)
		return outcome->exit_status;
	notice("the capture ended early: %s", outcome->failure);
	return EXIT_FAILURE;
}

/*
 * A file that took the number of a closed standard stream would get what is meant
 * for that. These stand-ins fail reads and writes, and are closed again by an exec.
 */
static void reserve_standard_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

static int run(const char *name, int argc, char **argv)
{
	g_autofree char *refusal = NULL;

	for (const struct command *c = commands; c < commands + G_N_ELEMENTS(commands); c++) {
		if (!g_ascii_strcasecmp(c->name, name)) {
			g_autofree char *title = g_strconcat("pmusamp ", c->name, NULL);

			argv[0] = title;
			return c->run(argc, argv);
		}
	}
	refusal = refusal_of_command(name);
	if (refusal)
		notice("%s", refusal);
	else
		notice("'%s' is not a command; 'pmusamp --help' lists them", name);
	return EXIT_USAGE;
}

int main(int argc, char **argv)
{
	const char *name = argv[1];

	reserve_standard_streams();
	cli_invocation = g_strdupv(argv);
	argp_err_exit_status = EXIT_USAGE;
	argp_program_version = "pmusamp " PMUSAMP_RELEASE;
	signals_init();

	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(name, "help") && argc > 2)
		return run(argv[2], 2, (char *[]){ NULL, "--help", NULL });
	if (!strcmp(name, "--help") || !strcmp(name, "-h") || !strcmp(name, "help")) {
		usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(name, "--version") || !strcmp(name, "-V") || !strcmp(name, "version")) {
		puts(argp_program_version);
		return EXIT_SUCCESS;
	}
	return run(name, argc - 1, argv + 1);
}
