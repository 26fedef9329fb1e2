// SPDX-License-Identifier: GPL-2.0
#include "analysis/alignment.h"
#include "expect.h"
#include "planted.h"

#define MILLION 1000000

struct phase {
	u64 end;		/* in millions of instructions */
	double cpi;
	const char *symbol;	/* NULL for 200 functions in turn */
};

static struct capture_info *info;

/* Each row's speed is up to a fifth off its phase's. */
static struct run *run_of(const struct phase *phases, u32 seed)
{
	struct run *run = run_new(info, "run", PMUSAMP_RING_BOTH, NULL);
	g_autoptr(GRand) noise = g_rand_new_with_seed(seed);
	struct row row = {};
	char other[16];

	for (const struct phase *p = phases; p->end; p++) {
		while (run->total_instructions < p->end * MILLION) {
			u64 count = PLANTED_PERIOD / p->cpi * g_rand_double_range(noise, 0.8, 1.2);

			g_snprintf(other, sizeof(other), "f%d", g_rand_int_range(noise, 0, 200));
			run_add(run, planted_next(&row, PLANTED_PERIOD, count));
			run_charge(run, p->symbol ?: other, PLANTED_PERIOD);
		}
	}
	return run;
}

#define RUN(seed, ...) run_of((struct phase[]){ __VA_ARGS__, {} }, seed)

static void assert_stretch(const struct alignment *alignment, unsigned int rank, u64 from, u64 to,
			   s64 change, const char *symbol)
{
	const struct stretch *stretch = &g_array_index(alignment->stretches, struct stretch, rank);

	assert_true(rank < alignment->stretches->len);
	assert_in_range(stretch->from + MILLION, from * MILLION, (from + 2) * MILLION);
	assert_in_range(stretch->to + MILLION, to * MILLION, (to + 2) * MILLION);
	assert_in_range(100 * stretch->change / (change * MILLION), 96, 103);
	assert_string_equal(stretch->symbols[0] ?: "", symbol);
	assert_null(stretch->symbols[1]);
}

static void test_a_slower_and_a_faster_stretch_are_found(void **state G_GNUC_UNUSED)
{
	OWNED(run) *a = RUN(1, { 100, 1, "read" }, { 200, 2, "parse" }, { 600, 1 },
			    { 650, 1, "solve" }, { 1000, 1 });
	OWNED(run) *b = RUN(2, { 100, 1, "read" }, { 200, 1.5, "parse" }, { 600, 1 },
			    { 650, 4, "solve" }, { 1000, 1 });
	OWNED(alignment) *alignment = alignment_new(a, b, 10);
	u64 sums[2] = {};

	assert_false(runs_differ(a, b));
	assert_int_equal(alignment->stretches->len, 2);
	assert_stretch(alignment, 0, 600, 650, 150, "solve");
	assert_stretch(alignment, 1, 100, 200, -50, "parse");
	for (unsigned int i = 0; i < alignment->nr_steps; i++) {
		sums[0] += alignment->steps[i].cycles[0];
		sums[1] += alignment->steps[i].cycles[1];
		assert_int_equal(alignment->steps[i].behind, sums[1] - sums[0]);
	}
	assert_int_equal(sums[0], a->total_cycles);
	assert_int_equal(sums[1], b->total_cycles);
}

static void test_noise_is_no_stretch(void **state G_GNUC_UNUSED)
{
	OWNED(run) *a = RUN(1, { 500, 1 }, { 1000, 2 });
	OWNED(run) *b = RUN(2, { 500, 1 }, { 1000, 2 });
	OWNED(alignment) *alignment = alignment_new(a, b, 10);

	assert_int_equal(alignment->stretches->len, 0);
}

static void test_a_stretch_stands_out_from_a_slower_run(void **state G_GNUC_UNUSED)
{
	OWNED(run) *a = RUN(1, { 400, 1 }, { 450, 1, "solve" }, { 1000, 1 });
	OWNED(run) *b = RUN(2, { 400, 1.1 }, { 450, 3, "solve" }, { 1000, 1.1 });
	OWNED(alignment) *alignment = alignment_new(a, b, 2);

	assert_int_equal(alignment->stretches->len, 2);
	assert_stretch(alignment, 0, 400, 450, 100, "solve");
	assert_stretch(alignment, 1, 450, 1000, 55, "");
}

/* The longer run has wider buckets until they are aligned. */
static void test_extra_work_is_noticed(void **state G_GNUC_UNUSED)
{
	OWNED(run) *a = RUN(1, { 100, 1 }, { 700, 1, "extra" });
	OWNED(run) *b = RUN(2, { 100, 1 });
	OWNED(alignment) *alignment = alignment_new(a, b, 10);

	assert_true(runs_differ(a, b));
	assert_int_equal(alignment->stretches->len, 0);
	assert_true(alignment->steps[0].unaligned);
	assert_int_equal(alignment->steps[alignment->nr_steps - 1].reached[1], 0);
}

/* B has 0.9% more instructions at its start, which moves all that follows. */
static void test_code_that_has_only_moved_is_no_stretch(void **state G_GNUC_UNUSED)
{
	OWNED(run) *a = RUN(1, { 300, 1 }, { 302, 40, "call" }, { 600, 1 }, { 700, 1, "solve" },
			    { 999, 1 }, { 1000, 40, "exit" });
	OWNED(run) *b = RUN(2, { 309, 1 }, { 311, 40, "call" }, { 609, 1 }, { 709, 3, "solve" },
			    { 1008, 1 }, { 1009, 40, "exit" });
	OWNED(alignment) *alignment = alignment_new(a, b, 10);

	assert_true(alignment->steps[alignment->nr_steps - 1].unaligned);
	assert_int_equal(alignment->stretches->len, 1);
	assert_stretch(alignment, 0, 609, 709, 200, "solve");
}

static void test_missing_columns_are_named(void **state G_GNUC_UNUSED)
{
	OWNED(capture_info) *whole = planted_info("cycles,instructions");
	OWNED(capture_info) *user = planted_info(PLANTED_USER);
	g_autoptr(GError) error = NULL;

	assert_int_equal(run_modes(info, whole), PMUSAMP_RING_BOTH);
	assert_int_equal(run_modes(info, user), PMUSAMP_RING_USER);
	assert_null(run_new(whole, "x.data", PMUSAMP_RING_BOTH, &error));
	assert_non_null(strstr(error->message,
			       "x.data has no instructions:u to align by, only cycles, instructions;"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_slower_and_a_faster_stretch_are_found),
		cmocka_unit_test(test_noise_is_no_stretch),
		cmocka_unit_test(test_a_stretch_stands_out_from_a_slower_run),
		cmocka_unit_test(test_extra_work_is_noticed),
		cmocka_unit_test(test_code_that_has_only_moved_is_no_stretch),
		cmocka_unit_test(test_missing_columns_are_named),
	};

	info = planted_info(PLANTED_USUAL);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
