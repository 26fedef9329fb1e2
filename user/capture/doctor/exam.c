// SPDX-License-Identifier: GPL-2.0
#include "capture/doctor/exam.h"

#include <math.h>

#include "capture/doctor/firmware.h"
#include "capture/doctor/machine.h"
#include "capture/doctor/subject.h"
#include "capture/perf/rate.h"
#include "util/units.h"

/* The turns in one round, for a full run and a quick one. */
#define ADD_TURNS	4000000
#define CALL_TURNS	50000
#define QUICK_DIVISOR	40

#define FEWEST_SAMPLES	20	/* in a round, or its length hangs on whether one more fell in it */
#define SKID_PERIOD	200003	/* a prime, and far more than any CPU's skid */

/* The search for the shortest period starts a little over the estimate, and goes up. */
#define SEARCH_START	1.1
#define SEARCH_STEP	1.25
#define SEARCH_TRIES	4

/* A sound PMU gives them all, but for the part of a period at the end. */
#define LEAST_SHARE_OF_SAMPLES 0.97

#define CURE "in a virtual machine, have the hypervisor pass the PMU through; otherwise update the firmware, and report it with 'pmusamp doctor --json'"

static const u64 periods[CHECK_ARMING - CHECK_FIRST_PERIOD] = { 10000, 100000, 1000000 };

struct sitting {
	const struct exam *exam;
	struct source_exam *result;
	enum source_choice source;
	GError *interruption;
};

static u64 scaled(const struct exam *exam, u64 turns)
{
	return exam->quick ? turns / QUICK_DIVISOR : turns;
}

static struct lap_order order_adds(const struct sitting *sitting, u64 cycles, u64 instructions)
{
	return (struct lap_order){
		.source = sitting->source,
		.cpu = sitting->exam->cpu,
		.loop = loop_adds,
		.turns = MAX(scaled(sitting->exam, ADD_TURNS),
			     FEWEST_SAMPLES * MAX(cycles, instructions) / LOOP_ADDS_LENGTH),
		.period_cycles = cycles,
		.period_instructions = instructions,
	};
}

/* Takes @problem, and returns false. */
static bool conclude(struct source_exam *result, enum verdict verdict, char *problem)
{
	result->verdict = verdict;
	result->problem = problem;
	return false;
}

static bool run_lap(struct sitting *sitting, const struct lap_order *order, struct lap *lap)
{
	g_autoptr(GError) error = NULL;
	bool never_served;

	if (lap_run(order, lap, &error))
		return true;
	if (lap->interrupted) {
		sitting->interruption = g_steal_pointer(&error);
		return false;
	}
	never_served = error->code == ERROR_UNAVAILABLE && !sitting->result->nr_checks;
	return conclude(sitting->result, never_served ? VERDICT_UNCHECKED : VERDICT_FAILED,
			g_strdup(error->message));
}

/* Silicon counts one more user instruction for each interrupt and each page fault. */
static void weigh(struct check *check)
{
	const struct lap *lap = &check->lap;
	u64 margin;

	check->expected = lap->turns * LOOP_ADDS_LENGTH;
	margin = check->expected * TOLERANCE_SHARE;
	check->least = check->expected - margin;
	check->most = check->expected + margin + TOLERANCE_AROUND + MAX(lap->interrupts, lap->samples) +
		      lap->faults;
	check->judged = !lap->throttled || check->order.source != SOURCE_PERF;
	check->wrong = check->judged &&
		       !(lap->instructions_u >= check->least && lap->instructions_u <= check->most);
}

/*
 * A driver starts its counters short of zero. So one that reads zero seems to
 * have leapt, and by the same amount whatever its event is.
 */
static bool reads_zero(const struct lap *lap)
{
	return !lap->instructions_u || lap->instructions_u == lap->cycles_u;
}

/* The samples that perf's limit allows a loop, which takes no less time for being sampled. */
static u64 samples_allowed(const struct check *check)
{
	const struct lap *lap = &check->lap;
	u64 period = check->order.period_cycles ?: check->order.period_instructions;

	/* No core runs the loop at over two instructions a cycle. */
	return MIN(check->expected / 2.0 / period, perf_rate_limit().max_rate * lap->bare_ns / NSEC_PER_SEC);
}

