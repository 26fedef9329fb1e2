// SPDX-License-Identifier: GPL-2.0
#include "events/passes.h"
#include "expect.h"
#include "rows/join.h"
#include "rows/rows.h"
#include "synth.h"
#include "util/spool.h"

#define PERIOD	1000
#define PID_MAX	32768

struct chip {
	const struct request *request;
	unsigned int counters;
	unsigned int memory_counters;	/* those that can count a raw event from 0x100 on */
};

static bool chip_fits(u64 events, void *data, GError **error)
{
	const struct chip *chip = data;
	unsigned int all = 0, memory = 0;

	for (; events; events &= events - 1) {
		const struct event *event = &g_array_index(chip->request->events, struct event, __builtin_ctzll(events));

		all += event->kind == EVENT_HARDWARE && event->quantity == QUANTITY_OTHER;
		memory += *event->base == 'r' && strlen(event->base) > 3;
	}
	return (all <= chip->counters && memory <= chip->memory_counters) || fail(error, ERROR_NO_ROOM, "no room");
}

/* The passes' events, less the last of the list, with bars between. */
static char *pack(const char *list, unsigned int counters, unsigned int memory_counters, GError **error)
{
	OWNED(request) *request = request_new();
	struct chip chip = { request, counters, memory_counters };
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) passes = NULL;
	unsigned int last;

	assert_true(events_parse(request->events, list, NULL));
	/* This machine may have no PMU, and then all its events are alike. */
	for (unsigned int i = 0; i < request->events->len; i++)
		if (*g_array_index(request->events, struct event, i).base == 'r')
			g_array_index(request->events, struct event, i).encodings[0].config2 = i + 1;
	last = (request->events->len - 1) % MAX_EVENTS;
	passes = passes_pack(request, last, chip_fits, &chip, NULL, error);
	if (!passes)
		return NULL;
	for_each_element(const u64, pass, passes) {
		g_autofree char *names = passes_name_events(request, *pass & ~BIT(last));

		assert_true(*pass & BIT(last));
		g_string_append_printf(text, "%s%s", text->len ? " | " : "", names);
	}
	return g_strdup(text->str);
}

static void assert_packed(const char *expected, const char *list, unsigned int counters, unsigned int memory_counters)
{
	g_autofree char *text = pack(list, counters, memory_counters, NULL);

	assert_non_null(text);
	assert_string_equal(expected, text);
}

TEST(events_take_the_fewest_passes)
{
	assert_packed("r1, r2", "r1,r2,instructions:u", 2, 2);
	assert_packed("r1, r2, cs | r3, cs", "r1,r2,r3,cs,instructions:u", 2, 2);
	/* In the order given, these would take three. */
	assert_packed("r1, r102 | r2, r101", "r1,r2,r101,r102,instructions:u", 2, 1);
}

TEST(groups_stay_together)
{
	g_autoptr(GError) error = NULL;

	assert_packed("r1, r4 | r2, r3", "r1,{r2,r3},r4,instructions:u", 2, 2);
	assert_packed("r1, r2 | r3", "{r1,r2,r3}:W,instructions:u", 2, 2);
	assert_null(pack("{r1,r2,r3},instructions:u", 2, 2, &error));
	assert_error(&error, ERROR_NO_ROOM, "the group {r1, r2, r3} does not fit");
}

static void free_pass(struct feed *feed)
{
	synth_free(container_of(feed, struct synth, feed));
}

static struct synth *new_pass(const char *event)
{
	struct synth *synth = synth_new_bare();

	synth_counter(synth, "instructions:u", PERIOD);
	synth_counter(synth, event, 0);
	synth_column(synth, "instructions:u", 0, 0, 0);
	synth_column(synth, event, 1, 0, 0);
	synth->feed.free = free_pass;
	return synth;
}

/* Rows are 10 ns long, and end at the time @step times that. */
static void add(struct synth *synth, u64 step, u32 tid, u8 reason, u64 instructions, u64 count)
{
	synth_context(synth, 0, SYNTH_EPOCH + 10 * (step - 1), tid, tid, "app", 1);
	synth_sample(synth, 0, reason | PMUSAMP_INFO_USER, 10, 0x1000, COUNTS(instructions, count));
}

static struct feed *join_two(struct synth *first, struct synth *second)
{
	g_autofree struct capture_info *all = g_new0(struct capture_info, 1);
	struct feed *again = synth_feed(first);
	struct join *join;

	all->nr_columns = 3;
	memcpy(all->columns, first->info->columns, 2 * sizeof(*all->columns));
	all->columns[2] = second->info->columns[1];
	all->columns[0].pass = all->columns[1].pass = 1;
	all->columns[2].pass = 2;
	join = join_new(all, scratch_open(g_get_tmp_dir(), NULL), PID_MAX);
	assert_true(join_add(join, again, NULL));
	assert_true(join_add(join, synth_feed(second), NULL));
	synth_free(second);
	return join_feed(join, synth_feed(first));
}

