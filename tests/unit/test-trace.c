// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "exported.h"
#include "trace/describe.h"
#include "trace/format.h"
#include "trace/trace.h"

static GByteArray *contents(int fd)
{
	GByteArray *bytes = g_byte_array_set_size(g_byte_array_new(), lseek(fd, 0, SEEK_END));

	assert_int_equal(pread(fd, bytes->data, bytes->len, 0), bytes->len);
	close(fd);
	return bytes;
}

static GByteArray *written(struct synth *s, bool compressed)
{
	int fd = memfd_create("trace", 0);

	assert_true(trace_write(synth_feed(s), fd, "memory", compressed, NULL));
	return contents(fd);
}

static struct feed *opened(const void *bytes, size_t size, GError **error)
{
	int fd = memfd_create("trace", 0);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
	struct feed *feed;

	assert_int_equal(write(fd, bytes, size), size);
	feed = trace_open(path, NULL, error);
	close(fd);
	return feed;
}

/* Sets *@warned if the feed gave any notice. */
static char *csv_of(struct feed *feed, bool *warned)
{
	struct notices notices = {};
	char *text;

	feed->notices = &notices;
	text = exported(feed, (struct export_spec){}, NULL);
	feed->notices = NULL;
	*warned = notices.kept.length || feed->cut;
	notices_move(&notices, NULL);
	return text;
}

static char *as_json(const struct feed *feed)
{
	g_autoptr(json_object) info = info_to_json(feed->info);
	g_autoptr(json_object) outcome = outcome_to_json(feed->info, feed->outcome);

	return g_strconcat(json_object_to_json_string(info), json_object_to_json_string(outcome), NULL);
}

TEST(test_all_comes_back)
{
	for (int compressed = 0; compressed < 2; compressed++) {
		OWNED(synth) *s = synth_busy(50000, 3, 1), *twin = synth_busy(50000, 3, 1);
		g_autofree char *expected = NULL, *text = NULL, *before = NULL, *after = NULL;
		g_autoptr(GByteArray) bytes = NULL;
		OWNED(feed) *feed = NULL;
		bool warned;

		s->info->command = g_strsplit("./app|a \"b\"\n", "|", -1);
		s->info->realtime_ns = UINT64_MAX;
		s->outcome.failure = "a register was overwritten";
		bytes = written(s, compressed);
		feed = opened(bytes->data, bytes->len, NULL);
		text = csv_of(feed, &warned);
		assert_false(warned);
		expected = exported(synth_feed(twin), (struct export_spec){}, NULL);
		assert_true(!strcmp(text, expected));

		before = as_json(&s->feed);
		after = as_json(feed);
		assert_string_equal(before, after);
		assert_string_equal(feed->info->command[1], "a \"b\"\n");
		assert_int_equal(feed->info->core_types[0].costs[1][SYNTH_CYCLES].missed, 170);
		assert_in_range(bytes->len / 50000, compressed ? 1 : 32, compressed ? 11 : 32);
	}
}

