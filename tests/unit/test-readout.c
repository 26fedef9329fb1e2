// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "views/stat/layout.h"

static void add(struct sheet *sheet, const char *base, const char *suffix, u64 value)
{
	g_autofree char *event = g_strconcat(base, suffix, NULL);
	struct figure figure = figure_of(base, strstr(base, "clock") ? UNIT_NS : UNIT_COUNT, value);

	figure.event = g_intern_string(event);
	if (*suffix)
		figure.modes = suffix[1] == 'u' ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;
	figure.running_ns = 2000000;
	g_array_append_val(sheet->figures, figure);
}

static struct readout *make_run(u64 user_cycles)
{
	struct readout *readout = readout_new(STAT_BY_ALL, "module");
	struct sheet *sheet = readout_add_sheet(readout, PMUSAMP_NO_ID, "");

	readout->elapsed = figure_of("time", UNIT_NS, 4000000);
	add(sheet, "task-clock", "", 2000000);
	add(sheet, "cycles", ":u", user_cycles);
	add(sheet, "cycles", ":k", 1000000);
	add(sheet, "instructions", ":u", 6000000);
	sheet_complete(sheet, true);
	return readout;
}

TEST(fields_are_in_the_order_of_perf_stat)
{
	OWNED(readout) *readout = make_run(3000000);
	g_autoptr(GString) text = g_string_new(NULL);

	layout_separated(text, readout, ";");
	assert_string_equal("2.00;msec;task-clock;2000000;100.00;0.500;CPUs utilized\n"
			    "3000000;;cycles:u;2000000;100.00;1.500;G/sec\n"
			    "1000000;;cycles:k;2000000;100.00;500.000;M/sec\n"
			    "4000000;;cycles;2000000;100.00;2.000;GHz\n"
			    "6000000;;instructions:u;2000000;100.00;2.000;insn per cycle\n", text->str);
}

TEST(a_ratio_comes_from_the_mean_counts)
{
	OWNED(readout) *mean = make_run(1000000);
	OWNED(readout) *second = make_run(3000000);
	g_autoptr(GString) text = g_string_new(NULL);

	readout_add_run(mean, second);
	layout_separated(text, mean, ",");
	assert_non_null(strstr(text->str, "\n2000000,,cycles:u,50.00%,"));
	/* The mean of the two ratios would be 4. */
	assert_non_null(strstr(text->str, ",3.000,insn per cycle"));
}

TEST(a_kernel_side_follows_only_from_unscaled_counts)
{
	OWNED(readout) *readout = readout_new(STAT_BY_ALL, "perf");
	struct sheet *sheet = readout_add_sheet(readout, PMUSAMP_NO_ID, "");

	add(sheet, "r1", "", 10);
	add(sheet, "r1", ":u", 7);
	add(sheet, "r2", "", 10);
	add(sheet, "r2", ":u", 7);
	sheet_find(sheet, "r2", PMUSAMP_RING_USER)->share = 0.5;
	sheet_complete(sheet, false);
	assert_int_equal(3, sheet_find(sheet, "r1", PMUSAMP_RING_KERNEL)->value);
	assert_false(sheet_find(sheet, "r2", PMUSAMP_RING_KERNEL)->counted);
}

TEST(a_threads_name_stays_text)
{
	OWNED(readout) *readout = readout_new(STAT_BY_THREAD, "module");
	g_autoptr(GString) text = g_string_new(NULL);

	add(readout_add_sheet(readout, 7, "a;\033[2J\xff"), "cpu/event=1,edge/", "", 5);
	layout_separated(text, readout, ";");
	assert_true(g_str_has_prefix(text->str, "\"a;"));
	layout_table(text, readout, "\033");
	layout_json(text, readout, "\033");
	assert_null(strchr(text->str, '\033'));
	assert_true(g_utf8_validate(text->str, -1, NULL));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_in_the_order_of_perf_stat),
		cmocka_unit_test(a_ratio_comes_from_the_mean_counts),
		cmocka_unit_test(a_kernel_side_follows_only_from_unscaled_counts),
		cmocka_unit_test(a_threads_name_stays_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