static bool judge(struct source_exam *result, const struct check *check)
{
	u64 period = check->order.period_instructions, due = period ? check->expected / period : 0;
	const struct lap *lap = &check->lap;

	if (check->wrong && reads_zero(lap))
		return conclude(result, VERDICT_READS_ZERO,
				g_strdup("the PMU reads zero: its counters do not move while a loop runs; " CURE));
	if (check->wrong)
		return conclude(result, VERDICT_MISCOUNTS,
				g_strdup_printf("the PMU miscounts: a loop's instructions are off by %+.2f%%; " CURE,
						100 * (lap->instructions_u / check->expected - 1)));
	if (lap->throttled && check->order.source == SOURCE_PERF && lap->samples < samples_allowed(check) / 2)
		return conclude(result, VERDICT_NO_INTERRUPTS,
				g_strdup_printf("sampling did not go on after perf had throttled it: %s of at least %s samples came; name a longer period, and report it with 'pmusamp doctor --json'",
						format_count(lap->samples).text,
						format_count(samples_allowed(check)).text));
	/* Interrupts have come in the checks before this one. */
	if (check->order.after_another &&
	    (lap->throttled ? due - MIN(lap->missed, due) : lap->samples) < due * LEAST_SHARE_OF_SAMPLES)
		return conclude(result, VERDICT_ARMS_LATE,
				g_strdup_printf("the PMU arms late: after another process had run, %s of %s samples came; sample by timer (-I) for now; if this is a virtual machine that hides its hypervisor flag, let it show, as the module then arms in KVM's way; otherwise report it with 'pmusamp doctor --json'",
						format_count(lap->samples).text, format_count(due).text));
	if (!lap->throttled && lap->samples < due / 2)
		return conclude(result, VERDICT_NO_INTERRUPTS,
				g_strdup_printf("the PMU counts, but does not interrupt: %s of %s samples came; sample by timer (-I) for now; " CURE,
						format_count(lap->samples).text, format_count(due).text));
	return true;
}

static bool run_checks(struct sitting *sitting)
{
	struct source_exam *result = sitting->result;

	for (unsigned int i = 0; i < NR_CHECKS; i++) {
		struct check *check = &result->checks[i];

		if (i == CHECK_SKID || i == CHECK_ARMING)
			check->order = order_adds(sitting, 0, SKID_PERIOD);
		else
			check->order = order_adds(sitting, i ? periods[i - CHECK_FIRST_PERIOD] : 0, 0);
		check->order.after_another = i == CHECK_ARMING;
		if (!run_lap(sitting, &check->order, &check->lap))
			return false;
		result->nr_checks++;
		weigh(check);
		if (!judge(result, check))
			return false;
	}
	result->median_skid = result->checks[CHECK_SKID].lap.median_skid;
	result->most_skid = result->checks[CHECK_SKID].lap.most_skid;
	return true;
}

/* From the shortest period that was kept to, where samples stand out most from the noise. */
static void price_sample(struct source_exam *result)
{
	const struct lap *counting = &result->checks[CHECK_COUNTING].lap;

	for (unsigned int i = CHECK_FIRST_PERIOD; i < CHECK_ARMING; i++) {
		const struct lap *lap = &result->checks[i].lap;

		if (lap->throttled || !lap->samples || lap->slowdown <= 0)
			continue;
		result->sample_ns = lap->slowdown * lap->bare_ns / lap->samples;
		result->sample_cycles = lap->slowdown * counting->cycles_u / counting->turns * lap->turns /
					lap->samples;
		return;
	}
}

static double round_up_to_two_digits(double value)
{
	double unit = pow(10, floor(log10(value)) - 1);

	return ceil(value / unit) * unit;
}

static bool find_shortest_period(struct sitting *sitting)
{
	double period = sitting->result->sample_cycles / OVERHEAD_GOAL * SEARCH_START;

	for (int try = 0; try < SEARCH_TRIES && !isnan(period); try++) {
		struct lap_order order;
		struct lap lap;

		period = round_up_to_two_digits(MAX(period, periods[0] / 10.0));
		order = order_adds(sitting, period, 0);
		if (!run_lap(sitting, &order, &lap))
			return false;
		if (!lap.throttled && lap.slowdown < OVERHEAD_GOAL) {
			sitting->result->shortest_period = period;
			break;
		}
		period *= lap.throttled ? 2 : SEARCH_STEP;
	}
	return true;
}

