// SPDX-License-Identifier: GPL-2.0
#include "events/entries.h"
#include "events/triggers.h"
#include "expect.h"
#include "fake-sysfs.h"
#include "util/units.h"

static const struct plan_rules usual = { .period_cycles = 10000, .hardware = true, .kernel = true };
static const struct plan_rules user_only = { .period_cycles = 10000, .hardware = true };
static const struct plan_rules no_pmu = { .period_cycles = 10000, .kernel = true };
static const struct plan_rules in_turns = { .hardware = true, .kernel = true, .multiplex = true };
static const struct plan_rules old_module = { .hardware = true, .kernel = true, .hardware_only = true };

/* A command line, and the machine that it is typed on. */
struct call {
	const char *e, *c, *every, *interval, *frequency, *cpus;
	bool count_only, hybrid;
	const struct plan_rules *rules;
};

static struct plan *make_plan(const struct call *call, struct capture_info *info, GError **error)
{
	OWNED(request) *request = request_new();
	g_autoptr(GArray) typed = events_new();
	g_autoptr(GPtrArray) every = g_ptr_array_new();
	struct trigger_options options = { call->c, every, call->interval, call->frequency };

	fake_sysfs(call->rules == &no_pmu ? FAKE_NO_PMU : call->hybrid ? FAKE_HYBRID : FAKE_PLAIN);
	request->count_only = call->count_only;
	if (call->every)
		g_ptr_array_add(every, (char *)call->every);
	if (call->cpus)
		assert_true(parse_cpus(call->cpus, request->cpus, NULL));
	if (!call->e || *call->e == '+')
		assert_true(request_add_defaults(request, DEFAULT_EVENTS, NULL));
	if (call->e)
		assert_true(events_parse(typed, call->e + (*call->e == '+'), NULL));
	if (!triggers_apply(&options, typed, request, error))
		return NULL;
	return plan_new(request, call->rules ?: &usual, info, error);
}

/* @expected is "COUNTER[@PERIOD]... [TIMER] | COLUMN=COUNTERS...". */
static void check(struct call call, const char *expected)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	g_autoptr(GError) error = NULL;
	OWNED(plan) *plan = make_plan(&call, info, &error);
	g_autoptr(GString) text = g_string_new(NULL);

	assert_string_equal("", plan ? "" : error->message);
	for (unsigned int i = 0; i < info->nr_counters; i++) {
		g_string_append(text, info->counters[i].event);
		if (info->counters[i].period)
			g_string_append_printf(text, "@%" PRIu64, info->counters[i].period);
		g_string_append_c(text, ' ');
	}
	if (info->interval_ns)
		g_string_append_printf(text, "%s ", format_duration(info->interval_ns).text);
	g_string_append_c(text, '|');
	for (const struct column_info *c = info->columns; c < info->columns + info->nr_columns; c++) {
		g_string_append_printf(text, " %s=", c->name);
		if (c->a >= 0)
			g_string_append_printf(text, "%d", c->a);
		if (c->sign)
			g_string_append_printf(text, "%c%d", c->sign > 0 ? '+' : '-', c->b);
	}
	assert_string_equal(expected, text->str);
}

static void refuses(struct call call, enum error_code code, const char *words)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	GError *error = NULL;

	assert_null(make_plan(&call, info, &error));
	assert_error(&error, code, words);
}

#define CALL(...)	((struct call){ __VA_ARGS__ })
#define PLAIN		"cycles:u cycles:k instructions:u instructions:k "
#define PLAIN_COLUMNS	"| cycles_u=0 cycles_k=1 instructions_u=2 instructions_k=3"
#define SAMPLED		" cycles:u instructions:u instructions:k "
#define SAMPLED_COLUMNS	"| cycles_u=1 cycles_k=0-1 instructions_u=2 instructions_k=3"

TEST(the_default_takes_four_counters)
{
	struct plan_rules by_timer = usual;

	by_timer.interval_ns = 50000;
	check(CALL(), "cycles@10000" SAMPLED SAMPLED_COLUMNS);
	check(CALL(.c = "1M"), "cycles@1000000" SAMPLED SAMPLED_COLUMNS);
	check(CALL(.c = "5k", .rules = &by_timer), "cycles@5000" SAMPLED SAMPLED_COLUMNS);
	check(CALL(.rules = &by_timer), PLAIN "50 us " PLAIN_COLUMNS);
	check(CALL(.interval = "2"), PLAIN "2 ms " PLAIN_COLUMNS);
	check(CALL(.frequency = "4 kHz"), PLAIN "250 us " PLAIN_COLUMNS);
	check(CALL(.count_only = true), PLAIN PLAIN_COLUMNS);
}

