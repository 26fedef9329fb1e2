// SPDX-License-Identifier: GPL-2.0
/* Counts: nothing vanishes, the sampler's work comes off, and the summary says so. */
#include "capture/module/monitor.h"
#include "exported.h"
#include "rows/correct.h"
#include "views/summary/summary.h"

#define CELLS "events,sampler_cycles,sampler_instructions"

enum { CYCLES_U, CYCLES_K, INSTRUCTIONS_U, INSTRUCTIONS_K, CYCLES, INSTRUCTIONS };

/* A sample of user mode costs 10 + 110 cycles, 20 of them missed, and 1 + 50 instructions. */
static struct synth *costly(void)
{
	struct synth *s = synth_new();
	struct core_type_info *type = &s->info->core_types[0];

	type->costs[PMUSAMP_WORK_USER][SYNTH_CYCLES] = (struct cost){ 100, 20, 7 };
	type->costs[PMUSAMP_WORK_USER][SYNTH_CYCLES_U] = (struct cost){ 10, 0, 1 };
	type->costs[PMUSAMP_WORK_USER][SYNTH_INSTRUCTIONS_U].counted = 1;
	type->costs[PMUSAMP_WORK_USER][SYNTH_INSTRUCTIONS_K].counted = 50;
	type->costs[PMUSAMP_WORK_KERNEL][SYNTH_CYCLES].counted = 130;
	type->costs[PMUSAMP_WORK_KERNEL][SYNTH_INSTRUCTIONS_K].counted = 60;
	type->costs[PMUSAMP_WORK_SWITCH][SYNTH_INSTRUCTIONS_K].counted = 5;
	type->cost_ns[PMUSAMP_WORK_USER] = 40;
	synth_context(s, 0, 0, 1, 1, "a", 1);
	return s;
}

TEST(test_each_kind_of_work_has_its_cost)
{
	OWNED(synth) *s = costly();

	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1000, 800, 500, 70));
	synth_sample(s, 0, PERIOD_K, 1, 0, COUNTS(1000, 800, 500, 70));
	synth_sample(s, 0, PMUSAMP_REASON_SWITCH, 1, 0, COUNTS(1000, 800, 500, 70));
	synth_row(s, 0, &(struct pmusamp_row){ { .info = PMUSAMP_REASON_LOST }, .ticks = 9,
					       .work = { 3, 2, 1 } }, COUNTS(9000, 8000, 500, 700));
	assert_rows("790,110,500,20,120,50\n800,70,500,10,130,60\n800,200,500,65,0,5\n"
		    "7970,470,500,425,620,275\n", s, .fields = CELLS);
	assert_rows("800,220,500,70,,,raw\n800,200,500,70,,,raw\n800,200,500,70,,,raw\n"
		    "8000,1060,500,700,,,raw\n", s, .fields = CELLS ",flags", .raw = true);
}

TEST(test_uncalibrated_rows_are_raw)
{
	OWNED(synth) *s = costly();

	s->info->calibrated = false;
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1000, 800, 500, 70));
	assert_rows("800,200,500,70,,,raw\n", s, .fields = CELLS ",flags");
}

/* Counts about as large as the costs, so that debts come and go, on two core types that share them. */
TEST(test_shortcuts_change_no_row)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	OWNED(synth) *s = costly();
	OWNED(corrector) *corrector = NULL;
	struct correction corrections[2][2];
	struct cost_estimate *estimates[2];
	struct carry *carries[2];

	synth_column(s, "cycles", SYNTH_CYCLES, 0, 0);
	s->info->nr_core_types = 2;
	s->info->core_types[1].absent = BIT(SYNTH_CYCLES_U);
	memcpy(s->info->core_types[1].costs, s->info->core_types[0].costs, sizeof(s->info->core_types[0].costs));
	corrector = corrector_new(s->info, false);
	for (int way = 0; way < 2; way++) {
		estimates[way] = estimate_new(corrector);
		carries[way] = carry_new(corrector);
		for (int type = 0; type < 2; type++) {
			correction_init(&corrections[way][type], corrector, type);
			assert_true(corrections[way][type].has_shortcuts);
			corrections[way][type].has_shortcuts = way;
		}
	}
	for (int i = 0; i < 5000; i++) {
		struct totals raw = { .counts = { g_rand_int_range(random, 0, 300), g_rand_int_range(random, 0, 60),
						  g_rand_int_range(random, 0, 9), g_rand_int_range(random, 42, 59) } };
		unsigned int type = !g_rand_int_range(random, 0, 4);
		struct row rows[2];

		raw.work[g_rand_int_range(random, 0, 8) ? PMUSAMP_WORK_USER : PMUSAMP_WORK_KERNEL] = 1;
		memset(rows, 0, sizeof(rows));
		for (int way = 0; way < 2; way++)
			correct(&corrections[way][type], &raw, estimates[way], carries[way], &rows[way]);
		assert_memory_equal(&rows[0], &rows[1], sizeof(*rows));
	}
	assert_in_range(estimates[1]->nr_seen, 3000, 3700);
	for (int way = 0; way < 2; way++) {
		g_free(estimates[way]);
		g_free(carries[way]);
	}
}

