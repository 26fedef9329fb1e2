// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "util/units.h"

typedef bool parse_fn(const char *text, u64 *value, GError **error);

static void accepts(parse_fn *parse, const char *text, u64 expected)
{
	g_autoptr(GError) error = NULL;
	u64 value = 0;

	assert_string_equal("", parse(text, &value, &error) ? "" : error->message);
	assert_int_equal(expected, value);
}

static void refuses(parse_fn *parse, const char *text, const char *words)
{
	GError *error = NULL;
	u64 value;

	assert_false(parse(text, &value, &error));
	assert_non_null(strstr(error->message, text));
	assert_error(&error, ERROR_USAGE, words);
}

TEST(durations_are_exact_in_any_spelling)
{
	accepts(parse_duration, "10us", 10000);
	accepts(parse_duration, "10\u00b5s", 10000);
	accepts(parse_duration, "10 \u03bcS", 10000);
	accepts(parse_duration, " 10\u00a0MS ", 10000000);
	accepts(parse_duration, "1.1s", 1100000000);
	accepts(parse_duration, ".5 sec", 500000000);
	accepts(parse_duration, "1e-3s", 1000000);
	accepts(parse_duration, "2min", 120 * NSEC_PER_SEC);
	accepts(parse_duration, "1000", NSEC_PER_SEC);
	accepts(parse_duration, "0.25", 250000);
	accepts(parse_duration, "18446744073709551615ns", UINT64_MAX);
}

TEST(bad_durations_are_explained)
{
	refuses(parse_duration, "1,5s", "comma");
	refuses(parse_duration, "1m", "not a time");
	refuses(parse_duration, "-1s", "not a time");
	refuses(parse_duration, "", "not a time");
	refuses(parse_duration, "1s sec", "not a time");
	refuses(parse_duration, "1\xff", "not a time");
	refuses(parse_duration, "0.5ns", "whole number of nanoseconds");
	refuses(parse_duration, "18446744073709551616ns", "too large");
	refuses(parse_duration, "1e99999999999999999999h", "too large");
	refuses(parse_duration, "340282366920938463463374607431768211457ns", "too many digits");
}

TEST(counts_are_powers_of_ten)
{
	static const char *const spellings[] = {
		"10000", "10k", "10 K", "0.01M", "1e4", "1E+4", "10_000", "10 000", "10'000", "0x2710",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		accepts(parse_count, spellings[i], 10000);
	accepts(parse_count, "2.5g", 2500000000);
}

TEST(ambiguous_counts_are_refused)
{
	refuses(parse_count, "10,000", "comma");
	refuses(parse_count, "10.000", "point");
	refuses(parse_count, "1.5", "whole number");
	refuses(parse_count, "10 00", "not a count");
	refuses(parse_count, "1Ki", "not a count");
	refuses(parse_count, "20000000T", "too large");
}

TEST(sizes_are_powers_of_two)
{
	u64 bytes;

	assert_true(parse_size("64", 1024, &bytes, NULL));
	assert_int_equal(65536, bytes);
	assert_true(parse_size("1.5 MiB", 1024, &bytes, NULL));
	assert_int_equal(3 << 19, bytes);
}

TEST(lists_come_out_sorted_and_without_repeats)
{
	g_autoptr(GArray) cpus = g_array_new(false, false, sizeof(u32));
	g_autoptr(GArray) ids = g_array_new(false, false, sizeof(u32));
	g_autofree char *text = NULL;

	assert_true(parse_cpus("8, 2 - 3,0-2", cpus, NULL));
	text = format_cpus(cpus);
	assert_string_equal("0-3,8", text);
	assert_true(parse_ids("977 412\n977,5", 1, ids, NULL));
	assert_int_equal(3, ids->len);
	assert_memory_equal(((u32[]){ 5, 412, 977 }), ids->data, 3 * sizeof(u32));
}

TEST(bad_lists_are_refused)
{
	static const char *const cpus[] = { "", "3-1", "0-", "-1", "a", "0,,1", "0-8192" };
	static const char *const ids[] = { "", ",", "0", "-4", "sshd", "4294967297" };
	g_autoptr(GArray) array = g_array_new(false, false, sizeof(u32));

	for (size_t i = 0; i < G_N_ELEMENTS(cpus); i++)
		assert_false(parse_cpus(cpus[i], array, NULL));
	for (size_t i = 0; i < G_N_ELEMENTS(ids); i++)
		assert_false(parse_ids(ids[i], 1, array, NULL));
}

TEST(numbers_are_printed_for_people)
{
	assert_string_equal("999", format_count(999).text);
	assert_string_equal("18,446,744,073,709,551,615", format_count(UINT64_MAX).text);
	assert_string_equal("1.23M", format_rounded(1234567).text);
	assert_string_equal("1 ms", format_duration(999999).text);
	assert_string_equal("86400 s", format_duration(86400 * NSEC_PER_SEC).text);
	assert_string_equal("1.5 MiB", format_size(3 << 19).text);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_are_exact_in_any_spelling),
		cmocka_unit_test(bad_durations_are_explained),
		cmocka_unit_test(counts_are_powers_of_ten),
		cmocka_unit_test(ambiguous_counts_are_refused),
		cmocka_unit_test(sizes_are_powers_of_two),
		cmocka_unit_test(lists_come_out_sorted_and_without_repeats),
		cmocka_unit_test(bad_lists_are_refused),
		cmocka_unit_test(numbers_are_printed_for_people),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
