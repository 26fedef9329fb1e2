// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "synth.h"
#include "views/diff/comparison.h"
#include "views/report/formats.h"
#include "views/report/tables.h"

#define SAMPLE (PMUSAMP_REASON_PERIOD | PMUSAMP_INFO_USER)

/* Places that are no files, so that each is a dso and nothing is looked up. */
enum { IN_A = 0x1800, IN_B = 0x2800, IN_C = 0x3800 };

static struct synth *program(void)
{
	struct synth *synth = synth_new();

	synth_map(synth, 1, 0x1000, 0x1000, "a");
	synth_map(synth, 1, 0x2000, 0x1000, "b");
	synth_map(synth, 1, 0x3000, 0x1000, "c");
	synth_context(synth, 0, SYNTH_EPOCH, 1, 1, "app", 1);
	return synth;
}

static void add(struct synth *synth, u32 cpu, u8 info, u64 ip, u64 user, u64 kernel,
		u64 instructions)
{
	synth_sample(synth, cpu, info, 10, ip, COUNTS(user + kernel, user, instructions, 0));
}

enum form { CSV, FOLDED, TREE };

static char *render(struct synth *synth, const char *keys, enum form form)
{
	OWNED(rows) *rows = rows_new(synth_feed(synth), true);
	OWNED(symbols) *symbols = symbols_new(rows);
	struct query query = { .tree = form != CSV };
	g_autoptr(GPtrArray) lines = NULL;
	GString *text = g_string_new(NULL);
	OWNED(profile) *profile = NULL;

	assert_true(sort_parse(&query.sort, keys, NULL));
	profile = profile_new(synth->info, symbols, query.sort.set, true);
	assert_true(profile_read(profile, rows, &(struct filter){}, NULL));
	lines = lines_new(profile, &query);
	if (form == CSV)
		report_csv(profile, &query, text);
	else if (form == FOLDED)
		report_folded(profile, &query, text);
	else
		report_table(profile, &query, lines, &(struct report_style){ .narrow = true }, text);
	return g_strchomp(g_string_free(text, false));
}

/* @expected is the CSV less its heading: the keys, share, samples, then the events and IPC. */
static void assert_lines(struct synth *synth, const char *keys, const char *expected)
{
	g_autofree char *text = render(synth, keys, CSV);

	assert_string_equal(strchr(text, '\n') + 1, expected);
}

static void test_ratios_come_from_sums(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();
	g_autofree char *text = NULL;

	add(synth, 0, SAMPLE, IN_A, 100, 0, 400);
	add(synth, 0, SAMPLE, IN_A, 600, 200, 500);
	add(synth, 0, SAMPLE, IN_B, 100, 0, 50);
	text = render(synth, "dso", CSV);
	assert_string_equal(text,
			    "dso,share,samples,cycles,cycles_u,cycles_k,instructions,instructions_u,instructions_k,ipc\n"
			    "a,70.0000,2,700,700,0,900,900,0,1.2857\n"
			    "[kernel],20.0000,0,200,0,200,0,0,0,0.0000\n"
			    "b,10.0000,1,100,100,0,50,50,0,0.5000");
}

static void test_modes_are_split_by_the_counters(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	add(synth, 0, SAMPLE, IN_A, 25, 75, 50);
	assert_lines(synth, "mode",
		     "kernel,75.0000,0,75,0,75,0,0,0,0.0000\n"
		     "user,25.0000,1,25,25,0,50,50,0,2.0000");
}

#define IN_KERNEL	UINT64_C(0xffffffff81000000)

static void test_a_function_has_only_its_own_mode(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	add(synth, 0, SAMPLE, IN_A, 10, 30, 10);
	add(synth, 0, PMUSAMP_REASON_PERIOD, IN_KERNEL, 15, 25, 15);
	add(synth, 0, SAMPLE, IN_B, 20, 0, 20);
	assert_lines(synth, "dso",
		     "[kernel],55.0000,1,55,0,55,0,0,0,0.0000\n"
		     "b,35.0000,1,35,35,0,35,35,0,1.0000\n"
		     "a,10.0000,1,10,10,0,10,10,0,1.0000");
}

