// SPDX-License-Identifier: GPL-2.0
/* Planted perf records, through the decoder and the emitter, to rows. */
#include "expect.h"

#include "capture/perf/decode.h"
#include "rows/rows.h"

#define EPOCH_NS	1000000
#define PERIOD		1000
#define NR_CPUS		2

/* The members of the planted groups. An event's id is its CPU and its member. */
enum { LEADER, SWITCH, RENAME, TRIGGER, CYCLES, INSTRUCTIONS, NR_MEMBERS };
#define ID(cpu, member) (100 * ((cpu) + 1) + (member))

struct bench {
	struct feed feed;
	struct capture_info *info;
	struct target target;
	struct setup setup;
	struct decoder decoder;
	struct group_spec spec;
	struct task task;
	struct cpu_ring rings[NR_CPUS];
	struct event_set sets[NR_CPUS];
	u64 ns;
	GArray *rows;
};

static struct capture_info *two_counters(void)
{
	struct capture_info *info = capture_info_new(NULL);

	info->epoch_ns = EPOCH_NS;
	info->nr_core_types = 1;
	info->nr_counters = 2;
	info->nr_columns = 2;
	info->counters[0].period = PERIOD;
	info->columns[1].a = 1;
	return info;
}

static struct bench *bench_new(void **state, enum method method)
{
	struct bench *bench = g_new0(struct bench, 1);

	bench->info = two_counters();
	bench->target.inherit = true;
	bench->setup = (struct setup){ .target = &bench->target, .info = bench->info, .method = method };
	decoder_init(&bench->decoder, &bench->setup);
	bench->decoder.sees_all = true;
	bench->spec = (struct group_spec){
		.inherit = method == METHOD_THREADS,
		.nr_members = NR_MEMBERS,
		.members = {
			[LEADER] = { .counter = -1 },
			[SWITCH] = { .counter = -1, .role = ROLE_SWITCH },
			[RENAME] = { .counter = -1, .role = ROLE_RENAME },
			[TRIGGER] = { .counter = -1, .role = ROLE_TRIGGER, .attr.sample_period = PERIOD },
			[CYCLES] = { .counter = 0 },
			[INSTRUCTIONS] = { .counter = 1 },
		},
	};
	for (int i = SWITCH; i <= TRIGGER; i++)
		bench->spec.members[i].attr.sample_type = PERF_SAMPLE_READ;
	for (u32 cpu = 0; cpu < NR_CPUS; cpu++) {
		struct event_set *set = &bench->sets[cpu];

		bench->rings[cpu] = (struct cpu_ring){ .cpu = cpu, .running = PMUSAMP_NO_ID };
		set->ring = &bench->rings[cpu];
		set->ring->buffer.owner = set->ring;
		set->task = method == METHOD_THREADS ? &bench->task : NULL;
		set->group = g_new0(struct group, 1);
		set->group->spec = &bench->spec;
		set->sum = baseline_new(&bench->decoder);
		for (int i = 0; i < NR_MEMBERS; i++)
			decoder_register(&bench->decoder, ID(cpu, i), set, &bench->spec.members[i]);
	}
	bench->ns = EPOCH_NS;
	bench->rows = g_array_new(FALSE, FALSE, sizeof(struct row));
	*state = bench;
	return bench;
}

static int bench_free(void **state)
{
	struct bench *bench = *state;

	for (u32 cpu = 0; cpu < NR_CPUS; cpu++) {
		g_free(bench->sets[cpu].group);
		g_free(bench->sets[cpu].sum);
	}
	decoder_uninit(&bench->decoder);
	capture_info_free(bench->info);
	g_array_unref(bench->rows);
	g_free(bench);
	return 0;
}

static struct thread *known(struct bench *bench, u32 pid, u32 tid, const char *name)
{
	struct owner owner = { pid, tid };

	g_strlcpy(owner.comm, name, sizeof(owner.comm));
	return threads_add(bench->decoder.threads, &owner);
}

/* Two u32, as they lie in memory. */
static u64 pair(u32 first, u32 second)
{
	return (union { u32 halves[2]; u64 whole; }){ { first, second } }.whole;
}

/* The first of @words is for the header. */
static void plant(struct bench *bench, u32 cpu, u32 type, u16 misc, u64 *words, size_t size)
{
	struct perf_event_header header = { type, misc, size };

	memcpy(words, &header, sizeof(header));
	decode(&bench->rings[cpu].buffer, (const void *)words, &bench->decoder);
}

