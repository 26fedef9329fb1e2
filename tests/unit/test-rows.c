// SPDX-License-Identifier: GPL-2.0
/* Decoding, clocks and the merge. */
#include "exported.h"

#define WHEN "time_ns,dur_ns,cpu"

TEST(test_samples_follow_their_context)
{
	OWNED(synth) *s = synth_new();

	synth_context(s, 2, 1000, 7, 8, "sixteen-bytes-xx", 5);
	synth_sample(s, 2, PERIOD_U, 10, 0xabc, COUNTS(9, 6, 3, 1));
	synth_sample(s, 2, PERIOD_K | PMUSAMP_INFO_THROTTLED | PMUSAMP_INFO_GUEST, 20, UINT64_MAX,
		     COUNTS(UINT32_MAX));
	synth_sample(s, 2, PMUSAMP_REASON_SWITCH, 5, 0, COUNTS(0));
	synth_row(s, 2, &(struct pmusamp_row){ { .info = PMUSAMP_REASON_LOST }, .ticks = 2000,
					       .interval = 99, .dropped = 4 }, COUNTS(BIT(40)));
	synth_sample(s, 2, PMUSAMP_INFO_REASON, 1, 0, COUNTS(0));
	synth_context(s, NO_CPU, 3000, PMUSAMP_NO_ID, PMUSAMP_NO_ID, "", 0);
	synth_sample(s, NO_CPU, PMUSAMP_REASON_STOP, 1, 0, COUNTS(0));
	assert_rows("1010,10,2,7,8,sixteen-bytes-xx,5,period,,0xabc,6,3,3,1,0,0,0\n"
		    "1030,20,2,7,8,sixteen-bytes-xx,6,period,throttled+guest,0xffffffffffffffff,0,4294967295,0,0,0,0,0\n"
		    "1035,5,2,7,8,sixteen-bytes-xx,7,switch,,,0,0,0,0,0,0,0\n"
		    "2000,965,2,7,8,sixteen-bytes-xx,99,lost,,,0,1099511627776,0,0,0,0,4\n"
		    "2001,1,2,7,8,sixteen-bytes-xx,7,unknown,,,0,0,0,0,0,0,0\n"
		    "3001,1,,,,,,stop,,,0,0,0,0,0,0,0\n", s, .fields = "+dropped");
}

TEST(test_clocks)
{
	OWNED(synth) *s = synth_new();

	/* Four ticks a nanosecond, and a row before the clock's own tick. */
	synth_clock(s, 0, 0, 4000, 500, BIT(30));
	synth_context(s, 0, 3600, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 200, 0, COUNTS(0));
	synth_sample(s, 0, PERIOD_U, 600, 0, COUNTS(0));
	/* A new clock that is 80 ns behind. */
	synth_clock(s, 0, 0, 4400, 520, BIT(30));
	synth_context(s, 0, 4400, 2, 2, "b", 1);
	synth_sample(s, 0, PERIOD_U, 40, 0, COUNTS(0));
	synth_sample(s, 0, PERIOD_U, 400, 0, COUNTS(0));
	/* A gap in which nothing that is followed ran. */
	synth_context(s, 0, 8400, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 40, 0, COUNTS(0));
	assert_rows("450,50,0\n600,150,0\n600,0,0\n630,30,0\n1530,10,0\n", s, .fields = WHEN);
}

TEST(test_rows_wait_for_the_watermark)
{
	OWNED(synth) *s = synth_new();

	synth_context(s, 3, 0, 1, 1, "a", 1);
	synth_sample(s, 3, PERIOD_U, 90, 0, COUNTS(0));
	synth_sample(s, 3, PERIOD_U, 10, 0, COUNTS(0));
	synth_sample(s, 3, PERIOD_U, 20, 0, COUNTS(0));
	synth_watermark(s, 100);
	/* By its own clock, this CPU's first row is earlier than was promised. */
	synth_context(s, 1, 0, 2, 2, "b", 1);
	synth_sample(s, 1, PERIOD_U, 80, 0, COUNTS(0));
	synth_sample(s, 1, PERIOD_U, 30, 0, COUNTS(0));
	assert_rows("90,90,3\n100,100,1\n100,10,3\n110,10,1\n120,20,3\n", s, .fields = WHEN);
}

TEST(test_callers_belong_to_one_row)
{
	OWNED(synth) *s = synth_new();
	OWNED(rows) *rows = NULL;
	const struct row *row;

	synth_context(s, 0, 10, 1, 1, "a", 1);
	synth_callers(s, 0, (u64[]){ 11, 22 }, 2);
	synth_watermark(s, 5);
	synth_sample(s, 0, PERIOD_U, 1, 1, COUNTS(0));
	synth_sample(s, 0, PERIOD_U, 1, 1, COUNTS(0));
	rows = rows_new(synth_feed(s), false);
	assert_int_equal(rows_next(rows, &row, NULL), ROWS_PAUSE);
	assert_int_equal(rows_watermark(rows), 5);
	assert_int_equal(rows_next(rows, &row, NULL), ROWS_ROW);
	assert_int_equal(row->nr_callers, 2);
	assert_int_equal(row->callers[1], 22);
	assert_int_equal(rows_next(rows, &row, NULL), ROWS_ROW);
	assert_int_equal(row->nr_callers, 0);
	assert_int_equal(rows_next(rows, &row, NULL), ROWS_END);
}