/* As where each of perf's interrupts adds kernel cycles, and no sample can land in one. */
static void test_one_sample_does_not_stand_for_many_periods(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	for (int i = 0; i < 32; i++)
		add(synth, 0, SAMPLE, IN_A, 75, 25, 0);
	add(synth, 0, PMUSAMP_REASON_PERIOD, IN_KERNEL, 0, 800, 0);
	assert_lines(synth, "dso,sym",
		     "a,[unknown],60.0000,32,2400,2400,0,0,0,0,0.0000\n"
		     "[kernel],[unknown],20.0000,1,800,0,800,0,0,0,0.0000\n"
		     "[kernel],[unsampled],20.0000,0,800,0,800,0,0,0,0.0000");
}

static void test_skid_does_not_collect_a_mode_that_is_not_sampled(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	synth->info->counters[0].modes = PMUSAMP_RING_USER;
	add(synth, 0, PMUSAMP_REASON_PERIOD, IN_KERNEL, 30, 40, 0);
	add(synth, 0, SAMPLE, IN_A, 30, 0, 0);
	assert_lines(synth, "dso,sym",
		     "a,[unknown],60.0000,1,60,60,0,0,0,0,0.0000\n"
		     "[kernel],[unsampled],40.0000,0,40,0,40,0,0,0,0.0000\n"
		     "[kernel],[unknown],0.0000,1,0,0,0,0,0,0,");
}

/* Every timer's row but the second is of one tick. */
static void test_ticks_that_took_no_sample_have_their_own_line(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = synth_new_bare();
	u8 tick = PMUSAMP_REASON_TIMER | PMUSAMP_INFO_USER;

	synth_counter(synth, "task-clock", 0);
	synth_column(synth, "task-clock", 0, 0, 0);
	synth->info->interval_ns = 100;
	synth_map(synth, 1, 0x1000, 0x1000, "a");
	synth_map(synth, 1, 0x2000, 0x1000, "b");
	synth_context(synth, 0, SYNTH_EPOCH, 1, 1, "app", 1);
	synth_sample(synth, 0, tick, 110, IN_A, COUNTS(110));
	synth_sample(synth, 0, tick, 800, IN_B, COUNTS(800));
	synth_sample(synth, 0, tick, 90, IN_A, COUNTS(90));
	assert_lines(synth, "mode,dso,sym",
		     "unknown,[none],[unsampled],70.0000,0,700,\n"
		     "user,a,[unknown],20.0000,2,200,\n"
		     "user,b,[unknown],10.0000,1,100,");
	synth->info->user_samples = true;
	assert_lines(synth, "mode", "kernel,70.0000,0,700,\nuser,30.0000,3,300,");
}

/* Thread 1 is cut short and moves to CPU 1. Thread 2 exits with no sample. */
static struct synth *migration(void)
{
	struct synth *synth = program();

	add(synth, 0, PMUSAMP_REASON_SWITCH, IN_C, 30, 0, 0);
	synth_context(synth, 0, SYNTH_EPOCH + 10, 1, 2, "app", 1);
	add(synth, 0, PMUSAMP_REASON_EXIT, 0, 15, 0, 0);
	synth_context(synth, 1, SYNTH_EPOCH + 100, 1, 1, "app", 1);
	add(synth, 1, SAMPLE, IN_A, 50, 0, 0);
	add(synth, 1, PMUSAMP_REASON_STOP, 0, 5, 0, 0);
	return synth;
}

static void test_a_cut_interval_goes_to_where_it_ended(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = migration();

	assert_lines(synth, "dso,sym",
		     "a,[unknown],80.0000,1,80,80,0,0,0,0,0.0000\n"
		     "[none],[exit],15.0000,0,15,15,0,0,0,0,0.0000\n"
		     "[none],[stop],5.0000,0,5,5,0,0,0,0,0.0000");
}