TEST(a_period_goes_to_the_event_that_the_table_names)
{
	check(CALL(.e = "r1,r2", .c = "7"), "r1@7 r2 | r1=0 r2=1");
	check(CALL(.e = "+r1", .c = "5k"), "cycles@5000" SAMPLED "r1 " SAMPLED_COLUMNS " r1=4");
	check(CALL(.e = "r2d4,r03c,r0c0", .c = "10000,2000000,2000000"),
	      "r2d4@10000 r03c@2000000 r0c0@2000000 | r2d4=0 r03c=1 r0c0=2");
	check(CALL(.e = "r1,r2", .c = "100,200"), "r1@100 r2@200 | r1=0 r2=1");
	check(CALL(.e = "r1,r2/period=9/"), "r2@9 r1 | r1=1 r2=0");
	check(CALL(.every = "instructions:u=1M"),
	      "instructions:u@1000000 cycles:u cycles:k instructions:k "
	      "| cycles_u=1 cycles_k=2 instructions_u=0 instructions_k=3");
	check(CALL(.e = FAKE_TRACEPOINT ",r1"), FAKE_TRACEPOINT "@1 r1 | sched_sched_switch=0 r1=1");
}

TEST(the_trigger_has_a_column)
{
	check(CALL(.e = "r1"), "cycles@10000 r1 | r1=1 cycles=0");
	check(CALL(.e = "r1,cpu-cycles"), "cpu-cycles@10000 r1 | r1=1 cpu_cycles=0");
	check(CALL(.e = "r1", .every = "cpu/event=2/=5"), "cpu/event=2/@5 r1 | r1=1 cpu_event_2=0");
	check(CALL(.every = "cycles=5k"), "cycles@5000" SAMPLED SAMPLED_COLUMNS " cycles=0");
}

TEST(what_follows_costs_no_counter_but_a_user_column_is_always_read)
{
	check(CALL(.e = "r1,r1:u,r1:k", .count_only = true), "r1:u r1:k | r1=1+0 r1_u=0 r1_k=1");
	check(CALL(.e = "r1,r1:k,r1:u", .c = "5"), "r1@5 r1:u | r1=0 r1_k=0-1 r1_u=1");
	check(CALL(.e = "r1:k,r1,r1:u", .c = "5"), "r1:k@5 r1:u | r1_k=0 r1=0+1 r1_u=1");
	check(CALL(.e = "r1,r1:k", .c = "5"), "r1@5 r1:k | r1=0 r1_k=1");
	check(CALL(.e = "r1,cpu/event=1/", .count_only = true), "r1 | r1=0 cpu_event_1=0");
	check(CALL(.e = "r1,r1:u,r1:k", .count_only = true, .rules = &in_turns),
	      "r1 r1:u r1:k | r1=0 r1_u=1 r1_k=2");
}

TEST(without_the_kernel_ring_columns_say_so)
{
	check(CALL(.rules = &user_only),
	      "cycles:u@10000 instructions:u | cycles_u=0 cycles_k= instructions_u=1 instructions_k=");
	check(CALL(.e = "r1,r1:u,task-clock", .rules = &user_only),
	      "cycles:u@10000 r1:u task-clock | r1_u=1 task_clock=2 cycles_u=0");
	refuses(CALL(.e = "cycles:k", .rules = &user_only), ERROR_UNAVAILABLE, "perf_event_paranoid");
	refuses(CALL(.e = "+cycles:k", .rules = &user_only), ERROR_UNAVAILABLE, "'cycles:k'");
	refuses(CALL(.e = "cs", .rules = &user_only), ERROR_UNAVAILABLE, "privilege");
}

TEST(with_no_pmu_the_defaults_gain_software_events)
{
	check(CALL(.rules = &no_pmu),
	      "task-clock context-switches cpu-migrations page-faults 1 ms "
	      "| cycles_u= cycles_k= instructions_u= instructions_k= "
	      "task_clock=0 context_switches=1 cpu_migrations=2 page_faults=3");
	check(CALL(.e = "faults", .rules = &no_pmu), "faults 1 ms | faults=0");
	refuses(CALL(.e = "cpu/event=1/", .rules = &no_pmu), ERROR_UNAVAILABLE, "no PMU");
	refuses(CALL(.c = "10k", .rules = &no_pmu), ERROR_UNAVAILABLE, "no PMU");
}

TEST(an_event_may_be_absent_on_a_core_type_but_a_trigger_may_not)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);

	/* Twice, as a description may be filled in again. */
	plan_free(make_plan(&CALL(.hybrid = true), info, NULL));
	plan_free(make_plan(&CALL(.e = "slots", .hybrid = true), info, NULL));
	assert_int_equal(2, info->nr_core_types);
	assert_int_equal(2, info->nr_counters);
	assert_int_equal(0, info->core_types[0].absent);
	assert_int_equal(1 << 1, info->core_types[1].absent);
	refuses(CALL(.e = "slots", .c = "9", .hybrid = true), ERROR_UNAVAILABLE, "CPUs 2-3 (cpu_atom)");
	check(CALL(.e = "slots", .c = "9", .cpus = "0-1", .hybrid = true), "slots@9 | slots=0");
}

