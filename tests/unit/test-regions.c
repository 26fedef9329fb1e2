// SPDX-License-Identifier: GPL-2.0
#include "analysis/spread.h"
#include "expect.h"
#include "rows/regions.h"
#include "trace/warnings.h"

static void note_call(const struct call *call, void *text)
{
	g_string_append_printf(text, "(%s=%" PRIu64 "%s%s) ", call->sum.region,
			       call->sum.values[0], call->recursive ? " again" : "", call->whole ? "" : " cut");
}

/*
 * Each word of @script ends a row that has counted 1: "+a" begins a, "-a" ends it, "x" is an exit
 * and "." a sample. "2" and "1" switch threads. Gives each row's region, and the calls as they close.
 */
static void expect_regions(const char *script, const char *expected, unsigned int nr_warnings)
{
	g_auto(GStrv) words = g_strsplit(script, " ", -1);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) warnings = warnings_new();
	struct regions *regions = regions_new();
	struct row row = { .tid = 1, .counted = 1, .values = { 1 } };

	regions_on_call(regions, note_call, text);
	for (char **word = words; *word; word++) {
		if (g_ascii_isdigit(**word)) {
			row.tid = **word - '0';
			continue;
		}
		row.reason = **word == '+' ? PMUSAMP_REASON_BEGIN : **word == '-' ? PMUSAMP_REASON_END :
			     **word == 'x' ? PMUSAMP_REASON_EXIT : PMUSAMP_REASON_PERIOD;
		regions_add(regions, &row, *word + 1, 0);
		g_string_append_printf(text, "%s ", row.region ?: "_");
	}
	regions_finish(regions);
	regions_warn(regions, warnings);
	regions_free(regions);
	assert_string_equal(g_strchomp(text->str), expected);
	assert_int_equal(warnings->len, nr_warnings);
}

TEST(test_calls_nest_recurse_and_overlap)
{
	expect_regions("+a +b . -b -a .", "_ a b (b=2) b (a=4) a _", 0);
	expect_regions("+a +a -a -a", "_ a (a=1 again) a (a=3) a", 0);
	expect_regions("+o +a +b -a . -b -o", "_ o a (a=2) b b (b=3) b (o=6) o", 0);
}

TEST(test_calls_belong_to_their_thread)
{
	expect_regions("+a 2 . -a 1 -a", "_ _ _ (a=1) a", 1);
	expect_regions("+a +b x .", "_ a (b=1 cut) (a=2 cut) b _", 1);
	expect_regions("+a .", "_ a (a=1 cut)", 1);
}

TEST(test_calls_past_the_limit_stay_in_the_last)
{
	struct row row = { .tid = 1, .reason = PMUSAMP_REASON_BEGIN };
	g_autoptr(GArray) warnings = warnings_new();
	struct regions *regions = regions_new();

	for (int i = 0; i < MAX_OPEN_CALLS + 10; i++)
		regions_add(regions, &row, i < MAX_OPEN_CALLS ? "a" : "b", 0);
	row.reason = PMUSAMP_REASON_END;
	for (int i = MAX_OPEN_CALLS + 10; i--;) {
		regions_add(regions, &row, i < MAX_OPEN_CALLS ? "a" : "b", 0);
		assert_ptr_equal(row.region, region_name("a"));
	}
	regions_finish(regions);
	regions_warn(regions, warnings);
	regions_free(regions);
	assert_int_equal(warnings->len, 1);
}

TEST(test_names_past_the_limit_share_a_region)
{
	g_autoptr(GArray) warnings = warnings_new();
	struct regions *regions = regions_new();

	for (int i = 0; i < MAX_REGIONS + 10; i++) {
		g_autofree char *name = g_strdup_printf("name %d", i);
		struct row row = { .tid = 1, .reason = PMUSAMP_REASON_BEGIN };

		regions_add(regions, &row, name, 0);
		row.reason = PMUSAMP_REASON_END;
		regions_add(regions, &row, name, 0);
		assert_string_equal(row.region, i < MAX_REGIONS ? name : "[other regions]");
	}
	regions_finish(regions);
	regions_warn(regions, warnings);
	regions_free(regions);
	assert_int_equal(warnings->len, 1);
	assert_non_null(strstr(g_array_index(warnings, struct warning, 0).text, "'name 1024' came after 1024"));
}

TEST(test_a_long_name_is_cut_between_characters)
{
	g_autofree char *start = g_strnfill(61, 'x'), *name = g_strconcat(start, "€", NULL);

	assert_string_equal(region_name(name), start);
	assert_string_equal(region_name(name + 1), name + 1);
}

static u64 percentile(struct spread *spread, unsigned int percent)
{
	u64 value = 0;

	assert_true(spread_percentile(spread, percent, &value));
	return value;
}

TEST(test_percentiles_are_exact_or_near)
{
	struct spread *few = spread_new(), *many = spread_new();

	assert_false(spread_percentile(few, 50, &(u64){ 0 }));
	for (u64 i = 0; i < 8000; i++)
		spread_add(few, 1000001 + i * 7 % 4000);
	assert_int_equal(percentile(few, 0), 1000001);
	assert_int_equal(percentile(few, 50), 1002000);
	assert_int_equal(percentile(few, 99), 1003960);
	for (u64 i = 92000; i; i--)
		spread_add(many, 2000000 + i);
	spread_merge(many, few);
	assert_int_equal(percentile(many, 0), 1000001);
	assert_in_range(percentile(many, 50), 2042000 - 2042, 2042000);
	assert_in_range(percentile(many, 99), 2091000 - 2091, 2091000);
	spread_free(few);
	spread_free(many);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_calls_nest_recurse_and_overlap),
		cmocka_unit_test(test_calls_belong_to_their_thread),
		cmocka_unit_test(test_calls_past_the_limit_stay_in_the_last),
		cmocka_unit_test(test_names_past_the_limit_share_a_region),
		cmocka_unit_test(test_a_long_name_is_cut_between_characters),
		cmocka_unit_test(test_percentiles_are_exact_or_near),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