static bool count_switch(struct sitting *sitting)
{
	const struct lap_order order = {
		sitting->source, sitting->exam->cpu, loop_system_calls, scaled(sitting->exam, CALL_TURNS),
	};
	struct lap lap;

	if (!run_lap(sitting, &order, &lap))
		return false;
	sitting->result->switch_cycles = (lap.cycles_u + lap.cycles_k) / lap.turns;
	sitting->result->switch_instructions = lap.instructions_k / lap.turns;
	return true;
}

static bool examine(struct exam *exam, struct source_exam *result, enum source_choice source,
		    GError **error)
{
	struct sitting sitting = { exam, result, source };

	*result = (struct source_exam){
		.name = source == SOURCE_MODULE ? "module" : "perf",
		.median_skid = NAN, .most_skid = NAN, .sample_ns = NAN, .sample_cycles = NAN,
		.shortest_period = NAN, .switch_cycles = NAN, .switch_instructions = NAN,
	};
	if (source == SOURCE_MODULE && !MODULE_RUNS_HERE) {
		conclude(result, VERDICT_UNCHECKED, g_strdup(MODULE_IS_X86));
	} else if (run_checks(&sitting)) {
		price_sample(result);
		if (find_shortest_period(&sitting) && count_switch(&sitting))
			result->verdict = VERDICT_SOUND;
	}
	if (sitting.interruption)
		g_propagate_error(error, sitting.interruption);
	return !sitting.interruption;
}

/* A capture of its own, as timing the handlers makes each sample dearer. */
static bool examine_firmware(struct exam *exam, GError **error)
{
	bool module = exam->sources[0].verdict == VERDICT_SOUND;
	struct source_exam *result = &exam->sources[!module];
	struct sitting sitting = { exam, result, module ? SOURCE_MODULE : SOURCE_PERF };
	struct lap_order order = order_adds(&sitting, 0, SKID_PERIOD);
	OWNED(nmi_trace) *trace = NULL;
	struct lap lap;

	if (result->verdict != VERDICT_SOUND)
		return true;
	if (module)
		firmware_note_counters(exam->findings, result->checks[CHECK_COUNTING].lap.firmware_counters);
	trace = nmi_trace_new(exam->findings, exam->cpu);
	order.turns = FEWEST_SAMPLES * SKID_PERIOD / LOOP_ADDS_LENGTH / SUBJECT_ROUNDS;
	if (trace && run_lap(&sitting, &order, &lap))
		nmi_trace_note_handlers(trace, exam->findings);
	if (sitting.interruption)
		g_propagate_error(error, sitting.interruption);
	return !sitting.interruption;
}

/* This takes no PMU. */
static bool time_switch(struct exam *exam, GError **error)
{
	u64 turns = scaled(exam, CALL_TURNS);
	OWNED(subject) *subject = subject_new(exam->cpu, loop_system_calls, turns, error);

	if (subject)
		exam->switch_ns = (double)subject->bare.round_ns / turns;
	return subject;
}

struct exam *exam_run(u32 cpu, bool quick, GError **error)
{
	OWNED(exam) *exam = g_new0(struct exam, 1);

	exam->cpu = cpu;
	exam->quick = quick;
	exam->findings = findings_new();
	if (!loops_exist) {
		fail(error, ERROR_FAILED,
		     "the loops are for x86-64 and arm64; here, compare 'pmusamp stat' with 'perf stat'");
		return NULL;
	}
	if (!time_switch(exam, error) || !examine(exam, &exam->sources[0], SOURCE_MODULE, error) ||
	    !examine(exam, &exam->sources[1], SOURCE_PERF, error) || !examine_firmware(exam, error))
		return NULL;
	return g_steal_pointer(&exam);
}

void exam_free(struct exam *exam)
{
	for_each_source(source, exam)
		g_free(source->problem);
	g_array_unref(exam->findings);
	g_free(exam);
}

enum verdict exam_verdict(const struct exam *exam)
{
	return MAX(exam->sources[0].verdict, exam->sources[1].verdict);
}

const char *exam_serving(const struct exam *exam)
{
	for_each_source(source, exam)
		if (source->verdict != VERDICT_UNCHECKED)
			return source->name;
	return NULL;
}