static void add_kernel_work(struct synth *s, u32 cpu, u64 ns, u32 tid, u8 info, u64 instructions)
{
	synth_context(s, cpu, ns, tid, tid, "a", 1);
	synth_sample(s, cpu, info, 1, 0, COUNTS(0, 0, 0, instructions));
}

TEST(test_the_carry_follows_its_thread_until_it_exits)
{
	OWNED(synth) *s = costly();

	add_kernel_work(s, 0, 10, 7, PERIOD_U, 20);
	add_kernel_work(s, 0, 20, 8, PERIOD_U, 100);
	add_kernel_work(s, 1, 30, 7, PERIOD_U, 100);
	add_kernel_work(s, 1, 40, 7, PMUSAMP_REASON_EXIT, 1);
	add_kernel_work(s, 0, 50, 7, PERIOD_U, 100);
	/* Each CPU's idle thread is its own. */
	add_kernel_work(s, 0, 60, 0, PERIOD_U, 10);
	add_kernel_work(s, 1, 70, 0, PERIOD_U, 100);
	add_kernel_work(s, 0, 80, 0, PERIOD_U, 100);
	assert_rows("7,0,20\n8,50,50\n7,20,80\n7,0,1\n7,50,50\n0,0,10\n0,50,50\n0,10,90\n", s,
		    .fields = "tid,instructions_k,sampler_instructions");
}

TEST(test_read_skew_is_carried)
{
	OWNED(synth) *s = synth_new();

	synth_column(s, "cycles", SYNTH_CYCLES, 0, 0);
	synth_context(s, 0, 0, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(100, 104));
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(100, 90));
	assert_rows("104,0,104,0\n90,6,96,0\n", s, .fields = "cycles_u,cycles_k,cycles,sampler_cycles");
}

TEST(test_what_is_not_counted_is_empty)
{
	OWNED(synth) *s = synth_new_bare();

	synth_counter(s, "branches", 100);
	synth_counter(s, "cycles", 0);
	synth_column(s, "branches", 0, 0, 0);
	synth_column(s, "cycles", 1, 0, 0);
	synth_column(s, "instructions", -1, 0, 0);
	s->info->nr_core_types = 2;
	s->info->core_types[1].absent = BIT(1);
	s->info->core_types[0].costs[PMUSAMP_WORK_USER][0] = (struct cost){ 9, 2 };
	s->info->core_types[0].costs[PMUSAMP_WORK_USER][1].counted = 30;
	synth_clock(s, 1, 1, 0, 0, BIT(32));
	for (u32 cpu = 0; cpu < 2; cpu++) {
		synth_context(s, cpu, 0, 1, 1, "a", 1);
		synth_sample(s, cpu, PERIOD_U, 1, 0, COUNTS(100, 500));
	}
	assert_rows("91,470,,30,\n100,,,,\n", s, .fields = CELLS);
}

TEST(test_two_counters_of_cycles_show_one_sampler)
{
	OWNED(synth) *s = synth_new_bare();

	for (int i = 0; i < 2; i++) {
		synth_counter(s, i ? "cycles-again" : "cycles", 0);
		synth_column(s, i ? "cycles-again" : "cycles", i, 0, 0);
		s->info->core_types[0].costs[PMUSAMP_WORK_USER][i].counted = 30;
	}
	synth_context(s, 0, 0, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(100, 100));
	assert_rows("70,70,30,\n", s, .fields = CELLS);
}