static unsigned int count_lines(const char *text)
{
	unsigned int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* Whether each line of @part is a line of @whole, in the same order. */
static bool lines_are_among(const char *part, const char *whole)
{
	while (whole && *part) {
		size_t length = strchr(part, '\n') + 1 - part;

		whole = memmem(whole, strlen(whole), part, length);
		part += length;
	}
	return whole;
}

static struct synth *small_capture(void)
{
	struct synth *s = synth_new();

	synth_map(s, 1, 0x1000, 0x1000, "/bin/true");
	for (u32 i = 0; i < 12; i++) {
		synth_context(s, i % 2, 100 * i, 1, 1 + i % 2, "a", i + 1);
		for (u32 k = 0; k < 3; k++)
			synth_sample(s, i % 2, PERIOD_U, 10, 0x1000 + k, COUNTS(100 + i, 50 + k, i, k));
		synth_watermark(s, 100 * i);
	}
	return s;
}

static void cut_at_every_byte(bool compressed)
{
	OWNED(synth) *s = small_capture();
	g_autofree char *whole = exported(synth_feed(s), (struct export_spec){}, NULL);
	g_autoptr(GByteArray) bytes = written(s, compressed);
	unsigned int lines = 0;

	for (size_t size = 1; size < bytes->len; size++) {
		g_autoptr(GError) error = NULL;
		OWNED(feed) *feed = opened(bytes->data, size, &error);
		g_autofree char *text = NULL;
		bool warned;

		if (!feed) {
			assert_int_equal(lines, 0);
			assert_error(&error, ERROR_FAILED, "cut short");
			continue;
		}
		text = csv_of(feed, &warned);
		assert_non_null(text);
		assert_true(warned);
		assert_true(lines_are_among(text, whole));
		/* A plain trace gains its rows one by one, and a compressed one block by block. */
		assert_in_range(count_lines(text), lines, lines + (compressed ? 3 : 1));
		lines = count_lines(text);
	}
	assert_int_equal(lines, 1 + 36);
}

TEST(test_plain_cut_at_every_byte)
{
	cut_at_every_byte(false);
}

TEST(test_compressed_cut_at_every_byte)
{
	cut_at_every_byte(true);
}

static void append_block(GByteArray *bytes, u32 type, const char *text)
{
	g_autofree char *padded = g_strdup_printf("%-*s", (int)(strlen(text) + 7) / 8 * 8, text);

	g_byte_array_append(bytes, (u8 *)&(struct frame){ type, 0, strlen(padded) }, sizeof(struct frame));
	g_byte_array_append(bytes, (u8 *)padded, strlen(padded));
}

static struct feed *described(const char *column, GError **error)
{
	g_autofree char *json = g_strdup_printf("{\"future\": [1], \"counters\": [{}], "
						"\"core_types\": [{}], \"columns\": [{%s}]}", column);
	g_autoptr(GByteArray) bytes = g_byte_array_new();
	struct trace_header header = { TRACE_MAGIC, TRACE_VERSION };

	g_byte_array_append(bytes, (u8 *)&header, sizeof(header));
	append_block(bytes, 99, "before");
	append_block(bytes, FRAME_DESCRIPTION, json);
	append_block(bytes, 99, "after");
	append_block(bytes, FRAME_OUTCOME, "{\"future\": {}, \"samples\": 3}");
	return opened(bytes->data, bytes->len, error);
}

TEST(test_unknown_blocks_and_keys_are_skipped)
{
	OWNED(feed) *feed = described("\"name\": \"x\\u001b\", \"quantity\": \"joules\"", NULL);
	struct block block;

	assert_non_null(feed);
	assert_string_equal(feed->info->columns[0].name, "x\\x1b");
	assert_true(feed->next(feed, &block, NULL));
	assert_int_equal(block.type, BLOCK_END);
	assert_int_equal(feed->outcome->samples, 3);
}

TEST(test_descriptions_are_checked)
{
	static const char *const columns[] = {
		"", "\"name\": 5", "\"name\": \"x\", \"a\": 1", "\"name\": \"x\", \"a\": -2",
		"\"name\": \"x\", \"sign\": 1, \"b\": -1", "\"name\": \"x\", \"rings\": -1", "]",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
		g_autoptr(GError) error = NULL;

		assert_null(described(columns[i], &error));
		assert_error(&error, ERROR_FAILED, "is damaged");
	}
}

TEST(test_a_full_disk_is_an_error)
{
	int fd = open("/dev/full", O_WRONLY);

	for (int compressed = 0; compressed < 2; compressed++) {
		OWNED(synth) *s = small_capture();
		g_autoptr(GError) error = NULL;

		assert_false(trace_write(synth_feed(s), fd, "'full'", compressed, &error));
		assert_error(&error, ERROR_FAILED, "No space left");
	}
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_all_comes_back),
		cmocka_unit_test(test_plain_cut_at_every_byte),
		cmocka_unit_test(test_compressed_cut_at_every_byte),
		cmocka_unit_test(test_unknown_blocks_and_keys_are_skipped),
		cmocka_unit_test(test_descriptions_are_checked),
		cmocka_unit_test(test_a_full_disk_is_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
