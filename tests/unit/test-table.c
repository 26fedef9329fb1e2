// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "expect.h"
#include "views/table.h"

static void assert_prints(struct table *table, const char *expected)
{
	g_autoptr(GString) out = g_string_new(NULL);

	table_print(table, out);
	assert_string_equal(out->str, expected);
}

TEST(test_columns_fit_their_cells)
{
	OWNED(table) *table = table_new(1);

	table_add_column(table, NULL, ALIGN_LEFT, 0);
	table_add_column(table, "count", ALIGN_RIGHT, 8);
	table_add_column(table, "%", ALIGN_RIGHT, 0);
	table_add_line(table);
	table_put(table, "cycles");
	table_putf(table, "%d", 12);
	table_put_real(table, 12.34, 1, "%");
	table_add_line(table);
	table_put(table, "a");
	table_put(table, "1");
	table_put_real(table, NAN, 1, "%");
	assert_prints(table, "            count      %\n"
			     " cycles        12  12.3%\n"
			     " a              1\n");
}

/* This program never leaves the C locale. */
TEST(test_text_stays_text_and_lines_up)
{
	static const char * const names[] = { "日本語", "é", "\u0301", "a\n\033", "\xff\\" };
	OWNED(table) *table = table_new(0);

	table_add_column(table, NULL, ALIGN_LEFT, 0);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		table_add_line(table);
		table_put(table, names[i]);
		table_put(table, "|");
	}
	assert_prints(table, "日本語     |\n"
			     "é          |\n"
			     "\u0301           |\n"
			     "a\\x0a\\x1b  |\n"
			     "\\xff\\      |\n");
}

TEST(test_a_very_long_name_pushes_only_its_own_line_out)
{
	g_autofree char *name = g_strdup_printf("%047d %0100d", 1, 2);
	g_autofree char *expected = g_strdup_printf("%s  a\n%-47s  b\n", name, "short");
	OWNED(table) *table = table_new(0);

	table_add_column(table, NULL, ALIGN_NAMES, 0);
	table_add_column(table, NULL, ALIGN_LEFT, 0);
	table_add_line(table);
	table_put(table, name);
	table_put(table, "a");
	table_add_line(table);
	table_put(table, "short");
	table_put(table, "b");
	assert_prints(table, expected);
}

TEST(test_a_label_is_not_repeated)
{
	OWNED(table) *table = table_new_labelled(0, 5);

	table_add_labelled(table, "lost", "%d rows", 3);
	table_add_labelled(table, "lost", "%d samples", 4);
	table_add_labelled(table, "rate", "high");
	assert_prints(table, "lost   3 rows\n"
			     "       4 samples\n"
			     "rate   high\n");
}

TEST(test_no_lines_leave_the_headings)
{
	OWNED(table) *table = table_new(0);

	table_add_column(table, NULL, ALIGN_LEFT, 2);
	assert_prints(table, "");
	table_add_column(table, "share", ALIGN_LEFT, 0);
	assert_prints(table, "    share\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_columns_fit_their_cells),
		cmocka_unit_test(test_text_stays_text_and_lines_up),
		cmocka_unit_test(test_a_very_long_name_pushes_only_its_own_line_out),
		cmocka_unit_test(test_a_label_is_not_repeated),
		cmocka_unit_test(test_no_lines_leave_the_headings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