static void sample(struct bench *bench, u32 cpu, int member, u32 tid, u64 cycles, u64 instructions)
{
	u64 words[] = { 0, ID(cpu, member), 0x400000, pair(tid, tid), bench->ns += 100000, NR_MEMBERS,
			cycles, 0, 0, 0, cycles, cycles, instructions };
	const size_t running = 6;

	/* Only a thread's samples say for how long it ran. */
	if (!bench->sets[cpu].task)
		memmove(&words[running], &words[running + 1], NR_MEMBERS * sizeof(u64));
	plant(bench, cpu, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, words, sizeof(words));
}

/* Any other record, with a body of three words, that thread @tid caused. */
static void event(struct bench *bench, u32 cpu, u32 type, u16 misc, int member, u32 tid, u64 first,
		  u64 second)
{
	u64 words[] = { 0, first, second, 0, pair(tid, tid), ++bench->ns, ID(cpu, member) };

	plant(bench, cpu, type, misc, words, sizeof(words));
}

static void life(struct bench *bench, u32 cpu, u32 type, u32 pid, u32 tid, u32 parent)
{
	event(bench, cpu, type, 0, LEADER, parent, pair(pid, parent), pair(tid, parent));
}

static void name(struct bench *bench, u32 cpu, u32 tid, const char *text, bool exec)
{
	u64 letters = 0;

	g_strlcpy((char *)&letters, text, sizeof(letters));
	event(bench, cpu, PERF_RECORD_COMM, exec ? PERF_RECORD_MISC_COMM_EXEC : 0, LEADER, tid,
	      pair(tid, tid), letters);
}

static bool next_block(struct feed *feed, struct block *block, GError **error G_GNUC_UNUSED)
{
	if (!emitter_next(container_of(feed, struct bench, feed)->decoder.emitter, block))
		*block = (struct block){ .type = BLOCK_END };
	return true;
}

/* Also holds the rows against the outcome's totals. */
static const struct row *collect(struct bench *bench, unsigned int count)
{
	struct outcome outcome = {};
	const struct row *row;
	enum rows_step step;
	struct rows *rows;
	u64 cycles = 0;

	bench->feed = (struct feed){ .info = bench->info, .next = next_block };
	emitter_seal(bench->decoder.emitter, bench->ns);
	rows = rows_new(&bench->feed, true);
	while ((step = rows_next(rows, &row, NULL)) != ROWS_END) {
		assert_int_not_equal(step, ROWS_ERROR);
		if (step != ROWS_ROW)
			continue;
		g_array_append_vals(bench->rows, row, 1);
		cycles += row->values[0];
	}
	rows_free(rows);
	emitter_finish(bench->decoder.emitter, &outcome);
	assert_int_equal(outcome.totals[0].counts[0], cycles);
	assert_int_equal(bench->rows->len, count);
	return (const struct row *)bench->rows->data;
}

#define assert_row(row, why, thread, text, cycles) do {		\
	assert_string_equal(reason_name((row).reason), why);	\
	assert_int_equal((row).tid, thread);			\
	assert_string_equal((row).comm, text);			\
	assert_int_equal((row).values[0], cycles);		\
} while (0)

static void a_cpus_totals_become_deltas_of_one_thread_each(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	known(bench, 7, 7, "app");
	sample(bench, 1, TRIGGER, 7, 1000, 900);
	sample(bench, 1, SWITCH, 7, 1400, 1200);
	sample(bench, 1, TRIGGER, 0, 2000, 1250);
	rows = collect(bench, 3);
	assert_row(rows[0], "period", 7, "app", 1000);
	assert_row(rows[1], "switch", 7, "app", 400);
	assert_row(rows[2], "period", 0, "swapper/1", 600);
	assert_int_equal(rows[1].values[1], 300);
	assert_int_equal(rows[0].ip, 0x400000);
	assert_int_equal(rows[1].ip, 0);
	assert_int_equal(rows[2].time_ns, EPOCH_NS + 300000);
	assert_int_equal(rows[2].dur_ns, 100000);
	assert_int_equal(rows[1].interval, 2);
	assert_int_equal(rows[2].interval, 2);
}