static void test_counts_stay_with_their_cpu_and_thread(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = migration();

	assert_lines(synth, "cpu,tid",
		     "1,1,55.0000,1,55,55,0,0,0,0,0.0000\n"
		     "0,1,30.0000,0,30,30,0,0,0,0,0.0000\n"
		     "0,2,15.0000,0,15,15,0,0,0,0,0.0000");
}

static void test_lost_counts_go_to_no_function(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	add(synth, 0, PMUSAMP_REASON_LOST, 0, 90, 0, 0);
	add(synth, 0, SAMPLE, IN_A, 10, 0, 0);
	assert_lines(synth, "sym",
		     "[lost],90.0000,0,90,90,0,0,0,0,0.0000\n"
		     "[unknown],10.0000,1,10,10,0,0,0,0,0.0000");
}

static void test_what_was_not_counted_is_empty(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = program();

	synth->info->nr_core_types = 2;
	synth->info->core_types[1].absent = BIT(SYNTH_INSTRUCTIONS_U);
	synth_clock(synth, 1, 1, 0, 0, BIT(32));
	synth_context(synth, 1, SYNTH_EPOCH, 1, 2, "app", 1);
	add(synth, 0, SAMPLE, IN_A, 60, 0, 30);
	synth_sample(synth, 1, SAMPLE, 10, IN_B, COUNTS(40, 40, 0, 7));
	assert_lines(synth, "dso",
		     "a,60.0000,1,60,60,0,30,30,0,0.5000\n"
		     "b,40.0000,1,40,40,0,,,,");
	assert_lines(synth, "comm", "app,100.0000,2,100,100,0,30,30,0,0.3000");
}

/* a calls b, which calls itself and then c. One walk of the stack strays into data. */
static struct synth *calls(void)
{
	struct synth *synth = program();

	synth->info->callchains = true;
	synth_callers(synth, 0, (u64[]){ IN_B, IN_B, IN_A }, 3);
	add(synth, 0, SAMPLE, IN_C, 60, 0, 0);
	synth_callers(synth, 0, (u64[]){ IN_A, 42, IN_C }, 3);
	add(synth, 0, SAMPLE, IN_B, 30, 0, 0);
	add(synth, 0, SAMPLE, IN_A, 10, 0, 0);
	return synth;
}

static void test_recursion_counts_once_among_children(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = calls();

	assert_lines(synth, "dso",
		     "a,10.0000,100.0000,1,10,10,0,0,0,0,0.0000\n"
		     "b,30.0000,90.0000,1,30,30,0,0,0,0,0.0000\n"
		     "c,60.0000,60.0000,1,60,60,0,0,0,0,0.0000");
}

static void test_stacks_are_folded_and_drawn(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = calls();
	g_autofree char *folded = render(synth, "comm", FOLDED);
	g_autofree char *tree = render(synth, "comm", TREE);

	assert_string_equal(folded, "app;[a] 10\napp;[a];[b] 30\napp;[a];[b];[b];[c] 60");
	assert_string_equal(tree,
			    "children    self  cycles    user  kernel   IPC  calls\n"
			    " 100.00%   0.00%     100  100.0%    0.0%  0.00  app\n"
			    " 100.00%  10.00%     100  100.0%    0.0%  0.00    [unknown]  a\n"
			    "  90.00%  30.00%      90  100.0%    0.0%  0.00      [unknown]  b\n"
			    "  60.00%   0.00%      60  100.0%    0.0%  0.00        [unknown]  b\n"
			    "  60.00%  60.00%      60  100.0%    0.0%  0.00          [unknown]  c");
}

