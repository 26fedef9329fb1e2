// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/options.h"
#include "cli/signals.h"
#include "util/output.h"
#include "util/proc.h"
#include "util/units.h"
#include "views/doctor/diagnosis.h"
#include "views/doctor/sweep.h"

#define RUNS		5
#define QUICK_RUNS	3
#define MAX_RUNS	1000

enum { KEY_QUICK = 0x100 };

struct doctor_command {
	struct request *request;
	struct sweep_spec sweep;
	bool sweep_options;
	u32 cpu;
	bool cpu_given;
	bool quick;
	bool json;
};

static const struct argp_option options[] = {
	{ "cpu", 'C', "CPU", 0, "Run the loops on this CPU, such as one of a hybrid's other type" },
	{ "quick", KEY_QUICK, NULL, 0, "Run shorter loops, or COMMAND fewer times: the results are rougher" },
	{ "json", 'j', NULL, 0, "Print JSON, to attach to a bug report" },
	{ "count", 'c', "N[,N...]", 0, "With COMMAND: the periods to try, in cycles (10k,30k,100k,300k,1M)" },
	{ "repeat", 'r', "N", 0, "With COMMAND: how often to run it unsampled, and at each period (5)" },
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

static bool parse_periods(const char *text, struct sweep_spec *sweep, GError **error)
{
	g_auto(GStrv) items = g_strsplit(text, ",", -1);

	sweep->nr_periods = g_strv_length(items);
	if (!sweep->nr_periods || sweep->nr_periods > MAX_PERIODS)
		return fail(error, ERROR_USAGE, "'%s' is not a list of 1 to %d periods", text, MAX_PERIODS);
	for (unsigned int i = 0; i < sweep->nr_periods; i++) {
		if (!parse_count(items[i], &sweep->periods[i], error))
			return false;
		if (sweep->periods[i] < PMUSAMP_MIN_CYCLES || sweep->periods[i] > PMUSAMP_MAX_PERIOD)
			return fail(error, ERROR_USAGE,
				    "'%s' is not a period from %d to %s cycles; commas part the periods, as in 10k,1M",
				    items[i], PMUSAMP_MIN_CYCLES, format_count(PMUSAMP_MAX_PERIOD).text);
	}
	qsort(sweep->periods, sweep->nr_periods, sizeof(u64), compare_u64);
	return true;
}

static bool check_options(const struct doctor_command *doctor, GError **error)
{
	bool sweep_options = doctor->sweep_options;

	for_each_event(event, doctor->request->events)
		sweep_options |= event->named;
	if (!doctor->request->command && sweep_options)
		return fail(error, ERROR_USAGE, "-c, -e and -r are for a command; give one, as in 'pmusamp doctor -r 9 -- ./app'");
	if (doctor->request->command && doctor->cpu_given)
		return fail(error, ERROR_USAGE, "-C places the loops; to place a command, start it with taskset");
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
		doctor->cpu_given = true;
		return 0;
	case 'c':
		parse_periods(arg, &doctor->sweep, &error);
		options_check(state, "-c", error);
		doctor->sweep_options = true;
		return 0;
	case 'r':
		if (parse_count(arg, &doctor->sweep.runs, &error) &&
		    (doctor->sweep.runs < 2 || doctor->sweep.runs > MAX_RUNS))
			fail(&error, ERROR_USAGE, "'%s' is not a number of runs from 2 to %d", arg, MAX_RUNS);
		options_check(state, "-r", error);
		doctor->sweep_options = true;
		return 0;
	case ARGP_KEY_ARGS:
		doctor->request->command = &state->argv[state->next];
		state->next = state->argc;
		return 0;
	case ARGP_KEY_END:
		check_options(doctor, &error);
		options_check(state, NULL, error);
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
	options, parse_option, "[[--] COMMAND [ARG...]]",
	"Check that this machine counts right, and measure what a sample costs. With COMMAND, measure "
	"how far sampling moves that program's totals.\v"
	"Loops of known length run through each source that can serve. The exit status is 1 if a "
	"count is wrong, samples do not come or a capture fails. A missing PMU, module or permission "
	"is reported with its cure, and is no failure.\n\n"
	"COMMAND runs 31 times: once to warm up, then five times unsampled and at each period. Its "
	"standard output is discarded. If standard input is a file, each run reads it afresh; "
	"otherwise it is empty.\n\n"
	"Examples:\n"
	"  sudo pmusamp doctor\n"
	"  sudo pmusamp doctor --json >doctor.json\n"
	"  sudo pmusamp doctor -- gzip -c big.tar",
};

static bool flush(GString *text, GError **error)
{
	bool done = cli_print(text, error);

	g_string_truncate(text, 0);
	return done;
}

/* Half of the checks prove nothing, so a signal must not look like a pass or a fault. */
static void end_captures(struct signals *signals)
{
	int caught = signals_caught(signals);

	if (caught)
		signals_die(caught);
	signals_free(signals);
}

static int check_machine(const struct doctor_command *doctor)
{
	g_autoptr(GArray) findings = machine_survey(&printed_notices);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	OWNED(doctor_results) *results = NULL;
	struct signals *signals;

	/* There is something to read while the loops run. */
	if (!doctor->json) {
		diagnosis_findings(text, findings);
		if (!flush(text, &error))
			return cli_fail(error);
	}
	signals = signals_catch(doctor->request, &error);
	if (!signals)
		return cli_fail(error);
	results = doctor_run_checks(doctor->request, doctor->cpu, doctor->quick, &error);
	end_captures(signals);
	if (!results)
		return cli_fail(error);
	if (doctor->json)
		diagnosis_json(text, findings, results);
	else
		diagnosis_results(text, results);
	if (!flush(text, &error) && cli_fail(error))
		return EXIT_FAILURE;
	return doctor_verdict(results) > VERDICT_SOUND ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Every run is to get the same input, and its output is not to bury ours. */
static bool redirect_command(struct sweep_spec *spec, GError **error)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	struct stat input;
	bool is_file = !fstat(STDIN_FILENO, &input) && S_ISREG(input.st_mode);

	if (null < 0)
		return fail_errno(error, "cannot open /dev/null");
	spec->input_offset = is_file ? lseek(STDIN_FILENO, 0, SEEK_CUR) : 0;
	if (!is_file)
		dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	close(null);
	notice("running the command %u times; its standard output is discarded, and %s", sweep_length(spec),
	       is_file ? "each run reads the file on standard input afresh" :
			 "its standard input is empty (only a file can be given to every run, with <)");
	return true;
}

static int check_command(struct doctor_command *doctor)
{
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GError) error = NULL;
	OWNED(output) *output = output_open(NULL, &error);
	OWNED(sweep) *sweep = NULL;
	struct signals *signals;

	doctor->sweep.runs = doctor->sweep.runs ?: doctor->quick ? QUICK_RUNS : RUNS;
	if (!output || !sweep_is_possible(&error) || !redirect_command(&doctor->sweep, &error))
		return cli_fail(error);
	signals = signals_catch(doctor->request, &error);
	if (!signals)
		return cli_fail(error);
	sweep = sweep_run(doctor->request, &doctor->sweep, &error);
	end_captures(signals);
	if (!sweep)
		return cli_fail(error);
	if (doctor->json)
		sweep_print_json(text, sweep);
	else
		sweep_print(text, sweep);
	return output_write(output, text->str, text->len, &error) ? EXIT_SUCCESS : cli_fail(error);
}

int cmd_doctor(int argc, char **argv)
{
	OWNED(request) *request = request_new();
	struct doctor_command doctor = {
		.request = request,
		.sweep = { .periods = { 10000, 30000, 100000, 300000, 1000000 }, .nr_periods = 5 },
		.cpu = sched_getcpu(),
	};

	sweep_add_defaults(request);
	options_parse(&argp, &doctor, OPTIONS_EVENTS, request, argc, argv);
	return request->command ? check_command(&doctor) : check_machine(&doctor);
}
