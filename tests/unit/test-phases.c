// SPDX-License-Identifier: GPL-2.0
#include "analysis/phases.h"
#include "expect.h"
#include "synth.h"

#define PERIOD	10000
#define PID	100
#define CODE	0x400000
#define SEEDS	5

/* Rows of one behaviour. The code has no names, so only its addresses tell it apart. */
struct stage {
	unsigned int rows;
	unsigned int ipc;	/* in percent; each row's is up to 60% more or less */
	u64 offset;		/* of the code */
	unsigned int size;	/* likewise */
	unsigned int kernel;	/* the percentage of rows that are the kernel's */
	u64 sleep_ns;		/* after it */
};

struct played {
	struct synth *synth;
	struct rows *rows;
	struct symbols *symbols;
	struct phases *phases;
	u64 ends[128];		/* of the stages */
	u64 instructions;
};

static void add_row(struct played *p, const struct stage *stage, GRand *rand)
{
	bool kernel = g_rand_int_range(rand, 0, 100) < (int)stage->kernel;
	u64 instructions = PERIOD / 100.0 * stage->ipc * g_rand_double_range(rand, 0.4, 1.6);
	u64 ip = CODE + stage->offset + (u64)(g_rand_double(rand) * g_rand_double(rand) * stage->size);

	synth_sample(p->synth, 0, kernel ? 0 : PMUSAMP_INFO_USER, PERIOD, kernel ? -ip : ip,
		     COUNTS(PERIOD, kernel ? 0 : PERIOD, kernel ? 0 : instructions, kernel ? instructions : 0));
	p->instructions += kernel ? 0 : instructions;
}

/* @stages ends with one of no rows. */
static struct played *play(const struct stage *stages, unsigned int detail, u32 seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	struct played *p = g_new0(struct played, 1);
	u64 ns = SYNTH_EPOCH;

	p->synth = synth_new();
	synth_map(p->synth, PID, CODE, 16 << 20, "/nonexistent/program");
	for (const struct stage *stage = stages; stage->rows; stage++) {
		synth_context(p->synth, 0, ns, PID, PID, "main", 1);
		for (unsigned int i = 0; i < stage->rows; i++)
			add_row(p, stage, rand);
		p->ends[stage - stages] = ns + (u64)stage->rows * PERIOD;
		ns = p->ends[stage - stages] + stage->sleep_ns;
	}
	p->rows = rows_new(synth_feed(p->synth), false);
	p->symbols = symbols_new(p->rows);
	p->phases = phases_new(p->synth->info, p->symbols, detail);
	assert_true(filter_rows(p->rows, &(struct filter){}, NULL, phases_sink(p->phases, NULL), NULL, NULL));
	return p;
}

static void played_free(struct played *p)
{
	phases_free(p->phases);
	symbols_free(p->symbols);
	rows_free(p->rows);
	synth_free(p->synth);
	g_free(p);
}

DEFINE_OWNED(played)

/* The phases have these @kinds, follow each other, and hold every count. */
static void assert_kinds(const struct played *p, const char *kinds)
{
	g_autoptr(GString) found = g_string_new(NULL);
	u64 ns = SYNTH_EPOCH, instructions = 0;

	for_each_phase(phase, p->phases) {
		g_string_append(found, kind_name(phase->kind).text);
		assert_int_equal(phase->start_ns, ns);
		ns = phase->end_ns;
		instructions += phase->sum.values[2];
	}
	assert_string_equal(found->str, kinds);
	assert_int_equal(instructions, p->instructions);
}

/* A phase for each stage, which ends within 2% of the shorter of the stages on its two sides. */
static void assert_found(const struct stage *stages, const char *kinds)
{
	for (u32 seed = 1; seed <= SEEDS; seed++) {
		OWNED(played) *p = play(stages, 0, seed);

		assert_kinds(p, kinds);
		for_each_phase(phase, p->phases) {
			unsigned int i = phase->number - 1;
			u64 error = (u64)MIN(stages[i].rows, stages[i + 1].rows) * PERIOD / 50;

			assert_in_range(phase->end_ns, p->ends[i] - error, p->ends[i] + error);
		}
	}
}

TEST(test_a_steady_run_with_noisy_counts_is_one_phase)
{
	static const unsigned int lengths[] = { 1, 7, 60, 300, 2000, 20000 };

	for (unsigned int i = 0; i < G_N_ELEMENTS(lengths); i++) {
		assert_found((struct stage[]){ { lengths[i], 100, 0, 32 }, {} }, "A");
		assert_found((struct stage[]){ { lengths[i], 100, 0, 1 << 20, 20 }, {} }, "A");
	}
}

