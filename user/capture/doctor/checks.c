// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/checks.h"

#include <math.h>

#include "capture/doctor/firmware.h"
#include "capture/doctor/machine.h"
#include "capture/doctor/workload.h"
#include "capture/perf/rate.h"
#include "util/units.h"

/* The iterations in one round, for a full run and a quick one. */
#define ADD_ITERATIONS	4000000
#define CALL_ITERATIONS	50000
#define QUICK_DIVISOR	40

#define FEWEST_SAMPLES	20	/* in a round, or its length hangs on whether one more fell in it */
#define SKID_PERIOD	200003	/* a prime, and far more than any CPU's skid */

/* The search for the shortest period starts a little over the estimate, and goes up. */
#define SEARCH_START	1.1
#define SEARCH_STEP	1.25
#define SEARCH_TRIES	4

/* A working PMU gives them all, but for the part of a period at the end. */
#define LEAST_SHARE_OF_SAMPLES 0.97

#define CURE "in a virtual machine, have the hypervisor pass the PMU through; otherwise update the firmware, and report it with 'pmusamp doctor --json'"

static const u64 periods[CHECK_ARMING - CHECK_FIRST_PERIOD] = { 10000, 100000, 1000000 };

struct checker {
	const struct request *base;
	struct doctor_results *results;
	/* The one being checked. */
	enum source_choice source;
	struct source_result *result;
	GError *interruption;
};

static u64 scaled(const struct doctor_results *results, u64 iterations)
{
	return results->quick ? iterations / QUICK_DIVISOR : iterations;
}

static struct loop_params adds_params(const struct checker *checker, u64 cycles, u64 instructions)
{
	return (struct loop_params){
		.base = checker->base,
		.source = checker->source,
		.cpu = checker->results->cpu,
		.loop = loop_adds,
		.iterations = MAX(scaled(checker->results, ADD_ITERATIONS),
				  FEWEST_SAMPLES * MAX(cycles, instructions) / LOOP_ADDS_LENGTH),
		.period_cycles = cycles,
		.period_instructions = instructions,
	};
}

/* Takes @problem, and returns false. */
static bool conclude(struct source_result *result, enum verdict verdict, char *problem)
{
	result->verdict = verdict;
	result->problem = problem;
	return false;
}

static bool run_loop(struct checker *checker, const struct loop_params *params, struct loop_run *run)
{
	g_autoptr(GError) error = NULL;
	bool never_served;

	if (capture_loop(params, run, &error))
		return true;
	if (run->interrupted) {
		checker->interruption = g_steal_pointer(&error);
		return false;
	}
	never_served = error->code == ERROR_UNAVAILABLE && !checker->result->nr_checks;
	return conclude(checker->result, never_served ? VERDICT_UNCHECKED : VERDICT_FAILED,
			g_strdup(error->message));
}

/* Silicon counts one more user instruction for each interrupt and each page fault. */
static void set_bounds(struct check *check)
{
	const struct loop_run *run = &check->run;
	u64 margin;

	check->expected = run->iterations * LOOP_ADDS_LENGTH;
	margin = check->expected * TOLERANCE_SHARE;
	check->least = check->expected - margin;
	check->most = check->expected + margin + TOLERANCE_AROUND + MAX(run->interrupts, run->samples) +
		      run->faults;
	check->judged = !run->throttled || check->params.source == SOURCE_MODULE;
	check->wrong = check->judged &&
		       !(run->instructions_u >= check->least && run->instructions_u <= check->most);
}

/*
 * A driver starts its counters short of zero. So one that reads zero seems to
 * have leapt, and by the same amount whatever its event is.
 */
static bool reads_zero(const struct loop_run *run)
{
	return !run->instructions_u || run->instructions_u == run->cycles_u;
}

/* The samples that perf's limit allows a loop, which takes no less time for being sampled. */
static u64 samples_allowed(const struct check *check)
{
	const struct loop_run *run = &check->run;
	u64 period = check->params.period_cycles ?: check->params.period_instructions;

	/* No core runs the loop at over two instructions a cycle. */
	return MIN(check->expected / 2.0 / period,
		   perf_rate_limit().max_rate * run->bare_ns / NSEC_PER_SEC);
}

