// SPDX-License-Identifier: GPL-2.0
#include "expect.h"
#include "views/stat/print.h"

static void add(struct stat_part *part, const char *base, const char *suffix, u64 value)
{
	g_autofree char *event = g_strconcat(base, suffix, NULL);
	struct stat_count count = stat_count_of(base, strstr(base, "clock") ? UNIT_NS : UNIT_COUNT, value);

	count.event = g_intern_string(event);
	if (*suffix)
		count.modes = suffix[1] == 'u' ? PMUSAMP_RING_USER : PMUSAMP_RING_KERNEL;
	count.running_ns = 2000000;
	g_array_append_val(part->counts, count);
}

static struct stat_result *make_run(u64 user_cycles)
{
	struct stat_result *result = stat_result_new(STAT_BY_ALL, "module");
	struct stat_part *part = stat_add_part(result, PMUSAMP_NO_ID, "");

	result->elapsed = stat_count_of("time", UNIT_NS, 4000000);
	add(part, "task-clock", "", 2000000);
	add(part, "cycles", ":u", user_cycles);
	add(part, "cycles", ":k", 1000000);
	add(part, "instructions", ":u", 6000000);
	stat_complete(part, true);
	return result;
}

TEST(fields_are_in_the_order_of_perf_stat)
{
	OWNED(stat_result) *result = make_run(3000000);
	g_autoptr(GString) text = g_string_new(NULL);

	stat_print_separated(text, result, ";", NULL);
	assert_string_equal("2.00;msec;task-clock;2000000;100.00;0.500;CPUs utilized\n"
			    "3000000;;cycles:u;2000000;100.00;1.500;G/sec\n"
			    "1000000;;cycles:k;2000000;100.00;500.000;M/sec\n"
			    "4000000;;cycles;2000000;100.00;2.000;GHz\n"
			    "6000000;;instructions:u;2000000;100.00;2.000;insn per cycle\n", text->str);
}

TEST(a_ratio_comes_from_the_mean_counts)
{
	OWNED(stat_result) *mean = make_run(1000000);
	OWNED(stat_result) *second = make_run(3000000);
	g_autoptr(GString) text = g_string_new(NULL);

	stat_add_run(mean, second);
	stat_print_separated(text, mean, ",", NULL);
	assert_non_null(strstr(text->str, "\n2000000,,cycles:u,50.00%,"));
	/* The mean of the two ratios would be 4. */
	assert_non_null(strstr(text->str, ",3.000,insn per cycle"));
}

TEST(a_kernel_side_follows_only_from_unscaled_counts)
{
	OWNED(stat_result) *result = stat_result_new(STAT_BY_ALL, "perf");
	struct stat_part *part = stat_add_part(result, PMUSAMP_NO_ID, "");

	add(part, "r1", "", 10);
	add(part, "r1", ":u", 7);
	add(part, "r2", "", 10);
	add(part, "r2", ":u", 7);
	stat_find(part, "r2", PMUSAMP_RING_USER, 0)->share = 0.5;
	stat_complete(part, false);
	assert_int_equal(3, stat_find(part, "r1", PMUSAMP_RING_KERNEL, 0)->value);
	assert_false(stat_find(part, "r2", PMUSAMP_RING_KERNEL, 0)->counted);
}

TEST(a_threads_name_stays_text)
{
	OWNED(stat_result) *result = stat_result_new(STAT_BY_THREAD, "module");
	g_autoptr(GString) text = g_string_new(NULL);

	add(stat_add_part(result, 7, "a;\033[2J\xff"), "cpu/event=1,edge/", "", 5);
	stat_print_separated(text, result, ";", NULL);
	assert_true(g_str_has_prefix(text->str, "\"a;"));
	stat_print_table(text, result, "\033");
	stat_print_json(text, result, "\033", NULL);
	assert_null(strchr(text->str, '\033'));
	assert_true(g_utf8_validate(text->str, -1, NULL));
}

TEST(a_ratio_is_taken_within_a_group)
{
	OWNED(stat_result) *result = stat_result_new(STAT_BY_ALL, "perf");
	struct stat_part *part = stat_add_part(result, PMUSAMP_NO_ID, "");
	struct stat_count *counts;

	add(part, "cycles", "", 100);
	add(part, "cycles", "", 400);
	add(part, "instructions", "", 800);
	counts = (struct stat_count *)part->counts->data;
	counts[0].group = 1;
	counts[1].group = counts[2].group = 2;
	assert_true(stat_metric(&counts[2], part, result).value == 2);
}

TEST(a_notice_has_as_many_fields_as_a_count)
{
	OWNED(stat_result) *result = stat_result_new(STAT_BY_CPU, "perf");
	g_autoptr(GString) text = g_string_new(NULL);

	result->time_ns = NSEC_PER_SEC;
	add(stat_add_part(result, 1, ""), "r1", "", 5);
	stat_print_separated(text, result, ",", &(GList){ "late, and \"lost\"" });
	assert_string_equal("1.000000000,CPU1,5,,r1,2000000,100.00,,\n"
			    "1.000000000,,,,warning,,,,\"late, and \"\"lost\"\"\"\n", text->str);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fields_are_in_the_order_of_perf_stat),
		cmocka_unit_test(a_ratio_comes_from_the_mean_counts),
		cmocka_unit_test(a_kernel_side_follows_only_from_unscaled_counts),
		cmocka_unit_test(a_threads_name_stays_text),
		cmocka_unit_test(a_ratio_is_taken_within_a_group),
		cmocka_unit_test(a_notice_has_as_many_fields_as_a_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
