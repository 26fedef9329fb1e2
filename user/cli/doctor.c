// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "util/output.h"
#include "util/proc.h"
#include "util/units.h"
#include "views/doctor/diagnosis.h"

enum { KEY_QUICK = 0x100 };

struct doctor_command {
	u32 cpu;
	bool quick;
	bool json;
};

static const struct argp_option options[] = {
	{ "cpu", 'C', "CPU", 0, "Run the loops on this CPU, such as one of a hybrid's other type" },
	{ "quick", KEY_QUICK, NULL, 0, "Run shorter loops: counts are checked as well, but times are rougher" },
	{ "json", 'j', NULL, 0, "Print JSON, to attach to a bug report" },
	{},
};

static bool parse_cpu(const char *text, u32 *cpu, GError **error)
{
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(u32));
	g_autoptr(GArray) online = proc_cpus("online", error);
	g_autofree char *list = NULL;

	if (!online || !parse_cpus(text, cpus, error))
		return false;
	list = format_cpus(online);
	if (cpus->len != 1 || !ids_contain(online, g_array_index(cpus, u32, 0)))
		return fail(error, ERROR_USAGE, "'%s' is not one online CPU; give one of %s", text, list);
	*cpu = g_array_index(cpus, u32, 0);
	return true;
}

static error_t parse_option(int key, char *arg, struct argp_state *state)
{
	struct doctor_command *doctor = state->input;
	g_autoptr(GError) error = NULL;

	switch (key) {
	case 'C':
		parse_cpu(arg, &doctor->cpu, &error);
		options_check(state, "-C", error);
		return 0;
	case KEY_QUICK:
		doctor->quick = true;
		return 0;
	case 'j':
		doctor->json = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	options, parse_option, NULL,
	"Check that this machine counts right, and measure what a sample costs.\v"
	"Loops of known length run through each source that can serve. The exit status is 1 if a "
	"count is wrong, samples do not come or a capture fails. A missing PMU, module or permission "
	"is reported with its cure, and is no failure.\n\n"
	"Examples:\n"
	"  sudo pmusamp doctor\n"
	"  sudo pmusamp doctor --json >doctor.json",
};

static bool flush(GString *text, GError **error)
{
	bool done = write_parts(STDOUT_FILENO, "standard output",
				&(struct iovec){ text->str, text->len }, 1, error);

	g_string_truncate(text, 0);
	return done;
}

int cmd_doctor(int argc, char **argv)
{
	struct doctor_command doctor = { .cpu = sched_getcpu() };
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) findings = NULL;
	g_autoptr(GError) error = NULL;
	OWNED(doctor_results) *results = NULL;
	struct request base = { .notices = &printed_notices };
	struct signals *signals;

	argp_parse(&argp, argc, argv, 0, NULL, &doctor);
	findings = machine_survey(&printed_notices);
	/* There is something to read while the loops run. */
	if (!doctor.json) {
		diagnosis_findings(text, findings);
		if (!flush(text, &error))
			return cli_fail(error);
	}
	signals = signals_catch(&base, &error);
	if (!signals)
		return cli_fail(error);
	results = doctor_run_checks(&base, doctor.cpu, doctor.quick, &error);
	signals_free(signals);
	if (!results)
		return cli_fail(error);
	if (doctor.json)
		diagnosis_json(text, findings, results);
	else
		diagnosis_results(text, results);
	if (!flush(text, &error) && cli_fail(error))
		return EXIT_FAILURE;
	return doctor_verdict(results) > VERDICT_SOUND ? EXIT_FAILURE : EXIT_SUCCESS;
}
