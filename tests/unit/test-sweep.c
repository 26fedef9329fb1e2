// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "expect.h"

#include "capture/doctor/sweep.h"

#define RUNS 5

/* Runs that lie evenly from @middle - 2 * @step to @middle + 2 * @step. */
static struct run_sums runs_around(double middle, double step)
{
	struct run_sums sums = {};

	for (int i = 0; i < RUNS; i++)
		run_sums_add(&sums, middle + (i - RUNS / 2.0 + 0.5) * step);
	return sums;
}

static struct shift shift_of(double middle, double step)
{
	struct run_sums unsampled = runs_around(1000, step), sampled = runs_around(middle, step);

	return shift_between(&unsampled, &sampled, 1000);
}

TEST(the_margin_is_students)
{
	/* The standard error of the difference is the step, and t for 8 degrees of freedom is 2.306. */
	assert_true(fabs(shift_of(1020, 1).change - 0.02) < 1e-9);
	assert_true(fabs(shift_of(1020, 1).margin - 0.002306) < 0.00002);
	assert_true(!shift_of(1020, 0).margin);
}

TEST(noise_gives_no_verdict)
{
	assert_int_equal(shift_of(1005, 1).verdict, SHIFT_WITHIN);
	assert_int_equal(shift_of(1009, 1).verdict, SHIFT_UNCLEAR);
	assert_int_equal(shift_of(1000, 10).verdict, SHIFT_UNCLEAR);
	assert_int_equal(shift_of(1020, 10).verdict, SHIFT_UNCLEAR);
	assert_int_equal(shift_of(1020, 1).verdict, SHIFT_BEYOND);
	assert_int_equal(shift_of(980, 1).verdict, SHIFT_BEYOND);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_margin_is_students),
		cmocka_unit_test(noise_gives_no_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