/* Takes both passes. Each row is "tid reason dur_ns values", and any warnings follow. */
static void assert_joined(struct synth *first, struct synth *second, const char *expected, const char *warning)
{
	OWNED(feed) *feed = join_two(first, second);
	OWNED(rows) *rows = rows_new(feed, false);
	g_autoptr(GString) text = g_string_new(NULL);
	g_autoptr(GArray) warnings = NULL;
	const struct row *row;
	enum rows_step step;

	while ((step = rows_next(rows, &row, NULL)) > ROWS_END) {
		if (step != ROWS_ROW)
			continue;
		assert_int_equal(0, row->flags);
		g_string_append_printf(text, "%d %s %d", (int)row->tid, reason_name(row->reason), (int)row->dur_ns);
		for (int i = 0; i < 3; i++)
			g_string_append_printf(text, row->counted & BIT(i) ? " %d" : " -", (int)row->values[i]);
		g_string_append(text, "; ");
	}
	assert_int_equal(ROWS_END, step);
	assert_string_equal(expected, text->str);
	warnings = rows_warnings(rows);
	assert_int_equal(!!warning, warnings->len);
	if (warning)
		assert_non_null(strstr(g_array_index(warnings, struct warning, 0).text, warning));
}

enum { SAMPLE = PMUSAMP_REASON_PERIOD, SWITCH = PMUSAMP_REASON_SWITCH, EXIT = PMUSAMP_REASON_EXIT };

TEST(threads_are_matched_by_birth_whenever_they_run)
{
	struct synth *a = new_pass("branches:u"), *b = new_pass("loads:u");

	add(a, 1, 100, SWITCH, 400, 4);
	add(a, 2, 102, SAMPLE, 1010, 30);
	add(a, 3, 101, SAMPLE, 1000, 20);
	add(a, 4, 100, SAMPLE, 600, 6);
	add(a, 5, 101, EXIT, 5, 2);
	add(a, 6, 102, EXIT, 5, 3);
	add(a, 7, 100, EXIT, 5, 1);
	/* Here the ids wrap around. */
	add(b, 1, 32766, SAMPLE, 1003, 100);
	add(b, 2, 32767, SWITCH, 500, 150);
	add(b, 3, 300, SAMPLE, 1000, 300);
	add(b, 4, 300, EXIT, 15, 33);
	add(b, 5, 32767, SAMPLE, 500, 50);
	add(b, 6, 32767, EXIT, 5, 22);
	add(b, 7, 32766, EXIT, 2, 11);
	assert_joined(a, b,
		      "102 period 10 1010 30 300; 101 period 10 1000 20 200; 100 period 20 1000 10 100; "
		      "101 exit 10 5 2 22; 102 exit 10 5 3 33; 100 exit 10 5 1 11; ", NULL);
}

TEST(a_sample_that_one_pass_skipped_ends_no_row)
{
	struct synth *a = new_pass("branches:u"), *b = new_pass("loads:u");

	add(a, 1, 7, SAMPLE, 1000, 1);
	add(a, 2, 7, SAMPLE, 1000, 2);
	add(a, 3, 7, SAMPLE, 2000, 4);
	add(b, 1, 9, SAMPLE, 2000, 10);
	add(b, 2, 9, SAMPLE, 1000, 20);
	add(b, 3, 9, SAMPLE, 1000, 40);
	assert_joined(a, b, "7 period 20 2000 3 10; 7 period 10 2000 4 60; ", "summed into later rows");
}

TEST(unlike_runs_keep_their_totals)
{
	struct synth *a = new_pass("branches:u"), *b = new_pass("loads:u");

	add(a, 1, 7, SAMPLE, 1000, 1);
	add(a, 2, 7, EXIT, 100, 2);
	add(b, 1, 9, SAMPLE, 1000, 10);
	add(b, 2, 9, EXIT, 900, 20);
	assert_joined(a, b, "7 exit 20 1100 3 30; ", "from 1,100 to 1,900 user instructions");

	a = new_pass("branches:u");
	b = new_pass("loads:u");
	add(a, 1, 7, SAMPLE, 1000, 1);
	add(b, 1, 9, SAMPLE, 1000, 10);
	add(b, 2, 10, EXIT, 1, 20);
	assert_joined(a, b, "-1 stop 10 1000 1 30; ", "from 1 to 2 threads");
}

TEST(an_event_that_the_core_lacked_is_an_empty_cell)
{
	struct synth *a = new_pass("branches:u"), *b = new_pass("loads:u");

	b->info->core_types[0].absent = BIT(1);
	add(a, 1, 7, SAMPLE, 1000, 1);
	add(b, 1, 9, SAMPLE, 1000, 0);
	assert_joined(a, b, "7 period 10 1000 1 -; ", NULL);
}

TEST(queues_keep_their_order_in_one_file)
{
	struct spool spool = { scratch_open(g_get_tmp_dir(), NULL) };
	struct queue queues[3] = {};
	const u64 *item;

	for (u64 i = 0; i < 30000; i++)
		queue_put(&spool, &queues[i % 3], &i, sizeof(i));
	for (int i = 0; i < 3; i++)
		queue_flush(&spool, &queues[i]);
	for (u64 first = 3; first--;) {
		u64 next = first;

		for (; (item = queue_peek(&spool, &queues[first])); next += 3) {
			assert_int_equal(next, *item);
			queue_pop(&queues[first], sizeof(*item));
		}
		assert_int_equal(30000 + first, next);
	}
	assert_null(spool.fault);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(events_take_the_fewest_passes),
		cmocka_unit_test(groups_stay_together),
		cmocka_unit_test(threads_are_matched_by_birth_whenever_they_run),
		cmocka_unit_test(a_sample_that_one_pass_skipped_ends_no_row),
		cmocka_unit_test(unlike_runs_keep_their_totals),
		cmocka_unit_test(an_event_that_the_core_lacked_is_an_empty_cell),
		cmocka_unit_test(queues_keep_their_order_in_one_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
