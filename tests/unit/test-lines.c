// SPDX-License-Identifier: GPL-2.0
/* Text, digits, fields and the three formats of lines. */
#include "exported.h"
#include "util/text.h"
#include "views/export/digits.h"

#define assert_text(function, bytes, expected) do {	\
	g_autofree char *text = function(bytes);	\
							\
	assert_string_equal(text, expected);		\
} while (0)

TEST(test_text_stays_text)
{
	assert_text(text_terminal, NULL, "");
	assert_text(text_terminal, "a\033[2J\n\x7f\xc2\x9b", "a\\x1b[2J\\x0a\\x7f\\xc2\\x9b");
	assert_text(text_terminal, "caf\xc3\xa9 \xff\xed\xa0\x80\xe6\x97", "café \\xff\\xed\\xa0\\x80\\xe6\\x97");
	assert_text(text_csv, "kworker/0:1-x", "kworker/0:1-x");
	assert_text(text_csv, "a,\"b\"\r\n", "\"a,\"\"b\"\"\\x0d\n\"");
	assert_text(text_csv, "=1+1", "'=1+1");
	assert_text(text_csv, " @x;-y", "\"' @x;-y\"");
	assert_text(text_csv, "-bash", "'-bash");
	assert_text(text_json, "\"\\/\n\033\xff", "\"\\\"\\\\/\\n\\u001b\\\\xff\"");
	assert_text(text_gnuplot, "`ls`\"\\\n", "\"\\140ls\\140\\\"\\\\\\\\x0a\"");
	assert_int_equal(text_width("a日e\xcc\x81"), 4);
}

static void assert_digits(u64 value)
{
	g_autofree char *expected = g_strdup_printf("%" PRIu64 "0x%" PRIx64, value, value);
	char text[2 * DIGITS_ROOM];

	*put_hex(put_decimal(text, value), value) = '\0';
	assert_string_equal(text, expected);
}

TEST(test_digits_agree_with_printf)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	u64 power = 1;

	digits_init();
	assert_digits(UINT64_MAX);
	for (int i = 0; i < 20; i++, power *= 10) {
		assert_digits(power - 1);
		assert_digits(power);
	}
	for (int i = 0; i < 200000; i++)
		assert_digits(((u64)g_rand_int(random) << 32 | g_rand_int(random)) >> i % 64);
}

static struct synth *two_rows(void)
{
	struct synth *s = synth_new();

	synth_context(s, 0, 100, 1, 2, "日本,\033", 1);
	synth_sample(s, 0, PERIOD_U, 10, 0x40, COUNTS(30, 20, 10, 5));
	synth_context(s, 1, 200, PMUSAMP_NO_ID, PMUSAMP_NO_ID, "", 0);
	synth_sample(s, 1, PMUSAMP_REASON_STOP, 10, 0, COUNTS(3, 2, 1, 0));
	return s;
}

static void assert_whole(struct synth *s, const char *format, const char *fields, const char *expected)
{
	struct export_spec spec = { format_parse(format, NULL), fields };
	g_autofree char *text = exported(synth_feed(s), spec, NULL);

	assert_non_null(text);
	assert_string_equal(text, expected);
}

TEST(test_formats)
{
	OWNED(synth) *s = two_rows();

	assert_whole(s, "CSV", NULL,
		     "time_ns,dur_ns,cpu,pid,tid,comm,interval,reason,flags,ip,cycles_u,cycles_k,"
		     "instructions_u,instructions_k,sampler_cycles,sampler_instructions\n"
		     "110,10,0,1,2,\"日本,\\x1b\",1,period,,0x40,20,10,10,5,0,0\n"
		     "210,10,1,,,,,stop,,,2,1,1,0,0,0\n");
	assert_whole(s, "csv", "tid", "tid\n2\n\"\"\n");
	assert_whole(s, "jsonl", "tid,comm,ip,cycles_u,mode",
		     "{\"tid\":2,\"comm\":\"日本,\\u001b\",\"ip\":\"0x40\",\"cycles_u\":20,\"mode\":\"user\"}\n"
		     "{\"tid\":null,\"comm\":null,\"ip\":null,\"cycles_u\":2,\"mode\":null}\n");
	assert_whole(s, "table", "tid,comm,cycles_u,reason",
		     "    tid comm              cycles_u reason\n"
		     "      2 日本,\\x1b               20 period\n"
		     "      - -                        2 stop\n");
}

TEST(test_fields_as_people_type_them)
{
	OWNED(synth) *s = two_rows();
	g_autoptr(GError) error = NULL;

	assert_whole(s, "csv", " Time , CYCLES:U,time_ns,Total_Instructions,",
		     "time_ns,cycles_u,total_instructions_u,total_instructions_k\n110,20,10,5\n210,2,11,5\n");
	assert_rows("110,10,0,1,2,1,period,,0x40,0,0,user\n210,10,1,,,,stop,,,0,0,\n", s,
		    .fields = "-comm,-events,+mode");
	assert_null(exported(synth_feed(s), (struct export_spec){ .fields = "cpu,branches" }, &error));
	assert_contains(error->message, "instructions_k");
	assert_error(&error, ERROR_USAGE, "'branches'");
}

TEST(test_several_triggers_are_named)
{
	OWNED(synth) *s = synth_new_bare();

	for (int i = 0; i < 2; i++) {
		synth_counter(s, i ? "r03c:u" : "r2d4", 100);
		synth_column(s, i ? "r03c:u" : "r2d4", i, 0, 0);
	}
	synth_context(s, 0, 0, 1, 1, "a", 1);
	synth_sample(s, 0, PERIOD_U, 1, 0, COUNTS(1, 2));
	synth_row(s, 0, &(struct pmusamp_row){ .triggers = 2, .ticks = 2 }, COUNTS(1, 2));
	synth_row(s, 0, &(struct pmusamp_row){ .triggers = 3, .ticks = 3 }, COUNTS(1, 2));
	synth_sample(s, 0, PMUSAMP_REASON_STOP, 1, 0, COUNTS(1, 2));
	assert_whole(s, "csv", "-time,-dur,-cpu,-pid,-tid,-comm,-interval,-flags,-ip",
		     "reason,trigger,r2d4,r03c_u,sampler_cycles,sampler_instructions\n"
		     "period,r2d4,1,2,,\nperiod,r03c_u,1,2,,\nperiod,r2d4+r03c_u,1,2,,\nstop,,1,2,,\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_stays_text),
		cmocka_unit_test(test_digits_agree_with_printf),
		cmocka_unit_test(test_formats),
		cmocka_unit_test(test_fields_as_people_type_them),
		cmocka_unit_test(test_several_triggers_are_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
