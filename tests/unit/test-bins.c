// SPDX-License-Identifier: GPL-2.0
#include "exported.h"

#define MS	NSEC_PER_MSEC
#define FIELDS	"elapsed_ns,dur_ns,cpu,tid,interval,instructions_u"

static void add(struct synth *s, u32 cpu, u32 tid, u64 end, u8 reason, u64 interval, u64 count)
{
	synth_context(s, cpu, SYNTH_EPOCH + end - 1, 1, tid, "a", interval);
	synth_sample(s, cpu, reason, 1, 0, COUNTS(0, 0, count));
	s->outcome.end_ns = MAX(s->outcome.end_ns, SYNTH_EPOCH + end);
}

static struct synth *two_threads(void)
{
	struct synth *s = synth_new();

	add(s, 0, 7, 1000, PERIOD_U, 1, 1);
	add(s, 1, 8, 1001, PERIOD_U, 1, 20);
	add(s, 1, 7, 1500, PMUSAMP_REASON_EXIT, 2, 300);
	add(s, 0, 8, 3200, PERIOD_U, 2, 4000);
	s->outcome.end_ns = SYNTH_EPOCH + 4500;
	return s;
}

TEST(test_time_bins_include_their_end_and_may_be_empty)
{
	OWNED(synth) *s = two_threads();

	assert_rows("1000,1000,,,1,1\n2000,1000,,,2,320\n3000,1000,,,3,0\n4000,1000,,,4,4000\n"
		    "4500,500,,,5,0\n", s, .fields = FIELDS, .bin.size = 1000);
	assert_rows("1000004500,4500,,,,,1,bin,,,0,0,4321,0,0,0\n", s, .bin.size = NSEC_PER_SEC);
}

TEST(test_groups_last_from_their_first_row_to_their_exit)
{
	OWNED(synth) *s = two_threads();

	assert_rows("1,7,1,1\n2,7,300,301\n2,8,20,20\n3,8,0,20\n4,8,4000,4020\n5,8,0,4020\n", s,
		    .fields = "interval,tid,instructions_u,total_instructions_u",
		    .bin = { 1000, .by = KEY_BIT(KEY_TID) });
	assert_rows("2000,2000,0,,1,1\n2000,2000,1,,1,320\n4000,2000,0,,2,4000\n4000,2000,1,,2,0\n"
		    "4500,500,0,,3,0\n4500,500,1,,3,0\n", s, .fields = FIELDS,
		    .bin = { 2000, .by = KEY_BIT(KEY_CPU) });
}

TEST(test_other_keys_have_only_the_bins_with_rows)
{
	OWNED(synth) *s = two_threads();

	assert_rows("1,1,,,1\n2,1,,,320\n3,,,,0\n4,1,,,4000\n5,,,,0\n", s,
		    .fields = "interval,pid,tid,comm,instructions_u", .bin = { 1000, .by = KEY_BIT(KEY_PID) });
	assert_rows("1,0,7,1,1\n1,1,7,300,300\n1,1,8,20,20\n2,0,8,4000,4000\n", s,
		    .fields = "interval,cpu,tid,instructions_u,total_instructions_u",
		    .bin = { 2500, .by = KEY_BIT(KEY_TID) | KEY_BIT(KEY_CPU) });
}

TEST(test_a_time_filter_bounds_the_empty_bins)
{
	OWNED(synth) *s = two_threads();

	assert_rows("2000,1000,,,2,320\n3000,1000,,,3,0\n", s, .fields = FIELDS, .bin.size = 1000,
		    .filter = { { 1000, .set = true }, { SYNTH_EPOCH + 3000, true, true } });
}

TEST(test_a_bin_that_a_time_filter_cuts_has_its_true_length)
{
	OWNED(synth) *s = two_threads();

	assert_rows("2000,800,,,2,300\n3000,1000,,,3,0\n3300,300,,,4,4000\n", s, .fields = FIELDS,
		    .bin.size = 1000, .filter = { { 1200, .set = true }, { 3300, .set = true } });
	assert_rows("", s, .bin.size = 1000, .filter.from = { 4700, .set = true });
}