TEST(test_one_loop_at_two_speeds_is_two_phases)
{
	assert_found((struct stage[]){ { 6000, 100, 0, 32 }, { 3000, 150, 0, 32 }, { 5000, 100, 0, 32 }, {} }, "ABA");
}

TEST(test_two_loops_at_one_speed_are_two_phases)
{
	assert_found((struct stage[]){ { 9000, 100, 0, 32 }, { 500, 100, 64, 32 }, { 7001, 100, 0, 32 },
				       { 4000, 100, 64, 32 }, {} }, "ABAB");
	assert_found((struct stage[]){ { 70, 100, 0, 32 }, { 51, 100, 64, 32 }, { 90, 100, 0, 32 }, {} }, "ABA");
}

TEST(test_two_parts_of_a_large_program_are_two_phases)
{
	assert_found((struct stage[]){ { 5000, 100, 0, 300000, 5 }, { 4000, 100, 500000, 300000, 5 },
				       { 3000, 100, 0, 300000, 5 }, {} }, "ABA");
}

TEST(test_the_kernels_share_makes_a_phase)
{
	assert_found((struct stage[]){ { 5000, 100, 0, 32 }, { 5000, 100, 0, 32, 40 }, {} }, "AB");
}

TEST(test_many_phases_that_take_turns)
{
	g_autoptr(GString) kinds = g_string_new(NULL);
	struct stage stages[31] = {};

	for (unsigned int i = 0; i < 30; i++) {
		stages[i] = (struct stage){ 400 + i * 37 % 300, 100, (u64)i % 3 * 4096, 100 };
		g_string_append_c(kinds, 'A' + i % 3);
	}
	assert_found(stages, kinds->str);
}

TEST(test_the_detail_sets_the_shortest_phase)
{
	static const struct stage stages[] = {
		{ 5000, 100, 0, 32 }, { 60, 100, 64, 32 }, { 5000, 100, 0, 32 }, { 600, 100, 128, 32 },
		{ 9000, 100, 0, 32 }, {}
	};
	OWNED(played) *coarse = play(stages, 1, 1);
	OWNED(played) *usual = play(stages, 0, 1);
	OWNED(played) *fine = play(stages, 8, 1);

	assert_kinds(coarse, "A");
	assert_kinds(usual, "ABA");
	assert_kinds(fine, "ABACA");
}

TEST(test_a_long_sleep_is_a_phase_and_a_short_one_is_not)
{
	OWNED(played) *p = play((struct stage[]){ { 9000, 100, 0, 32, .sleep_ns = 100 * NSEC_PER_SEC },
						  { 3000, 100, 0, 32, .sleep_ns = NSEC_PER_SEC },
						  { 3000, 100, 0, 32 }, { 3000, 100, 64, 32 }, {} }, 0, 1);

	assert_kinds(p, "ABAC");
	for_each_phase(phase, p->phases) {
		assert_int_equal(phase->idle, phase->number == 2);
		if (!phase->idle)
			continue;
		assert_string_equal(phase_name(phase), "[idle]");
		assert_int_equal(phase->start_ns, p->ends[0]);
		assert_int_equal(phase->end_ns, p->ends[0] + 100 * NSEC_PER_SEC);
	}
}

TEST(test_kinds_go_on_after_z)
{
	assert_string_equal(kind_name(25).text, "Z");
	assert_string_equal(kind_name(26).text, "AA");
	assert_string_equal(kind_name(27 * 26).text, "AAA");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_steady_run_with_noisy_counts_is_one_phase),
		cmocka_unit_test(test_one_loop_at_two_speeds_is_two_phases),
		cmocka_unit_test(test_two_loops_at_one_speed_are_two_phases),
		cmocka_unit_test(test_two_parts_of_a_large_program_are_two_phases),
		cmocka_unit_test(test_the_kernels_share_makes_a_phase),
		cmocka_unit_test(test_many_phases_that_take_turns),
		cmocka_unit_test(test_the_detail_sets_the_shortest_phase),
		cmocka_unit_test(test_a_long_sleep_is_a_phase_and_a_short_one_is_not),
		cmocka_unit_test(test_kinds_go_on_after_z),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