/* A row with the handler's 50 instructions, in which the sample took @cost kernel cycles. */
static void add_user_only(struct synth *s, u32 cpu, u64 cost)
{
	synth_sample(s, cpu, PERIOD_U, 1, 0, COUNTS(1000 + cost - 20, 1000, 500, 50));
}

TEST(test_user_only_rows_show_the_cost_on_their_own_cpu)
{
	OWNED(synth) *s = costly();

	add_user_only(s, 0, 310);
	add_user_only(s, 0, 290);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1980, 1000, 500, 700));
	/* 130 by calibration, and four thirds of the change of 190. */
	synth_sample(s, 0, PERIOD_K, 1, 0, COUNTS(1000, 0, 0, 700));
	synth_context(s, 1, 10, 2, 2, "b", 1);
	synth_sample(s, 1, PERIOD_U, 1, 0, COUNTS(1980, 1000, 500, 700));
	assert_rows("0,0,320\n0,0,300\n700,650,310\n617,640,383\n890,650,120\n", s,
		    .fields = "cycles_k,instructions_k,sampler_cycles");
}

/* What is taken off a sample of the kernel, after a jitter that adds this much to each mode on average. */
static u64 cost_after_jitter(int kernel, int user)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	g_autoptr(GArray) rows = NULL;
	OWNED(synth) *s = costly();

	for (int i = 0; i < 2000; i++) {
		double draw = g_rand_double_range(random, 0, 2);
		u64 cycles_u = 1000 + draw * user;

		synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(cycles_u + 90 + draw * kernel, cycles_u, 500, 50));
	}
	synth_sample(s, 0, PERIOD_K, 1, 0, COUNTS(5000, 0, 0, 700));
	rows = all_rows(synth_feed(s), false, NULL);
	return g_array_index(rows, struct row, 2000).sampler_cycles;
}

TEST(test_jitter_shows_how_much_of_it_is_in_user_mode)
{
	for (int user = 0; user <= 300; user += 150)
		assert_in_range(cost_after_jitter(300, user), 130 + 300 + user - 40, 130 + 300 + user + 40);
}

/* A few hundred of these rows would leave the mean 10 cycles in doubt. */
TEST(test_a_short_capture_with_much_jitter_has_its_true_cost)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	OWNED(synth) *s = costly();
	struct monitor *monitor = monitor_new(s->info);
	struct block block;
	u64 sum = 0;

	for (int i = 0; i < 4000; i++) {
		u64 cycles_k = g_rand_int_range(random, 90, 890);

		synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1000 + cycles_k, 1000, 500, 50));
		sum += 10 + cycles_k;
	}
	assert_true(synth_feed(s)->next(&s->feed, &block, NULL));
	monitor_look(monitor, &block);
	monitor_finish(monitor, &s->outcome);
	assert_in_range(s->outcome.costs[0].costs[PMUSAMP_WORK_USER][SYNTH_CYCLES].counted, sum / 4000, sum / 4000 + 1);
	monitor_free(monitor);
}

TEST(test_the_first_rows_go_by_later_ones)
{
	OWNED(synth) *s = costly();

	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1980, 1000, 500, 700));
	add_user_only(s, 0, 40);
	assert_rows("960\n0\n", s, .fields = "cycles_k");
}

TEST(test_one_slow_interrupt_hardly_moves_the_estimate)
{
	g_autoptr(GArray) rows = NULL;
	OWNED(synth) *s = costly();

	for (int i = 0; i < 200; i++)
		add_user_only(s, 0, 110);
	add_user_only(s, 0, 5000000);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1980, 1000, 500, 700));
	rows = all_rows(synth_feed(s), false, NULL);
	assert_int_equal(g_array_index(rows, struct row, 200).values[CYCLES_K], 0);
	assert_in_range(g_array_index(rows, struct row, 201).values[CYCLES_K], 880, 890);
}

TEST(test_a_cost_that_is_too_high_leaves_a_small_debt)
{
	g_autoptr(GArray) rows = NULL;
	OWNED(synth) *s = costly();

	for (int i = 0; i < 100; i++)
		synth_sample(s, 0, PERIOD_K, 1, 0, COUNTS(30, 0, 0, 100));
	synth_sample(s, 0, PERIOD_K, 1, 0, COUNTS(10130, 0, 0, 100));
	rows = all_rows(synth_feed(s), false, NULL);
	assert_int_equal(g_array_index(rows, struct row, 100).values[CYCLES_K], 10000 - 4 * 130);
}

