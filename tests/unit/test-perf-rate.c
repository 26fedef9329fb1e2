// SPDX-License-Identifier: GPL-2.0
#include "expect.h"

#include "capture/perf/rate.h"

#define GHZ NSEC_PER_SEC

TEST(the_limit_is_shared_among_ticks)
{
	struct rate_limit limit = rate_limit_from(100000, 4 * GHZ, 4 * NSEC_PER_MSEC);

	/* A tick has 16 million cycles, and its 400th sample throttles. */
	assert_int_equal(limit.min_period_cycles, 40101);
	assert_int_equal(limit.min_interval_ns, 10026);
	assert_int_equal(rate_limit_from(2000, 4 * GHZ, NSEC_PER_MSEC).min_period_cycles, 4000000);
}

TEST(a_limit_below_the_ticks_rate_still_gives_a_period)
{
	assert_int_equal(rate_limit_from(1, 3 * GHZ, 10 * NSEC_PER_MSEC).min_period_cycles, 30000000);
}

TEST(a_safe_period_is_kept_and_any_other_rounded_up)
{
	assert_int_equal(rate_safe_period(160404, 40101), 160404);
	assert_int_equal(rate_safe_period(160403, 40101), 200000);
	assert_int_equal(rate_safe_period(10000, 50000), 200000);
	assert_int_equal(rate_safe_period(10000, 50001), 500000);
	assert_int_equal(rate_safe_period(10000, 250000), 1000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_limit_is_shared_among_ticks),
		cmocka_unit_test(a_limit_below_the_ticks_rate_still_gives_a_period),
		cmocka_unit_test(a_safe_period_is_kept_and_any_other_rounded_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
