// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "expect.h"
#include "planted.h"
#include "rows/ratio.h"

/* The labels of a list's ratios, or the error. */
static void assert_parses(const char *events, const char *list, const char *expected)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	OWNED(capture_info) *info = planted_info(events);
	g_autoptr(GString) labels = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!ratios_parse(info, list, ratios, &error))
		g_string_assign(labels, error->message);
	for (unsigned int i = 0; !error && i < ratios->len; i++)
		g_string_append_printf(labels, "[%s]", g_array_index(ratios, struct ratio, i).label);
	if (!g_pattern_match_simple(expected, labels->str))
		assert_string_equal(expected, labels->str);
}

static void test_ratios_are_found_however_they_are_typed(void **state G_GNUC_UNUSED)
{
	assert_parses(PLANTED_USUAL, NULL, "[IPC][Kernel's share of cycles (%)]");
	assert_parses(PLANTED_USUAL, " IPC:K , cpi_u", "[Kernel IPC][User CPI]");
	assert_parses(PLANTED_USUAL, "+Cycles_K", "[IPC][Kernel's*][cycles:k per CPU second]");
	assert_parses(PLANTED_USUAL, "INSTRUCTIONS:k / Cycles", "[instructions:k per cycles]");
	assert_parses("cycles,cycles:u", "cycles:k/time", "[cycles:k per CPU second]");
	assert_parses(PLANTED_USER, NULL, "[User IPC]");
	assert_parses("cycles,branches", NULL, "[cycles per CPU second][branches per CPU second]");
	assert_parses("task-clock,cycles", "task-clock,ghz", "[ns of task-clock per CPU second][GHz]");
	assert_parses("cycles,r3c/name=mine/", "MINE/cycles", "[r3c* per cycles]");
}

static void test_slashes_and_commas_may_be_an_events_own(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	OWNED(capture_info) *info = planted_info("cycles,branches");

	g_free(info->columns[1].event);
	info->columns[1].event = g_strdup("cpu/event=0xc4,umask=1/");
	assert_true(ratios_parse(info, "cpu/event=0xC4,umask=1//cycles,cycles", ratios, NULL));
	assert_int_equal(ratios->len, 2);
	assert_int_equal(g_array_index(ratios, struct ratio, 0).terms[0].a, 1);
	assert_int_equal(g_array_index(ratios, struct ratio, 0).terms[1].a, 0);
}

static void test_a_missing_column_gets_the_list(void **state G_GNUC_UNUSED)
{
	assert_parses(PLANTED_USUAL, "ipc,branches/cycles",
		      "'branches' was not counted*has cycles:u, cycles:k, instructions:u, instructions:k;*");
	assert_parses(PLANTED_USER, "cycles", "'cycles' was not counted*has cycles:u,*");
	assert_parses(PLANTED_USER, "kernel", "'kernel' needs counts of cycles:k and cycles, but*");
	assert_parses(PLANTED_USUAL, "kernel:u", "'kernel' is of both modes together;*");
	assert_parses("cycles,branches", "ipc", "'ipc' needs counts of instructions and cycles, but*");
}

/* With no PMU, a trace has the usual columns, and they are empty. */
TEST(test_empty_columns_are_not_offered)
{
	g_autoptr(GArray) ratios = g_array_new(false, false, sizeof(struct ratio));
	OWNED(capture_info) *info = planted_info("cycles:u,cycles:k,branches");
	GError *error = NULL;

	info->columns[0].a = -1;
	info->columns[1].a = -1;
	assert_false(ratios_parse(info, "kernel", ratios, &error));
	assert_error(&error, ERROR_USAGE, "cycles:k and cycles, but this trace has branches;");
	assert_false(ratios_parse(info, "cycles_u", ratios, &error));
	assert_error(&error, ERROR_USAGE, "'cycles_u' was not counted in this trace, which has branches;");
}

TEST(test_a_metric_is_a_ratio_of_sums)
{
	OWNED(capture_info) *info = planted_info("branches,branch-misses");
	struct row sum = { .counted = 3 };
	struct ratio ratio;

	assert_false(ratio_find_widest(info, metric_find("ipc"), &ratio));
	assert_true(ratio_find_widest(info, metric_find("branch-miss-rate"), &ratio));
	assert_true(isnan(ratio_value(&ratio, &sum)));
	row_add(&sum, &(struct row){ .counted = 3, .values = { 10, 5 } });
	row_add(&sum, &(struct row){ .counted = 3, .values = { 390, 20 } });
	assert_true(ratio_value(&ratio, &sum) == 6.25);
	sum.counted = 1;
	assert_true(isnan(ratio_value(&ratio, &sum)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ratios_are_found_however_they_are_typed),
		cmocka_unit_test(test_slashes_and_commas_may_be_an_events_own),
		cmocka_unit_test(test_a_missing_column_gets_the_list),
		cmocka_unit_test(test_empty_columns_are_not_offered),
		cmocka_unit_test(test_a_metric_is_a_ratio_of_sums),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