TEST(test_unknown_and_grown_records_are_read)
{
	struct { struct pmusamp_header header; u32 ticks; u64 ip; u32 counts[8]; } grown = {
		{ PMUSAMP_RECORD_SAMPLE, PERIOD_U, sizeof(grown) }, 7, 0, { 5, 5, 5, 5, 9, 9, 9, 9 },
	};
	struct pmusamp_process unknown = { { 200, 0, sizeof(unknown) } };
	OWNED(synth) *s = synth_new();

	synth_context(s, 0, 0, 1, 1, "a", 1);
	synth_record(s, 0, &unknown);
	synth_sideband(s, &unknown);
	synth_record(s, 0, &grown);
	memcpy(s->outcome.totals[0].counts, COUNTS(5, 5, 5, 5), sizeof(s->outcome.totals[0].counts));
	assert_rows("7,5\n", s, .fields = "time_ns,instructions_k");
}

static void assert_damaged(struct synth *s, unsigned int rows_before, const char *how)
{
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) rows = all_rows(synth_feed(s), false, &error);

	assert_error(&error, ERROR_FAILED, how);
	assert_int_equal(rows->len, rows_before);
	synth_free(s);
}

static struct synth *one_row(void)
{
	struct synth *s = synth_new();

	synth_context(s, 0, 0, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(0));
	return s;
}

TEST(test_damage_is_named_after_the_rows_before_it)
{
	g_autofree struct pmusamp_map *endless = g_malloc0(sizeof(*endless) + 8);
	struct synth *s;

	endless->header = (struct pmusamp_header){ PMUSAMP_RECORD_MAP, 0, sizeof(*endless) + 8 };
	memset(endless->path, 'x', 8);
	synth_sample(s = one_row(), 1, PERIOD_U, 1, 0, COUNTS(0));
	assert_damaged(s, 1, "no thread");
	synth_clock(s = one_row(), 0, 1, 0, 0, 1);
	assert_damaged(s, 1, "core type");
	synth_context(s = one_row(), MAX_CPUS, 0, 1, 1, "a", 1);
	assert_damaged(s, 1, "out of range");
	synth_record(s = one_row(), 0, &(struct pmusamp_sample){ { PMUSAMP_RECORD_SAMPLE, 0, 16 } });
	assert_damaged(s, 1, "size");
	synth_record(s = one_row(), 0, &(struct pmusamp_sample){ { PMUSAMP_RECORD_PAD, 0, 12 } });
	assert_damaged(s, 1, "size");
	synth_sideband(s = one_row(), endless);
	assert_damaged(s, 1, "mapping");
	(s = one_row())->outcome.totals[0].counts[SYNTH_INSTRUCTIONS_U] = 1024;
	assert_damaged(s, 1, "add up to 0 instructions:u, but the capture counted 1,024");
	(s = one_row())->outcome.dropped = 1;
	assert_damaged(s, 1, "0 lost rows");
}

/* Each row's ip is its place in its CPU's stream, and its count of instructions is its own time. */
static unsigned int plant_streams(struct synth *s, GRand *random, unsigned int nr_cpus)
{
	g_autofree u64 *now = g_new0(u64, nr_cpus), *places = g_new0(u64, nr_cpus);
	unsigned int count = 0;

	for (u32 cpu = 0; cpu < nr_cpus; cpu++)
		synth_context(s, cpu, 0, 1, cpu + 1, "a", 1);
	for (int round = 0; round < 200; round++) {
		u32 cpu = g_rand_int_range(random, 0, nr_cpus);
		u64 least = UINT64_MAX;

		for (int i = g_rand_int_range(random, 0, 20); i; i--, count++) {
			u32 length = g_rand_int_range(random, 0, 4);

			now[cpu] += length;
			synth_sample(s, cpu, PERIOD_U, length, ++places[cpu], COUNTS(0, 0, now[cpu]));
		}
		for (cpu = 0; cpu < nr_cpus; cpu++)
			least = MIN(least, now[cpu]);
		if (g_rand_boolean(random))
			synth_watermark(s, least);
	}
	return count;
}

TEST(test_property_merge_gives_every_row_once_and_in_order)
{
	for (u32 seed = 1; seed <= 100; seed++) {
		g_autoptr(GRand) random = g_rand_new_with_seed(seed);
		unsigned int nr_cpus = g_rand_int_range(random, 1, 20);
		g_autofree u64 *places = g_new0(u64, nr_cpus);
		OWNED(synth) *s = synth_new();
		unsigned int count = plant_streams(s, random, nr_cpus);
		g_autoptr(GArray) rows = all_rows(synth_feed(s), false, NULL);

		assert_int_equal(rows->len, count);
		for (unsigned int i = 0; i < count; i++) {
			const struct row *row = &g_array_index(rows, struct row, i);

			assert_int_equal(row->ip, ++places[row->cpu]);
			assert_int_equal(row->time_ns, row->values[2]);
			assert_true(!i || row[-1].time_ns < row->time_ns ||
				    (row[-1].time_ns == row->time_ns && row[-1].cpu <= row->cpu));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_samples_follow_their_context),
		cmocka_unit_test(test_clocks),
		cmocka_unit_test(test_rows_wait_for_the_watermark),
		cmocka_unit_test(test_callers_belong_to_one_row),
		cmocka_unit_test(test_unknown_and_grown_records_are_read),
		cmocka_unit_test(test_damage_is_named_after_the_rows_before_it),
		cmocka_unit_test(test_property_merge_gives_every_row_once_and_in_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