#define NR_THREADS 5

/* Threads that migrate, with counts about as large as the costs, so that much is carried. */
static void plant_threads(struct synth *s, GRand *random)
{
	static const u8 infos[] = { PERIOD_U, PERIOD_K, PMUSAMP_REASON_SWITCH };
	u64 ns = 0;

	for (int i = 0; i < 300; i++, ns += 10) {
		u32 cpu = g_rand_int_range(random, 0, 3), tid = g_rand_int_range(random, 1, NR_THREADS + 1);
		u64 user = g_rand_int_range(random, 5, 40);
		/* Never the handler's own count, which would change the costs. */
		u64 instructions = g_rand_int_range(random, 0, 30) + 60 * g_rand_boolean(random);
		const u64 *counts = COUNTS(user - 5 + g_rand_int_range(random, 100, 400), user,
					   g_rand_int_range(random, 0, 9), instructions);

		synth_context(s, cpu, ns, 1, tid, "a", 1);
		if (g_rand_int_range(random, 0, 20))
			synth_sample(s, cpu, infos[g_rand_int_range(random, 0, 3)], 5, 0, counts);
		else
			synth_row(s, cpu, &(struct pmusamp_row){ { .info = PMUSAMP_REASON_LOST },
				  .ticks = ns + 5, .work = { 2, 1, 3 } }, counts);
		if (!g_rand_int_range(random, 0, 10))
			synth_watermark(s, ns);
	}
	/* A long last row for each, in which all debts are paid. */
	for (u32 tid = 1; tid <= NR_THREADS; tid++, ns += 10) {
		synth_context(s, 0, ns, 1, tid, "a", 1);
		synth_sample(s, 0, PMUSAMP_REASON_EXIT, 5, 0, COUNTS(200000, 100000, 1, 100000));
	}
}

TEST(test_property_columns_sum_to_the_true_totals)
{
	for (u32 seed = 1; seed <= 200; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		g_autoptr(GArray) shown = NULL, raw = NULL;
		OWNED(synth) *s = costly();
		const u64 *counts = s->outcome.totals[0].counts, *work = s->outcome.totals[0].work;
		struct row sum = {}, raw_sum = {}, total;

		synth_column(s, "cycles", SYNTH_CYCLES, 0, 0);
		synth_column(s, "instructions", SYNTH_INSTRUCTIONS_K, 1, SYNTH_INSTRUCTIONS_U);
		plant_threads(s, random);
		shown = all_rows(synth_feed(s), false, NULL);
		raw = all_rows(synth_feed(s), true, NULL);
		assert_int_equal(shown->len, 300 + NR_THREADS);

		for (unsigned int i = 0; i < shown->len; i++) {
			const struct row *a = &g_array_index(shown, struct row, i);
			const struct row *b = &g_array_index(raw, struct row, i);

			for (unsigned int c = 0; c <= INSTRUCTIONS; c++)
				assert_true(a->values[c] <= b->values[c] && b->values[c] < BIT(20));
			assert_int_equal(a->values[CYCLES], a->values[CYCLES_U] + a->values[CYCLES_K]);
			assert_int_equal(b->values[CYCLES], a->values[CYCLES] + a->sampler_cycles);
			assert_int_equal(b->values[INSTRUCTIONS],
					 a->values[INSTRUCTIONS] + a->sampler_instructions);
			row_add(&sum, a);
			row_add(&raw_sum, b);
		}
		assert_int_equal(raw_sum.values[CYCLES], counts[SYNTH_CYCLES] + 20 * work[0]);
		assert_int_equal(sum.values[CYCLES], counts[SYNTH_CYCLES] - 100 * work[0] - 130 * work[1]);
		assert_int_equal(sum.values[CYCLES_U], counts[SYNTH_CYCLES_U] - 10 * work[0]);
		assert_int_equal(sum.values[INSTRUCTIONS_U], counts[SYNTH_INSTRUCTIONS_U]);
		assert_int_equal(sum.values[INSTRUCTIONS_K],
				 counts[SYNTH_INSTRUCTIONS_K] - 50 * work[0] - 60 * work[1] - 5 * work[2]);

		rows_total(s->info, &s->outcome, false, &total);
		assert_memory_equal(total.values, sum.values, sizeof(sum.values));
		assert_int_equal(total.sampler_cycles, sum.sampler_cycles);
	}
}

