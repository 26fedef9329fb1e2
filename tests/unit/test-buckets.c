// SPDX-License-Identifier: GPL-2.0
#include "analysis/buckets.h"
#include "expect.h"

static void merge(void *into, const void *from)
{
	*(double *)into += *(const double *)from;
}

static void spread(struct buckets *buckets, u64 from, u64 to, double amount)
{
	struct span span = buckets_span(buckets, from, to);
	double *bucket;

	while ((bucket = span_next(&span)))
		*bucket += span.share * amount;
}

static void assert_holds(struct buckets *buckets, const double *amounts, unsigned int count)
{
	assert_int_equal(buckets_used(buckets), count);
	for (unsigned int i = 0; i < count; i++)
		assert_float_equal(*(double *)buckets_at(buckets, i), amounts[i], 1e-6);
}

static void test_amounts_are_shared_and_survive_merging(void **state G_GNUC_UNUSED)
{
	struct buckets buckets;

	buckets_init(&buckets, 4, sizeof(double), merge);
	spread(&buckets, 0, 4, 8);
	assert_holds(&buckets, (double[]){ 2, 2, 2, 2 }, 4);
	spread(&buckets, 6, 10, 20);
	assert_holds(&buckets, (double[]){ 8, 10, 10 }, 3);
	assert_int_equal(buckets_edge(&buckets, 2), 8);
	assert_int_equal(buckets_edge(&buckets, 3), 10);
	spread(&buckets, 8, 8, 1);
	spread(&buckets, 0, 0, 3);
	assert_holds(&buckets, (double[]){ 11, 11, 10 }, 3);
	buckets_uninit(&buckets);
}

static void test_the_range_may_fill_64_bits(void **state G_GNUC_UNUSED)
{
	struct buckets buckets;

	buckets_init(&buckets, 2, sizeof(double), merge);
	spread(&buckets, 0, 1, 1);
	spread(&buckets, 0, UINT64_MAX, 8);
	assert_holds(&buckets, (double[]){ 5, 4 }, 2);
	buckets_uninit(&buckets);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_amounts_are_shared_and_survive_merging),
		cmocka_unit_test(test_the_range_may_fill_64_bits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