static void test_every_count_is_somewhere(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *synth = synth_busy(200000, 4, 1);
	OWNED(rows) *rows = rows_new(synth_feed(synth), false);
	OWNED(symbols) *symbols = symbols_new(rows);
	OWNED(profile) *profile = profile_new(synth->info, symbols, BIT(NR_KEYS) - 1, false);
	const struct row *row;
	struct row sum = {};
	enum rows_step step;

	while ((step = rows_next(rows, &row, NULL)) > ROWS_END) {
		if (step == ROWS_ROW) {
			profile_add(profile, row);
			row_add(&sum, row);
		}
	}
	profile_finish(profile);
	assert_true(sum.values[1] > 0);
	assert_int_equal(profile->total->values[0], sum.values[0]);
	assert_int_equal(profile->total->values[1], sum.values[1]);
	assert_int_equal(profile->total->values[2], sum.values[2]);
	assert_int_equal(profile->total->values[3], sum.values[3]);
	assert_in_range(g_hash_table_size(profile->entries), 8, 100);
}

static void test_profiles_are_compared_in_the_modes_that_both_have(void **state G_GNUC_UNUSED)
{
	OWNED(synth) *both = program();
	OWNED(synth) *user = synth_new_bare();
	OWNED(changes) *changes = NULL;
	OWNED(profile) *a = NULL;
	OWNED(profile) *b = NULL;
	g_autoptr(GString) csv = NULL;
	struct sort sort = {};

	add(both, 0, SAMPLE, IN_A, 100, 900, 5);
	synth_counter(user, "cycles:u", 10000);
	synth_column(user, "cycles:u", 0, 0, 0);
	synth_context(user, 0, SYNTH_EPOCH, 2, 2, "app", 1);
	synth_sample(user, 0, SAMPLE, 10, IN_A, COUNTS(130));
	sort_add(&sort, KEY_COMM);
	a = profile_new(both->info, NULL, sort.set, false);
	b = profile_new(user->info, NULL, sort.set, false);
	assert_null(changes_new(a, b, &sort, "cycles", NULL));
	changes = changes_new(a, b, &sort, "cycles:u", NULL);
	for (int side = 0; side < 2; side++) {
		OWNED(rows) *rows = rows_new(synth_feed(side ? user : both), true);

		assert_true(profile_read(side ? b : a, rows, &(struct filter){}, NULL));
	}
	changes_match(changes);
	csv = comparison_changes_csv(changes);
	assert_string_equal(csv->str, "comm,cycles_u_a,cycles_u_b,cycles_u_change,samples_a,samples_b,noise\n"
				      "app,100,130,30,1,1,\n");
}

static void test_keys_are_taken_as_people_type_them(void **state G_GNUC_UNUSED)
{
	g_autoptr(GError) error = NULL;
	struct sort sort = {};

	assert_true(sort_parse(&sort, "overhead, SYM,comm ,symbol,", NULL));
	assert_int_equal(sort.count, 2);
	assert_int_equal(sort.keys[0], KEY_SYMBOL);
	assert_int_equal(sort.keys[1], KEY_COMM);
	assert_false(sort_parse(&sort, "srcline", &error));
	assert_non_null(strstr(error->message, "'srcline'"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ratios_come_from_sums),
		cmocka_unit_test(test_modes_are_split_by_the_counters),
		cmocka_unit_test(test_a_function_has_only_its_own_mode),
		cmocka_unit_test(test_one_sample_does_not_stand_for_many_periods),
		cmocka_unit_test(test_skid_does_not_collect_a_mode_that_is_not_sampled),
		cmocka_unit_test(test_ticks_that_took_no_sample_have_their_own_line),
		cmocka_unit_test(test_a_cut_interval_goes_to_where_it_ended),
		cmocka_unit_test(test_counts_stay_with_their_cpu_and_thread),
		cmocka_unit_test(test_lost_counts_go_to_no_function),
		cmocka_unit_test(test_what_was_not_counted_is_empty),
		cmocka_unit_test(test_recursion_counts_once_among_children),
		cmocka_unit_test(test_stacks_are_folded_and_drawn),
		cmocka_unit_test(test_every_count_is_somewhere),
		cmocka_unit_test(test_profiles_are_compared_in_the_modes_that_both_have),
		cmocka_unit_test(test_keys_are_taken_as_people_type_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