static char *summary_of(const struct synth *s, bool raw)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	summary_print(out, s->info, &s->outcome, NULL, raw);
	fclose(out);
	return text;
}

TEST(test_summary)
{
	g_autofree char *text = NULL, *raw = NULL;
	OWNED(synth) *s = costly();

	synth_counter(s, "branches", 0);
	synth_column(s, "branches", 4, 0, 0);
	synth_column(s, "cache-misses", -1, 0, 0);
	s->info->core_types[0].costs[PMUSAMP_WORK_USER][4].counted = 12;
	for (int i = 0; i < 1000; i++)
		synth_sample(s, 0, PERIOD_U | (i < 3 ? PMUSAMP_INFO_THROTTLED : 0), 1, 0,
			     COUNTS(9980, 9885, 5000, 52, 112));
	s->outcome.dropped = 25;
	s->outcome.end_ns += 4 * NSEC_PER_MSEC;
	text = summary_of(s, false);
	assert_contains(text, "1,000 in 4 ms, or 250k a second\n");
	assert_contains(text, "9,880 cycles on average (10,000 asked for)\n");
	assert_contains(text, "1.20% of all cycles\n");
	assert_contains(text, "a sample costs 40 ns, 120 cycles, 50 instructions\n");
	assert_contains(text, "lost       25 rows");
	assert_contains(text, "throttled  3 samples");
	/* With no look at the rows, a sample may have cost three times what it did in calibration. */
	assert_contains(text, " 9,875,000  +/- 121,000\n");
	assert_contains(text, " 5,000  +/- 115,000; the kernel's share is below the uncertainty\n");
	assert_contains(text, " 5,000,000  not corrected: a sample adds 1.0\n");
	assert_contains(text, " 100,000  +/- 112,000\n");
	assert_contains(text, " not counted\n");

	raw = summary_of(s, true);
	assert_contains(raw, "1.20% of all cycles, left in the counts\n");
	assert_contains(raw, " 115,000\n");
	assert_null(strstr(raw, "sampler_cycles"));
}

TEST(test_summary_of_late_interrupts)
{
	g_autofree char *few = NULL, *many = NULL;
	OWNED(synth) *s = costly();

	s->outcome.samples = 990;
	s->outcome.missed = 10;
	few = summary_of(s, false);
	assert_contains(few, "lost       nothing\n  skipped    10 of the 1,000 samples due");
	s->outcome.missed = 11;
	many = summary_of(s, false);
	assert_contains(many, "lost       11 of the 1,001 samples due");
	assert_contains(many, "see what 'pmusamp doctor' says");
	assert_null(strstr(many, "nothing"));
}

TEST(test_summary_of_overhead_that_counters_do_not_see)
{
	g_autofree char *text = NULL;
	OWNED(synth) *s = costly();

	for (int i = 0; i < 1000; i++)
		synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(9980, 9885, 5000, 52));
	s->outcome.counted_ns = 250000;
	text = summary_of(s, false);
	assert_contains(text, "16.00% of the time; the counters saw 1.20% of all cycles\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_kind_of_work_has_its_cost),
		cmocka_unit_test(test_uncalibrated_rows_are_raw),
		cmocka_unit_test(test_shortcuts_change_no_row),
		cmocka_unit_test(test_the_carry_follows_its_thread_until_it_exits),
		cmocka_unit_test(test_read_skew_is_carried),
		cmocka_unit_test(test_what_is_not_counted_is_empty),
		cmocka_unit_test(test_two_counters_of_cycles_show_one_sampler),
		cmocka_unit_test(test_user_only_rows_show_the_cost_on_their_own_cpu),
		cmocka_unit_test(test_jitter_shows_how_much_of_it_is_in_user_mode),
		cmocka_unit_test(test_a_short_capture_with_much_jitter_has_its_true_cost),
		cmocka_unit_test(test_the_first_rows_go_by_later_ones),
		cmocka_unit_test(test_one_slow_interrupt_hardly_moves_the_estimate),
		cmocka_unit_test(test_a_cost_that_is_too_high_leaves_a_small_debt),
		cmocka_unit_test(test_property_columns_sum_to_the_true_totals),
		cmocka_unit_test(test_summary),
		cmocka_unit_test(test_summary_of_late_interrupts),
		cmocka_unit_test(test_summary_of_overhead_that_counters_do_not_see),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