/* The second of each pair takes the short path, and the first has a reason not to. */
static void a_run_of_samples_notices_each_change(void **state)
{
	static const u64 deltas[] = { 1000, 1001, 3000, 1002, 5000000000, 1003, 1004, 1005 };
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;
	u64 cycles = 0;

	known(bench, 7, 7, "app");
	for (unsigned int i = 0; i < G_N_ELEMENTS(deltas); i++) {
		if (i == 6)
			name(bench, 1, 7, "new", false);
		cycles += deltas[i];
		sample(bench, 0, TRIGGER, 7, cycles, 10 * (i + 1));
	}
	rows = collect(bench, G_N_ELEMENTS(deltas));
	cycles = 0;
	for (unsigned int i = 0; i < G_N_ELEMENTS(deltas); i++) {
		cycles += deltas[i];
		assert_row(rows[i], "period", 7, i < 6 ? "app" : "new", deltas[i]);
		assert_int_equal(rows[i].values[1], 10);
		assert_int_equal(rows[i].interval, cycles / PERIOD);
		assert_int_equal(rows[i].time_ns, EPOCH_NS + 100000 * (i + 1) + (i >= 6));
		assert_true(rows[i].user);
	}
	assert_int_equal(bench->sets[0].sum->counts[0], cycles);
}

static void a_delta_past_32_bits_is_kept(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	sample(bench, 0, TRIGGER, 0, 5000000000, 1);
	sample(bench, 0, TRIGGER, 0, 5000001000, 2);
	rows = collect(bench, 2);
	assert_int_equal(rows[0].values[0], 5000000000);
	assert_int_equal(rows[1].values[0], 1000);
	assert_int_equal(rows[1].interval, 5000001);
}

static void counts_read_out_of_order_never_go_back(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	sample(bench, 0, SWITCH, 0, 1100, 10);
	sample(bench, 0, TRIGGER, 0, 1000, 10);
	sample(bench, 0, TRIGGER, 0, 2000, 10);
	rows = collect(bench, 3);
	assert_int_equal(rows[1].values[0], 0);
	assert_int_equal(rows[2].values[0], 900);
}

static void only_the_stretch_without_samples_is_throttled(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	event(bench, 0, PERF_RECORD_THROTTLE, 0, TRIGGER, 0, 0, 0);
	assert_int_equal(bench->sets[0].stopped_ns[TRIGGER], bench->ns);
	sample(bench, 0, TRIGGER, 0, 1000, 0);
	event(bench, 0, PERF_RECORD_UNTHROTTLE, 0, TRIGGER, 0, 0, 0);
	assert_int_equal(bench->sets[0].stopped_ns[TRIGGER], 0);
	sample(bench, 0, TRIGGER, 0, 50000, 0);
	sample(bench, 0, TRIGGER, 0, 51000, 0);
	rows = collect(bench, 3);
	assert_false(rows[0].flags & ROW_THROTTLED);
	assert_true(rows[1].flags & ROW_THROTTLED);
	assert_false(rows[2].flags & ROW_THROTTLED);
	assert_int_equal(rows[1].interval, 50);
}

static void a_sample_that_is_a_period_late_may_be_the_last(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const u64 *stopped_ns = &bench->sets[0].stopped_ns[TRIGGER];

	sample(bench, 0, TRIGGER, 0, PERIOD + 100, 0);
	assert_int_equal(*stopped_ns, 0);
	sample(bench, 0, TRIGGER, 0, 3 * PERIOD, 0);
	assert_int_equal(*stopped_ns, bench->ns);
	sample(bench, 0, TRIGGER, 0, 4 * PERIOD, 0);
	assert_int_equal(*stopped_ns, 0);
}

static void lost_samples_keep_their_counts_under_no_thread(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	known(bench, 7, 7, "app");
	sample(bench, 0, TRIGGER, 7, 1000, 0);
	event(bench, 0, PERF_RECORD_LOST, 0, TRIGGER, 7, 0, 8);
	sample(bench, 0, TRIGGER, 7, 10000, 0);
	sample(bench, 0, TRIGGER, 7, 11000, 0);
	rows = collect(bench, 3);
	assert_row(rows[1], "lost", PMUSAMP_NO_ID, "", 9000);
	assert_int_equal(rows[1].dropped, 8);
	assert_row(rows[2], "period", 7, "app", 1000);
}

