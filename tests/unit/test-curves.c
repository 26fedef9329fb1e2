// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "expect.h"
#include "planted.h"
#include "views/plot/curves.h"

struct fixture {
	struct capture_info *info;
	struct curves *curves;
	struct chart *chart;
	struct row row;
};

static int set_up(void **state)
{
	struct fixture *f = g_new0(struct fixture, 1);

	f->info = planted_info(PLANTED_USUAL);
	*state = f;
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	g_clear_pointer(&f->chart, chart_free);
	g_clear_pointer(&f->curves, curves_free);
	capture_info_free(f->info);
	g_free(f);
	return 0;
}

static struct fixture *start(void **state, const char *list, const char *over)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	struct fixture *f = *state;
	struct term axis;

	assert_true(ratios_parse(f->info, list, ratios, NULL));
	assert_true(term_parse(f->info, over, &axis, NULL));
	f->curves = curves_new(f->info, &axis, ratios, 1024);
	return f;
}

static void add(struct fixture *f, unsigned int rows, u64 cycles, u64 instructions)
{
	while (rows--)
		curves_add(f->curves, planted_next(&f->row, cycles, instructions));
}

static const struct point *finish(struct fixture *f)
{
	f->chart = curves_chart(f->curves, NULL);
	assert_non_null(f->chart);
	assert_in_range(f->chart->nr_steps, 512, 1024);
	return f->chart->panels[0].curves[0];
}

static unsigned int step_at(const struct chart *chart, double x)
{
	unsigned int step = 0;

	while (chart->edges[step + 1] <= x)
		step++;
	return step;
}

static void check_two_phases(struct fixture *f, double change, double end)
{
	const struct point *ipc;

	add(f, 3000, 10000, 20000);
	add(f, 7000, 10000, 5000);
	ipc = finish(f);
	assert_true(f->chart->edges[f->chart->nr_steps] == end);
	for (unsigned int i = 0; i < f->chart->nr_steps; i++) {
		if (i != step_at(f->chart, change))
			assert_true(fabs(ipc[i].value - (f->chart->edges[i] < change ? 2 : 0.5)) < 1e-9);
	}
}

static void test_two_phases_over_time(void **state)
{
	check_two_phases(start(state, "ipc", "time"), 30e6, 100e6);
}

static void test_two_phases_over_instructions(void **state)
{
	check_two_phases(start(state, "ipc", "instructions"), 60e6, 95e6);
}

static void test_the_line_is_a_ratio_of_sums(void **state)
{
	struct fixture *f = start(state, "cpi", "time");

	for (unsigned int i = 0; i < 500000; i++) {
		add(f, 1, 10000, 1000);
		add(f, 1, 10000, 19000);
	}
	/* The mean of the rows' ratios would be over 5. */
	assert_true(fabs(finish(f)[100].value - 1) < 0.01);
}

static void test_one_spike_in_a_million_rows_is_kept(void **state)
{
	struct fixture *f = start(state, "ipc", "time");
	const struct point *ipc;

	add(f, 123456, 10000, 10000);
	add(f, 1, 10000, 39000);
	add(f, 600000, 10000, 10000);
	add(f, 1, 10000, 1000);
	add(f, 276542, 10000, 10000);
	ipc = finish(f);
	for (unsigned int i = 0; i < f->chart->nr_steps; i++) {
		assert_true(ipc[i].high == (i == step_at(f->chart, 1234565000.0) ? 3.9 : 1));
		assert_true(ipc[i].low == (i == step_at(f->chart, 7234575000.0) ? 0.1 : 1));
		assert_true(fabs(ipc[i].value - 1) < 0.01);
	}
}

/* With few rows, a step is so short that a scrap can have one to itself. */
static void test_scraps_of_rows_fake_no_spikes(void **state)
{
	struct fixture *f = start(state, "ipc", "time");
	const struct point *ipc;

	for (unsigned int i = 0; i < 10; i++) {
		add(f, 2, 10000, 10000);
		add(f, 1, 3, 60);
		f->row.time_ns += 5000;
		add(f, 1, 40, 0);
		f->row.time_ns += 5000;
	}
	ipc = finish(f);
	for (unsigned int i = 0; i < f->chart->nr_steps; i++)
		assert_true(isnan(ipc[i].value) || (ipc[i].low > 0.99 && ipc[i].high < 1.01));
	assert_true(fabs(ipc[0].value - 1) < 1e-9);
}

static void test_a_few_kernel_cycles_fake_no_spikes(void **state)
{
	struct fixture *f = start(state, "ipc:k", "time");
	const struct point *ipc;

	f->row.values[3] = 10;
	for (unsigned int i = 0; i < 100000; i++) {
		f->row.values[1] = i % 2 ? 1 : 19;
		add(f, 1, 10000, 10000);
	}
	ipc = finish(f);
	for (unsigned int i = 0; i < f->chart->nr_steps; i++)
		assert_true(ipc[i].low > 0.9 && ipc[i].high < 1.1);
}

static void test_marks_and_gaps_are_where_they_were_planted(void **state)
{
	struct fixture *f = start(state, "ipc", "time");
	const struct point *ipc;

	add(f, 1000, 10000, 10000);
	f->row.reason = PMUSAMP_REASON_LOST;
	add(f, 1, 10000000, 10000000);
	f->row.reason = PMUSAMP_REASON_PERIOD;
	f->row.flags = ROW_THROTTLED;
	add(f, 100, 100000, 100000);
	f->row.flags = 0;
	f->row.time_ns += 10000000;
	add(f, 1000, 10000, 10000);
	ipc = finish(f);
	for (unsigned int i = 0; i < f->chart->nr_steps; i++) {
		double from = f->chart->edges[i], to = f->chart->edges[i + 1];

		assert_int_equal(f->chart->marks[i], (to > 10e6 && from < 20e6) << MARK_LOST |
						     (to > 20e6 && from < 30e6) << MARK_THROTTLED);
		assert_int_equal(!!isnan(ipc[i].value), from >= 30e6 && to <= 40e6);
	}
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FIXTURE(test_two_phases_over_time),
		WITH_FIXTURE(test_two_phases_over_instructions),
		WITH_FIXTURE(test_the_line_is_a_ratio_of_sums),
		WITH_FIXTURE(test_one_spike_in_a_million_rows_is_kept),
		WITH_FIXTURE(test_scraps_of_rows_fake_no_spikes),
		WITH_FIXTURE(test_a_few_kernel_cycles_fake_no_spikes),
		WITH_FIXTURE(test_marks_and_gaps_are_where_they_were_planted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
