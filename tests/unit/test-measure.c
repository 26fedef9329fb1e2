// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "planted.h"
#include "rows/measure.h"

/* The labels of a list's measures, or the error. */
static void assert_parses(const char *events, const char *list, const char *expected)
{
	g_autoptr(GArray) measures = g_array_new(false, false, sizeof(struct measure));
	OWNED(capture_info) *info = planted_info(events);
	g_autoptr(GString) labels = g_string_new(NULL);
	g_autoptr(GError) error = NULL;

	if (!measures_parse(info, list, measures, &error))
		g_string_assign(labels, error->message);
	for (unsigned int i = 0; !error && i < measures->len; i++)
		g_string_append_printf(labels, "[%s]", g_array_index(measures, struct measure, i).label);
	if (!g_pattern_match_simple(expected, labels->str))
		assert_string_equal(expected, labels->str);
}

static void test_measures_are_found_however_they_are_typed(void **state G_GNUC_UNUSED)
{
	assert_parses(PLANTED_USUAL, NULL, "[IPC][Kernel's share of cycles (%)]");
	assert_parses(PLANTED_USUAL, " IPC:K , cpi_u", "[Kernel IPC][User CPI]");
	assert_parses(PLANTED_USUAL, "+Cycles_K", "[IPC][Kernel's*][cycles:k per CPU second]");
	assert_parses(PLANTED_USUAL, "INSTRUCTIONS:k / Cycles", "[instructions:k per cycles]");
	assert_parses("cycles,cycles:u", "cycles:k/time", "[cycles:k per CPU second]");
	assert_parses(PLANTED_USER, NULL, "[User IPC]");
	assert_parses("cycles,branches", NULL, "[cycles per CPU second][branches per CPU second]");
	assert_parses("cycles,r3c/name=mine/", "MINE/cycles", "[r3c* per cycles]");
}

static void test_slashes_and_commas_may_be_an_events_own(void **state G_GNUC_UNUSED)
{
	g_autoptr(GArray) measures = g_array_new(false, false, sizeof(struct measure));
	OWNED(capture_info) *info = planted_info("cycles,branches");

	g_free(info->columns[1].event);
	info->columns[1].event = g_strdup("cpu/event=0xc4,umask=1/");
	assert_true(measures_parse(info, "cpu/event=0xC4,umask=1//cycles,cycles", measures, NULL));
	assert_int_equal(measures->len, 2);
	assert_int_equal(g_array_index(measures, struct measure, 0).above.a, 1);
	assert_int_equal(g_array_index(measures, struct measure, 0).below.a, 0);
}

static void test_a_missing_column_gets_the_list(void **state G_GNUC_UNUSED)
{
	assert_parses(PLANTED_USUAL, "ipc,branches/cycles",
		      "*no column 'branches', only cycles_u, cycles_k, instructions_u, instructions_k;*");
	assert_parses(PLANTED_USER, "cycles", "*no column 'cycles', only cycles_u,*");
	assert_parses(PLANTED_USER, "kernel", "*no cycles:u and cycles:k for 'kernel'*");
	assert_parses("cycles,branches", "ipc", "*no cycles and instructions for 'ipc'*");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_measures_are_found_however_they_are_typed),
		cmocka_unit_test(test_slashes_and_commas_may_be_an_events_own),
		cmocka_unit_test(test_a_missing_column_gets_the_list),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