TEST(conflicts_and_limits_are_refused)
{
	refuses(CALL(.c = "10k", .interval = "1ms"), ERROR_USAGE, "one or the other");
	refuses(CALL(.e = "r1/period=5/", .frequency = "99"), ERROR_USAGE, "one or the other");
	refuses(CALL(.interval = "1", .frequency = "1"), ERROR_USAGE, "both set the timer");
	refuses(CALL(.e = "r1/period=5/", .c = "6"), ERROR_USAGE, "second period");
	refuses(CALL(.c = "10,000"), ERROR_USAGE, "comma");
	refuses(CALL(.e = "r1,r2", .c = "10,000"), ERROR_USAGE, "comma");
	refuses(CALL(.e = "r1,r2,r3", .c = "5,6"), ERROR_USAGE, "2 periods, and -e has 3");
	refuses(CALL(.c = "999"), ERROR_USAGE, "from 1000 to 1T");
	refuses(CALL(.e = "cycles/period=999/"), ERROR_USAGE, "from 1000 to 1T");
	refuses(CALL(.every = "r1=1000000000001"), ERROR_USAGE, "from 1 to 1T");
	refuses(CALL(.every = "cpu/event=1/"), ERROR_USAGE, "no period");
	refuses(CALL(.interval = "9us"), ERROR_USAGE, "from 10 us to 24 hours");
	refuses(CALL(.interval = "25h"), ERROR_USAGE, "'25h'");
	refuses(CALL(.frequency = "0"), ERROR_USAGE, "from 1 to 100000");
	refuses(CALL(.e = "r1,r2,r3,r4,r5,r6,r7,r8,r9", .c = "1,1,1,1,1,1,1,1,1"), ERROR_USAGE,
		"8 may at most");
}

TEST(no_room_says_how_many_fit_and_what_to_drop)
{
	OWNED(capture_info) *info = g_new0(struct capture_info, 1);
	OWNED(plan) *plan = make_plan(&CALL(.e = "r1,cs,r2,r3"), info, NULL);
	GError *error = NULL;

	assert_false(plan_fail_no_room(plan, 1 << 2 | 1 << 3, &error));
	assert_error(&error, ERROR_NO_ROOM, "take 4, and only 2 fit; drop 'r2', 'r3'");
}

TEST(groups_that_take_turns_have_counters_of_their_own)
{
	check(CALL(.e = "{r1,r2},r4,{r3,r1}", .count_only = true, .rules = &in_turns),
	      "r1 r2 r1 r3 r4 | r1=0 r2=1 r1=2 r3=3 r4=4");
	check(CALL(.e = "{r1,r2},r4,{r3,r1}", .count_only = true), "r1 r2 r4 r3 | r1=0 r2=1 r4=2 r3=3");
}

TEST(software_events_come_after_the_hardwares)
{
	check(CALL(.e = "faults,r1", .count_only = true), "r1 faults | faults=1 r1=0");
	refuses(CALL(.e = "faults,r1", .count_only = true, .rules = &old_module), ERROR_UNAVAILABLE,
		"too old to count 'faults'");
}

TEST(a_missing_tracepoint_hides_no_other_entry)
{
	OWNED(request) *request = request_new();
	g_autoptr(GString) names = g_string_new(NULL);

	fake_sysfs(FAKE_PLAIN);
	assert_true(request_count_entries(request, NULL));
	for_each_event(event, request->events)
		if (event->kind == EVENT_TRACEPOINT)
			g_string_append_printf(names, "%s ", event->spelling);
	assert_string_equal("irq:irq_handler_entry irq_vectors:irq_work_entry ", names->str);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_default_takes_four_counters),
		cmocka_unit_test(a_period_goes_to_the_event_that_the_table_names),
		cmocka_unit_test(the_trigger_has_a_column),
		cmocka_unit_test(what_follows_costs_no_counter_but_a_user_column_is_always_read),
		cmocka_unit_test(without_the_kernel_ring_columns_say_so),
		cmocka_unit_test(with_no_pmu_the_defaults_gain_software_events),
		cmocka_unit_test(an_event_may_be_absent_on_a_core_type_but_a_trigger_may_not),
		cmocka_unit_test(conflicts_and_limits_are_refused),
		cmocka_unit_test(no_room_says_how_many_fit_and_what_to_drop),
		cmocka_unit_test(groups_that_take_turns_have_counters_of_their_own),
		cmocka_unit_test(software_events_come_after_the_hardwares),
		cmocka_unit_test(a_missing_tracepoint_hides_no_other_entry),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