static void a_command_is_followed_from_its_exec_to_its_childs_exit(void **state)
{
	struct bench *bench = bench_new(state, METHOD_FILTERED);
	const struct row *rows;

	known(bench, 7, 7, "pmusamp")->awaits_exec = true;
	sample(bench, 0, RENAME, 7, 300, 0);
	name(bench, 0, 7, "app", true);
	life(bench, 0, PERF_RECORD_FORK, 8, 8, 7);
	sample(bench, 0, SWITCH, 7, 800, 0);
	life(bench, 0, PERF_RECORD_FORK, 21, 21, 20);
	sample(bench, 0, SWITCH, 21, 900, 0);
	sample(bench, 1, RENAME, 8, 40, 0);
	name(bench, 1, 8, "worker", false);
	life(bench, 1, PERF_RECORD_EXIT, 8, 8, 7);
	sample(bench, 1, SWITCH, PMUSAMP_NO_ID, 100, 0);
	rows = collect(bench, 3);
	assert_row(rows[0], "switch", 7, "app", 500);
	assert_row(rows[1], "rename", 8, "app", 40);
	assert_row(rows[2], "exit", 8, "worker", 60);
}

static void a_sample_amid_an_exec_does_not_cost_its_row(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);
	const struct row *rows;

	known(bench, 7, 7, "app");
	sample(bench, 0, RENAME, 7, 900, 0);
	sample(bench, 0, TRIGGER, 7, 1000, 0);
	name(bench, 0, 7, "next", true);
	sample(bench, 0, TRIGGER, 7, 2000, 0);
	rows = collect(bench, 3);
	assert_row(rows[0], "period", 7, "app", 1000);
	assert_row(rows[1], "exec", 7, "app", 0);
	assert_row(rows[2], "period", 7, "next", 1000);
}

static void children_have_totals_of_their_own_on_each_cpu(void **state)
{
	struct bench *bench = bench_new(state, METHOD_THREADS);
	const struct row *rows;

	known(bench, 7, 7, "app");
	life(bench, 0, PERF_RECORD_FORK, 7, 8, 7);
	sample(bench, 0, TRIGGER, 7, 1000, 0);
	sample(bench, 0, SWITCH, 8, 200, 0);
	sample(bench, 1, TRIGGER, 8, 1000, 0);
	sample(bench, 0, TRIGGER, 8, 1000, 0);
	/* Thread 8 calls exec: thread 7 exits, and 8 goes on under its id. */
	life(bench, 0, PERF_RECORD_EXIT, 7, 7, 1);
	name(bench, 0, 7, "next", true);
	sample(bench, 0, TRIGGER, 7, 2000, 0);
	rows = collect(bench, 5);
	assert_row(rows[1], "switch", 8, "app", 200);
	assert_row(rows[2], "period", 8, "app", 1000);
	assert_row(rows[3], "period", 8, "app", 800);
	assert_row(rows[4], "period", 7, "next", 1000);
	assert_int_equal(rows[3].dur_ns, 800);
	assert_int_equal(rows[4].interval, 3);
	assert_int_equal(bench->sets[0].sum->counts[0], 3000);
}

static void threads_that_exited_long_ago_are_forgotten(void **state)
{
	struct bench *bench = bench_new(state, METHOD_CPUS);

	known(bench, 1, 1, "init");
	for (u32 tid = 2; tid < 20000; tid++) {
		life(bench, 0, PERF_RECORD_FORK, tid, tid, 1);
		life(bench, 0, PERF_RECORD_EXIT, tid, tid, 1);
	}
	assert_null(threads_find(bench->decoder.threads, 10000));
	assert_non_null(threads_find(bench->decoder.threads, 19999));
	assert_non_null(threads_find(bench->decoder.threads, 1));
}

int main(void)
{
#define BENCH(name) cmocka_unit_test_teardown(name, bench_free)
	const struct CMUnitTest tests[] = {
		BENCH(a_cpus_totals_become_deltas_of_one_thread_each),
		BENCH(a_run_of_samples_notices_each_change),
		BENCH(a_delta_past_32_bits_is_kept),
		BENCH(counts_read_out_of_order_never_go_back),
		BENCH(only_the_stretch_without_samples_is_throttled),
		BENCH(a_sample_that_is_a_period_late_may_be_the_last),
		BENCH(lost_samples_keep_their_counts_under_no_thread),
		BENCH(a_command_is_followed_from_its_exec_to_its_childs_exit),
		BENCH(a_sample_amid_an_exec_does_not_cost_its_row),
		BENCH(children_have_totals_of_their_own_on_each_cpu),
		BENCH(threads_that_exited_long_ago_are_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