TEST(test_timer_rows_end_at_their_grid_point)
{
	OWNED(synth) *s = synth_new();

	s->info->interval_ns = MS;
	add(s, 0, 7, MS + 10, PMUSAMP_REASON_TIMER, 1, 1);
	/* The next bin has begun by the time that the other CPU's timer fires. */
	add(s, 0, 7, MS + 20, PMUSAMP_REASON_SWITCH, 2, 20);
	synth_watermark(s, SYNTH_EPOCH + MS + 25);
	add(s, 1, 8, MS + 30, PMUSAMP_REASON_TIMER, 1, 300);
	add(s, 0, 7, 2 * MS + 10, PMUSAMP_REASON_TIMER, 2, 4000);
	assert_rows("1000000,301\n2000000,4020\n2000010,0\n", s, .fields = "elapsed_ns,instructions_u",
		    .bin.size = MS);
}

TEST(test_event_bins)
{
	OWNED(synth) *s = synth_new();

	add(s, 0, 7, 10, PERIOD_U, 1, 60);
	add(s, 0, 8, 20, PERIOD_U, 1, 40);
	add(s, 0, 7, 30, PERIOD_U, 1, 30);
	add(s, 0, 7, 40, PERIOD_U, 1, 250);
	add(s, 0, 7, 50, PERIOD_U, 1, 100);
	assert_rows("20,11,,,1,100\n30,10,,,2,30\n40,10,,,4,250\n50,10,,,5,100\n", s,
		    .fields = FIELDS, .bin = { 100, "Instructions" });
	/* Thread 8's bin closes last, yet comes in its place by time. */
	assert_rows("20,1,,8,1,40\n30,21,,7,1,90\n40,10,,7,4,250\n50,10,,7,5,100\n", s,
		    .fields = FIELDS, .bin = { 100, "instructions:u", KEY_BIT(KEY_TID) });
}

TEST(test_a_bin_shows_loss)
{
	OWNED(synth) *s = synth_new();

	add(s, 0, 7, 1500, PMUSAMP_REASON_LOST | PMUSAMP_INFO_THROTTLED, 1, 1);
	assert_rows("raw,\nraw+throttled+lost,\n", s, .fields = "flags,sampler_cycles",
		    .bin.size = 1000, .raw = true);
}

/* CPU 0 loses rows from 150 to 450 ms. As with perf, a watermark passes most of that first. */
static struct synth *with_a_loss(u32 tid)
{
	struct pmusamp_row lost = {
		.header.info = PMUSAMP_REASON_LOST, .ticks = SYNTH_EPOCH + 450 * MS, .dropped = 9,
	};
	struct synth *s = synth_new();

	add(s, 1, 8, 50 * MS, PERIOD_U, 1, 1);
	synth_watermark(s, SYNTH_EPOCH + 60 * MS);
	add(s, 0, 7, 150 * MS, PERIOD_U, 1, 20);
	add(s, 1, 8, 350 * MS, PERIOD_U, 1, 300);
	synth_watermark(s, SYNTH_EPOCH + 440 * MS);
	synth_watermark(s, SYNTH_EPOCH + 441 * MS);
	synth_context(s, 0, SYNTH_EPOCH + 150 * MS, tid, tid, "", 1);
	synth_row(s, 0, &lost, COUNTS(0, 0, 4000));
	add(s, 0, 7, 550 * MS, PERIOD_U, 1, 50000);
	return s;
}

TEST(test_every_bin_that_a_lost_row_spans_is_flagged)
{
	const char *fields = "flags,instructions_u";
	OWNED(synth) *s = with_a_loss(7);

	assert_rows(",1\nlost,20\nlost,\nlost,300\nlost,4000\n,50000\n", s, .fields = fields,
		    .bin.size = 100 * MS);
	assert_rows("lost,20\n,1\nlost,\n,300\nlost,54000\n,0\n", s, .fields = fields,
		    .bin = { 200 * MS, .by = KEY_BIT(KEY_CPU) });
	assert_rows("lost,20\n,1\nlost,\n,300\nlost,54000\n,0\n", s, .fields = fields,
		    .bin = { 200 * MS, .by = KEY_BIT(KEY_TID) });
	assert_rows(",1\nlost,20\nlost,\n", s, .fields = fields, .bin.size = 100 * MS,
		    .filter.to = { 300 * MS, .set = true });
	assert_rows(",21\nlost,300\nlost,4000\n,50000\n", s, .fields = fields,
		    .bin = { 100, "instructions:u" });
}