static bool judge(struct source_result *result, const struct check *check)
{
	u64 period = check->params.period_instructions, due = period ? check->expected / period : 0;
	const struct loop_run *run = &check->run;

	if (check->wrong && reads_zero(run))
		return conclude(result, VERDICT_READS_ZERO,
				g_strdup("the PMU reads zero: its counters do not move while a loop runs; " CURE));
	if (check->wrong)
		return conclude(result, VERDICT_MISCOUNTS,
				g_strdup_printf("the PMU miscounts: a loop's instructions are off by %+.2f%%; " CURE,
						100 * (run->instructions_u / check->expected - 1)));
	if (run->throttled && check->params.source != SOURCE_MODULE &&
	    run->samples < samples_allowed(check) / 2)
		return conclude(result, VERDICT_NO_INTERRUPTS,
				g_strdup_printf("sampling did not go on after perf had throttled it: %s of at least %s samples came; name a longer period, and report it with 'pmusamp doctor --json'",
						format_count(run->samples).text,
						format_count(samples_allowed(check)).text));
	/* Interrupts have come in the checks before this one. */
	if (check->params.after_another &&
	    (run->throttled ? due - MIN(run->missed, due) : run->samples) < due * LEAST_SHARE_OF_SAMPLES)
		return conclude(result, VERDICT_ARMS_LATE,
				g_strdup_printf("the PMU arms late: after another process had run, %s of %s samples came; sample by timer (-I) for now; if this is a virtual machine that hides its hypervisor flag, let it show, as the module then arms in KVM's way; otherwise report it with 'pmusamp doctor --json'",
						format_count(run->samples).text, format_count(due).text));
	if (!run->throttled && run->samples < due / 2)
		return conclude(result, VERDICT_NO_INTERRUPTS,
				g_strdup_printf("the PMU counts, but does not interrupt: %s of %s samples came; sample by timer (-I) for now; " CURE,
						format_count(run->samples).text, format_count(due).text));
	return true;
}

static bool run_checks(struct checker *checker)
{
	struct source_result *result = checker->result;

	for (unsigned int i = 0; i < NR_CHECKS; i++) {
		struct check *check = &result->checks[i];

		if (i == CHECK_SKID || i == CHECK_ARMING)
			check->params = adds_params(checker, 0, SKID_PERIOD);
		else
			check->params = adds_params(checker, i ? periods[i - CHECK_FIRST_PERIOD] : 0, 0);
		check->params.after_another = i == CHECK_ARMING;
		if (!run_loop(checker, &check->params, &check->run))
			return false;
		result->nr_checks++;
		set_bounds(check);
		if (!judge(result, check))
			return false;
	}
	result->median_skid = result->checks[CHECK_SKID].run.median_skid;
	result->most_skid = result->checks[CHECK_SKID].run.most_skid;
	return true;
}

/* From the shortest period that was kept to, where samples stand out most from the noise. */
static void compute_sample_cost(struct source_result *result)
{
	const struct loop_run *counting = &result->checks[CHECK_COUNTING].run;

	for (unsigned int i = CHECK_FIRST_PERIOD; i < CHECK_ARMING; i++) {
		const struct loop_run *run = &result->checks[i].run;

		if (run->throttled || !run->samples || run->slowdown <= 0)
			continue;
		result->sample_ns = run->slowdown * run->bare_ns / run->samples;
		result->sample_cycles = run->slowdown * counting->cycles_u / counting->iterations *
					run->iterations / run->samples;
		return;
	}
}

static double round_up_to_two_digits(double value)
{
	double unit = pow(10, floor(log10(value)) - 1);

	return ceil(value / unit) * unit;
}

static bool find_shortest_period(struct checker *checker)
{
	double period = checker->result->sample_cycles / OVERHEAD_GOAL * SEARCH_START;

	for (int try = 0; try < SEARCH_TRIES && !isnan(period); try++) {
		struct loop_params params;
		struct loop_run run;

		period = round_up_to_two_digits(MAX(period, periods[0] / 10.0));
		params = adds_params(checker, period, 0);
		if (!run_loop(checker, &params, &run))
			return false;
		if (!run.throttled && run.slowdown < OVERHEAD_GOAL) {
			checker->result->shortest_period = period;
			break;
		}
		period *= run.throttled ? 2 : SEARCH_STEP;
	}
	return true;
}