TEST(test_a_loss_of_no_one_thread_flags_all_threads)
{
	OWNED(synth) *s = with_a_loss(PMUSAMP_NO_ID);

	assert_rows("7,lost,20\n8,lost,1\n7,lost,\n8,lost,300\n7,lost,50000\n8,lost,\n,lost,4000\n", s,
		    .fields = "tid,flags,instructions_u", .bin = { 200 * MS, .by = KEY_BIT(KEY_TID) });
}

TEST(test_an_endless_gap_is_refused)
{
	OWNED(synth) *s = synth_new();
	g_autoptr(GError) error = NULL;

	add(s, 0, 7, 101 * NSEC_PER_SEC, PERIOD_U, 1, 1);
	assert_null(exported(synth_feed(s), (struct export_spec){ .bin.size = 1000 }, &error));
	assert_error(&error, ERROR_FAILED, "empty bins");
}

TEST(test_sizes)
{
	static const char *const wrong[] = { "", "0", "5ns", "=5", "cycles=", "cycles=0", "soon" };
	struct bin_spec spec = {};

	assert_true(bin_parse_size(&spec, " cpu/event=0xd4/ = 2k", NULL));
	assert_string_equal(spec.event, "cpu/event=0xd4/");
	assert_int_equal(spec.size, 2000);
	assert_true(bin_parse_size(&spec, "1.5 MS", NULL));
	assert_string_equal(spec.event, "");
	assert_int_equal(spec.size, 1500000);
	for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++)
		assert_false(bin_parse_size(&spec, wrong[i], NULL));
}

/* Checks that the times never fall, and sums the second column. With more rows, event bins may pass each other. */
static u64 sum_in_order(u32 seed, struct bin_spec bin)
{
	OWNED(synth) *s = synth_busy(16000, 3, seed);
	g_autofree char *text = exported(synth_feed(s),
					 (struct export_spec){ .fields = "time_ns,cycles_k", .bin = bin }, NULL);
	u64 sum = 0, last = 0;

	for (char *p = strchr(text, '\n'); p[1];) {
		u64 ns = g_ascii_strtoull(p + 1, &p, 10);

		assert_true(ns >= last);
		last = ns;
		sum += g_ascii_strtoull(p + 1, &p, 10);
	}
	return sum;
}

TEST(test_property_bins_keep_the_sum)
{
	static const unsigned int sets[] = {
		0, KEY_BIT(KEY_TID), KEY_BIT(KEY_CPU), KEY_BIT(KEY_COMM) | KEY_BIT(KEY_CPU),
	};

	for (u32 seed = 1; seed <= 6; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		u64 sum = sum_in_order(seed, (struct bin_spec){});

		assert_true(sum > 0);
		for (unsigned int i = 0; i < G_N_ELEMENTS(sets); i++) {
			unsigned int by = sets[i];
			u64 size = g_rand_int_range(random, 1000, 1000 << 2 * seed);

			assert_int_equal(sum_in_order(seed, (struct bin_spec){ size, "", by }), sum);
			assert_int_equal(sum_in_order(seed, (struct bin_spec){ size, "cycles", by }), sum);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_time_bins_include_their_end_and_may_be_empty),
		cmocka_unit_test(test_groups_last_from_their_first_row_to_their_exit),
		cmocka_unit_test(test_other_keys_have_only_the_bins_with_rows),
		cmocka_unit_test(test_a_time_filter_bounds_the_empty_bins),
		cmocka_unit_test(test_a_bin_that_a_time_filter_cuts_has_its_true_length),
		cmocka_unit_test(test_timer_rows_end_at_their_grid_point),
		cmocka_unit_test(test_event_bins),
		cmocka_unit_test(test_a_bin_shows_loss),
		cmocka_unit_test(test_every_bin_that_a_lost_row_spans_is_flagged),
		cmocka_unit_test(test_a_loss_of_no_one_thread_flags_all_threads),
		cmocka_unit_test(test_an_endless_gap_is_refused),
		cmocka_unit_test(test_sizes),
		cmocka_unit_test(test_property_bins_keep_the_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