static bool count_switch(struct checker *checker)
{
	const struct loop_params params = {
		checker->base, checker->source, checker->results->cpu, loop_system_calls,
		scaled(checker->results, CALL_ITERATIONS),
	};
	struct loop_run run;

	if (!run_loop(checker, &params, &run))
		return false;
	checker->result->switch_cycles = (run.cycles_u + run.cycles_k) / run.iterations;
	checker->result->switch_instructions = run.instructions_k / run.iterations;
	return true;
}

static struct source_result *select_source(struct checker *checker, enum source_choice source)
{
	checker->source = source;
	checker->result = &checker->results->sources[source - SOURCE_MODULE];
	return checker->result;
}

static void check_source(struct checker *checker, enum source_choice source)
{
	struct source_result *result = select_source(checker, source);

	*result = (struct source_result){
		.name = source == SOURCE_MODULE ? "module" : source == SOURCE_PERF ? "perf" : "pebs",
		.median_skid = NAN, .most_skid = NAN, .sample_ns = NAN, .sample_cycles = NAN,
		.shortest_period = NAN, .switch_cycles = NAN, .switch_instructions = NAN,
	};
	if (source == SOURCE_MODULE && !MODULE_RUNS_HERE) {
		conclude(result, VERDICT_UNCHECKED, g_strdup(MODULE_IS_X86));
	} else if (run_checks(checker)) {
		compute_sample_cost(result);
		if (find_shortest_period(checker) && count_switch(checker))
			result->verdict = VERDICT_SOUND;
	}
}

/* A capture of its own, as timing the handlers makes each sample cost more. */
static void check_firmware(struct checker *checker)
{
	struct doctor_results *results = checker->results;
	bool module = results->sources[0].verdict == VERDICT_SOUND;
	struct source_result *result = select_source(checker, module ? SOURCE_MODULE : SOURCE_PERF);
	struct loop_params params = adds_params(checker, 0, SKID_PERIOD);
	OWNED(nmi_trace) *trace = NULL;
	struct loop_run run;

	if (result->verdict != VERDICT_SOUND)
		return;
	if (module)
		firmware_note_counters(results->findings,
				       result->checks[CHECK_COUNTING].run.firmware_counters);
	trace = nmi_trace_new(results->findings, results->cpu);
	params.iterations = FEWEST_SAMPLES * SKID_PERIOD / LOOP_ADDS_LENGTH / WORKLOAD_ROUNDS;
	if (trace && run_loop(checker, &params, &run))
		nmi_trace_note_handlers(trace, results->findings);
}

/* This takes no PMU. */
static bool time_switch(struct doctor_results *results, GError **error)
{
	u64 iterations = scaled(results, CALL_ITERATIONS);
	OWNED(workload) *workload = workload_new(results->cpu, loop_system_calls, iterations, error);

	if (workload)
		results->switch_ns = (double)workload->bare.round_ns / iterations;
	return workload;
}

struct doctor_results *doctor_run_checks(const struct request *base, u32 cpu, bool quick,
					 GError **error)
{
	OWNED(doctor_results) *results = g_new0(struct doctor_results, 1);
	struct checker checker = { base, results };

	results->cpu = cpu;
	results->quick = quick;
	results->findings = findings_new();
	if (!loops_exist) {
		fail(error, ERROR_FAILED,
		     "the loops are for x86-64 and arm64; here, compare 'pmusamp stat' with 'perf stat'");
		return NULL;
	}
	if (!time_switch(results, error))
		return NULL;
	for (enum source_choice source = SOURCE_MODULE; source <= SOURCE_PEBS && !checker.interruption; source++)
		check_source(&checker, source);
	if (!checker.interruption)
		check_firmware(&checker);
	if (checker.interruption) {
		g_propagate_error(error, checker.interruption);
		return NULL;
	}
	return g_steal_pointer(&results);
}

void doctor_results_free(struct doctor_results *results)
{
	for_each_source(source, results)
		g_free(source->problem);
	g_array_unref(results->findings);
	g_free(results);
}

enum verdict doctor_verdict(const struct doctor_results *results)
{
	enum verdict worst = VERDICT_UNCHECKED;

	for_each_source(source, results)
		worst = MAX(worst, source->verdict);
	return worst;
}

const char *doctor_auto_source(const struct doctor_results *results)
{
	for_each_source(source, results)
		if (source->verdict != VERDICT_UNCHECKED && source != &results->sources[SOURCE_PEBS - SOURCE_MODULE])
			return source->name;
	return NULL;
}
