// SPDX-License-Identifier: GPL-2.0
/* What --keep-last holds, beside the whole of the same capture. */
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/history/history.h"
#include "exported.h"
#include "symbols/symbols.h"
#include "trace/trace.h"

#define NR_CPUS		3
#define ROUND_NS	NSEC_PER_MSEC
#define NR_SLOTS	6
#define SERVER		100
#define PLENTY		((size_t)1 << 30)
#define TEXT		0x400000
#define PAGE		UINT64_C(0x1000)
/* No source writes these yet. */
#define NEW_IN_STREAM	60
#define NEW_IN_SIDEBAND	100

/*
 * A server that forks children, some of which exec. All map files, mark regions and move
 * among CPUs. The clocks jump, and a row's records are often in several blocks.
 */
struct machine {
	u64 random;
	u64 now;
	unsigned int rounds_left;
	u32 next_pid;
	struct {
		u32 pid;
		unsigned int depth;
	} tasks[NR_SLOTS];
	struct machine_cpu {
		u64 ticks;
		unsigned int slot;
		u8 reason;		/* of the row whose first records have been written */
	} cpus[NR_CPUS];
};

static u32 below(struct machine *m, u32 limit)
{
	m->random = m->random * 6364136223846793005 + 1442695040888963407;
	return (m->random >> 32) * limit >> 32;
}

static void put_process(struct synth *synth, u8 type, u32 pid, u64 ns)
{
	synth_sideband(synth, &(struct pmusamp_process){ { type, 0, sizeof(struct pmusamp_process) }, pid, ns, SERVER });
}

static void put_map(struct synth *synth, u32 pid, u64 ns, u64 start, u64 length, u32 file)
{
	g_autofree struct pmusamp_map *map = g_malloc0(sizeof(*map) + 32);

	*map = (struct pmusamp_map){ { PMUSAMP_RECORD_MAP, 0, sizeof(*map) + 32 }, pid, ns, start, length };
	g_snprintf(map->path, 32, "/nowhere/lib%u", file);
	synth_sideband(synth, map);
}

static void put_context(struct synth *synth, u32 cpu)
{
	struct machine *m = synth->data;
	u32 pid = m->tasks[m->cpus[cpu].slot].pid;
	g_autofree char *comm = g_strdup_printf("task%u", pid);

	synth_context(synth, cpu, m->cpus[cpu].ticks, pid, pid, comm, 1 + below(m, 1000));
}

static void put_marker(struct synth *synth, u32 cpu, unsigned int depth)
{
	struct {
		struct pmusamp_marker marker;
		char name[16];
	} record = { { { PMUSAMP_RECORD_MARKER, 0, sizeof(record) } } };

	g_snprintf(record.name, sizeof(record.name), "depth%u", depth);
	synth_record(synth, cpu, &record);
}

static void begin_row(struct synth *synth, u32 cpu)
{
	struct machine *m = synth->data;
	struct machine_cpu *c = &m->cpus[cpu];
	unsigned int *depth = &m->tasks[c->slot].depth, dice = below(m, 16);

	c->reason = PERIOD_U;
	if (dice == 0 && *depth < 4) {
		c->reason = PMUSAMP_REASON_BEGIN;
		put_marker(synth, cpu, (*depth)++);
	} else if (dice == 1 && *depth) {
		c->reason = PMUSAMP_REASON_END;
		put_marker(synth, cpu, --*depth);
	} else if (dice == 2) {
		synth_record(synth, cpu, &(struct pmusamp_entry){ { PMUSAMP_RECORD_ENTRY, PMUSAMP_ENTRY_IRQ, 8 } });
	} else if (dice < 9) {
		synth_callers(synth, cpu, (const u64[]){ TEXT + below(m, 8 * PAGE), TEXT + 1 }, 1 + below(m, 2));
	}
}

static void end_row(struct synth *synth, u32 cpu)
{
	struct machine *m = synth->data;
	struct machine_cpu *c = &m->cpus[cpu];
	const u64 *counts = COUNTS(10000 + below(m, 99), 5000 + below(m, 99), below(m, 9999), below(m, 999));
	u32 ticks = 20000 + below(m, 60000);
	u64 ip = TEXT + below(m, 8 * PAGE);

	c->ticks += ticks;
	if (c->reason != PERIOD_U || below(m, 10))
		synth_sample(synth, cpu, c->reason, ticks, ip, counts);
	else
		synth_row(synth, cpu, &(struct pmusamp_row){ .header.info = PERIOD_U, .triggers = 1, .ticks = c->ticks, .ip = ip,
							     .interval = 7, .work[PMUSAMP_WORK_USER] = 1 }, counts);
	if (!below(m, 12))
		synth_clock(synth, cpu, 0, c->ticks, c->ticks - 2000 + below(m, 4000), BIT(32) + below(m, 1 << 20));
	if (!below(m, 20))
		put_context(synth, cpu);
	c->reason = 0;
}

static void replace_child(struct synth *synth, unsigned int slot)
{
	struct machine *m = synth->data;
	u32 *pid = &m->tasks[slot].pid;

	if (*pid) {
		synth_context(synth, 0, m->now - 20000, *pid, *pid, "leaving", 0);
		while (m->tasks[slot].depth) {
			put_marker(synth, 0, --m->tasks[slot].depth);
			synth_sample(synth, 0, PMUSAMP_REASON_END, 100, 0, COUNTS(1, 1));
		}
		synth_sample(synth, 0, PMUSAMP_REASON_EXIT, 100, 0, COUNTS(1, 1));
		put_process(synth, PMUSAMP_RECORD_EXIT, *pid, m->now - 10000);
	}
	*pid = m->next_pid++;
	put_process(synth, PMUSAMP_RECORD_FORK, *pid, m->now - 9000);
	if (below(m, 2)) {
		put_process(synth, PMUSAMP_RECORD_EXEC, *pid, m->now - 8000);
		put_map(synth, *pid, m->now - 7000, TEXT, 6 * PAGE, *pid);
	}
}

static void add_round(struct synth *synth)
{
	struct machine *m = synth->data;
	unsigned int first = below(m, NR_SLOTS), running = BIT(NR_CPUS) - 1;

	if (!m->rounds_left)
		return;
	m->rounds_left--;
	for (u32 cpu = 0; cpu < NR_CPUS; cpu++) {
		m->cpus[cpu] = (struct machine_cpu){ m->now + 5000, (first + cpu) % NR_SLOTS };
		put_context(synth, cpu);
	}
	put_map(synth, m->tasks[below(m, NR_SLOTS)].pid, m->now + below(m, ROUND_NS / 2), TEXT + below(m, 6) * PAGE,
		(1 + below(m, 3)) * PAGE, m->rounds_left);
	m->now += ROUND_NS;
	while (running) {
		u32 cpu = below(m, NR_CPUS);

		if (m->cpus[cpu].reason)
			end_row(synth, cpu);
		else if (m->cpus[cpu].ticks + 120000 < m->now)
			begin_row(synth, cpu);
		else
			running &= ~BIT(cpu);
	}
	replace_child(synth, 1 + below(m, NR_SLOTS - 1));
	/* As the module's does, it lags. */
	synth_watermark(synth, m->now - ROUND_NS / 3);
	synth->outcome.end_ns = m->now;
}

static struct synth *machine_new(unsigned int rounds)
{
	struct synth *synth = synth_new();
	struct machine *m = g_new(struct machine, 1);

	*m = (struct machine){ 1, SYNTH_EPOCH + ROUND_NS, rounds, SERVER + 1, .tasks[0].pid = SERVER };
	synth->data = m;
	synth->refill = add_round;
	synth->info->regions = true;
	synth->info->callchains = true;
	put_map(synth, SERVER, 0, TEXT, 8 * PAGE, 0);
	for (unsigned int slot = 1; slot < NR_SLOTS; slot++)
		replace_child(synth, slot);
	return synth;
}

/* Reads @feed up to a watermark past @until_ns. Returns whether all that was wanted found room. */
static bool fill(struct history *history, struct feed *feed, u64 until_ns)
{
	struct block block;
	bool fitted = true;

	do {
		assert_true(feed->next(feed, &block, NULL));
		history_add(history, &block);
		if (block.type == BLOCK_WATERMARK)
			fitted &= history_trim(history, MIN(block.ns, until_ns));
	} while (block.type != BLOCK_END && !(block.type == BLOCK_WATERMARK && block.ns > until_ns));
	return fitted;
}

/* All that the rows which end in a stretch of time have. The feed's totals are checked too. */
static char *rows_between(struct feed *feed, u64 from_ns, u64 to_ns)
{
	OWNED(rows) *rows = rows_new(feed, true);
	OWNED(symbols) *symbols = symbols_new(rows);
	GString *text = g_string_new(NULL);
	enum rows_step step;
	const struct row *r;

	while ((step = rows_next(rows, &r, NULL)) > ROWS_END) {
		if (step != ROWS_ROW || r->time_ns <= from_ns || r->time_ns > to_ns)
			continue;
		g_string_append_printf(text, "%" PRIu64 " %" PRIu64 " %u %u %s %d %" PRIu64 " %s %s %s+%" PRIx64, r->time_ns,
				       r->dur_ns, r->cpu, r->tid, r->comm, r->reason, r->interval, r->region ?: "-",
				       r->entry ?: "-", symbols_of_row(symbols, r)->dso, symbols_offset_of_row(symbols, r));
		for (unsigned int i = 0; i < feed->info->nr_columns; i++)
			g_string_append_printf(text, " %" PRIu64, r->values[i]);
		for (unsigned int i = 0; i < r->nr_callers; i++)
			g_string_append_printf(text, " %" PRIx64, r->callers[i]);
		g_string_append_c(text, '\n');
	}
	assert_int_equal(ROWS_END, step);
	return g_string_free(text, FALSE);
}

static void assert_is_part(struct feed *part, unsigned int rounds, u64 from_ns, u64 to_ns)
{
	OWNED(synth) *whole = machine_new(rounds);
	g_autofree char *expected = rows_between(&whole->feed, from_ns, to_ns);
	g_autofree char *kept = rows_between(part, 0, UINT64_MAX);

	assert_non_null(strstr(expected, " lib"));
	assert_string_equal(expected, kept);
}

static char *warnings_of(struct feed *feed)
{
	OWNED(rows) *rows = rows_new(feed, true);
	GString *text = g_string_new(NULL);
	g_autoptr(GArray) warnings = NULL;
	const struct row *row;

	while (rows_next(rows, &row, NULL) > ROWS_END)
		;
	warnings = rows_warnings(rows);
	for_each_warning(warning, warnings)
		g_string_append_printf(text, "%s\n", warning->text);
	return g_string_free(text, FALSE);
}

/* Takes @feed. */
static struct feed *through_file(struct feed *feed, bool compressed)
{
	int fd = memfd_create("trace", MFD_CLOEXEC);
	g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);

	assert_true(trace_write(feed, fd, "memory", compressed, NULL));
	feed_free(feed);
	feed = trace_open(path, NULL, NULL);
	assert_non_null(feed);
	close(fd);
	return feed;
}

TEST(the_kept_rows_are_the_last_of_the_whole)
{
	for (u64 keep_ns = 400003; keep_ns < 24 * ROUND_NS; keep_ns += 712347) {
		OWNED(synth) *synth = machine_new(20);
		OWNED(history) *history = history_new(synth->info, keep_ns, PLENTY, NULL);
		OWNED(feed) *last = NULL;

		assert_true(fill(history, &synth->feed, UINT64_MAX));
		last = through_file(history_end(history, &synth->outcome), keep_ns % 8 == 0);
		assert_int_equal(keep_ns < 21 * ROUND_NS ? synth->outcome.end_ns - keep_ns : 0, last->info->start_ns);
		assert_is_part(last, 20, synth->outcome.end_ns - keep_ns, UINT64_MAX);
	}
}

TEST(a_part_from_the_middle_stays_whole_while_the_capture_goes_on)
{
	const u64 keep_ns = 2500000;
	OWNED(synth) *synth = machine_new(40);
	OWNED(history) *history = history_new(synth->info, keep_ns, PLENTY, NULL);
	struct feed *parts[16];
	u64 ends[G_N_ELEMENTS(parts)];

	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		ends[i] = SYNTH_EPOCH + 4 * ROUND_NS + i * 2123457;
		fill(history, &synth->feed, ends[i]);
		parts[i] = history_until(history, ends[i]);
	}
	fill(history, &synth->feed, UINT64_MAX);
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
		assert_is_part(parts[i], 40, ends[i] - keep_ns, ends[i]);
		assert_int_equal(ends[i], parts[i]->outcome->end_ns);
		feed_free(parts[i]);
	}
}

TEST(regions_that_are_open_at_either_end_bring_no_warning)
{
	OWNED(synth) *synth = machine_new(20);
	OWNED(history) *history = history_new(synth->info, 2 * ROUND_NS, PLENTY, NULL);
	u64 end_ns = SYNTH_EPOCH + 15 * ROUND_NS;
	OWNED(feed) *part = NULL;
	g_autofree char *warnings = NULL;

	fill(history, &synth->feed, end_ns);
	part = through_file(history_until(history, end_ns), false);
	warnings = warnings_of(part);
	assert_string_equal("", warnings);
	assert_true(part->outcome->earlier_markers);
}

static struct synth *two_stretches(void)
{
	struct synth *synth = synth_new();

	synth_context(synth, 0, SYNTH_EPOCH, 1, 1, "app", 1);
	synth_row(synth, 0, &(struct pmusamp_row){ .header.info = PMUSAMP_REASON_LOST, .ticks = SYNTH_EPOCH + 1000,
						   .dropped = 5, .work[PMUSAMP_WORK_USER] = 5 }, COUNTS(900, 900));
	synth_record(synth, 0, &(struct pmusamp_entry){ { NEW_IN_STREAM, 0, 8 }, 1 });
	synth_record(synth, 0, &(struct pmusamp_entry){ { NEW_IN_STREAM, 0, 8 }, 2 });
	synth_sideband(synth, &(struct pmusamp_entry){ { NEW_IN_SIDEBAND, 0, 8 }, 3 });
	synth_sideband(synth, &(struct pmusamp_entry){ { NEW_IN_SIDEBAND, 0, 8 }, 3 });
	synth_sample(synth, 0, PERIOD_U | PMUSAMP_INFO_THROTTLED, 4000, 1, COUNTS(50, 50));
	synth_watermark(synth, SYNTH_EPOCH + 5000);
	synth_sample(synth, 0, PERIOD_U, 1000, 1, COUNTS(30, 20));
	synth_sample(synth, 0, PMUSAMP_REASON_STOP, 1500, 0, COUNTS(4, 3));
	synth_watermark(synth, SYNTH_EPOCH + 8000);
	return synth;
}

TEST(the_outcome_is_of_the_kept_rows)
{
	OWNED(synth) *synth = two_stretches();
	OWNED(history) *history = history_new(synth->info, 3000, PLENTY, NULL);
	OWNED(feed) *last = NULL;
	g_autofree char *warnings = NULL;

	synth->outcome.exit_status = 7;
	synth->outcome.warnings = (char *[]){ "a CPU came late", NULL };
	fill(history, &synth->feed, UINT64_MAX);
	last = through_file(history_end(history, &synth->outcome), false);
	warnings = warnings_of(last);
	assert_string_equal("in the whole run, a CPU came late\n", warnings);
	assert_int_equal(1, last->outcome->samples);
	assert_int_equal(34, last->outcome->totals[0].counts[SYNTH_CYCLES]);
	assert_int_equal(2500, last->outcome->counted_ns);
	assert_int_equal(7, last->outcome->exit_status);
}

TEST(the_remainder_of_a_whole_run_brings_a_warning)
{
	for (int by_perf = 0; by_perf < 2; by_perf++) {
		OWNED(synth) *synth = two_stretches();
		OWNED(history) *history = history_new(synth->info, 3000, PLENTY, NULL);
		OWNED(feed) *last = NULL;
		g_autofree char *warnings = NULL;

		if (by_perf)
			g_strlcpy(synth->info->source, "perf", sizeof("perf"));
		synth_context(synth, 1, SYNTH_EPOCH + 6000, PMUSAMP_NO_ID, PMUSAMP_NO_ID, "", 0);
		synth_sample(synth, 1, PMUSAMP_REASON_STOP, 2000, 0, COUNTS(4, 3));
		fill(history, &synth->feed, UINT64_MAX);
		last = through_file(history_end(history, &synth->outcome), false);
		warnings = warnings_of(last);
		assert_int_equal(by_perf, !!strstr(warnings, "the totals are of more than was kept"));
	}
}

TEST(bins_start_where_the_kept_time_does)
{
	OWNED(synth) *synth = two_stretches();
	OWNED(history) *history = history_new(synth->info, 3000, PLENTY, NULL);
	OWNED(feed) *last = NULL;
	g_autofree char *text = NULL;

	fill(history, &synth->feed, UINT64_MAX);
	last = history_end(history, &synth->outcome);
	text = exported(last, (struct export_spec){ .bin.size = 2000, .fields = "elapsed_ns,dur_ns,cycles_u" }, NULL);
	assert_string_equal("elapsed_ns,dur_ns,cycles_u\n6000,1000,20\n8000,2000,3\n", text);
}

TEST(records_of_new_types_are_carried_over)
{
	OWNED(synth) *synth = two_stretches();
	OWNED(history) *history = history_new(synth->info, 3000, PLENTY, NULL);
	g_autoptr(GString) found = g_string_new(NULL);
	OWNED(feed) *last = NULL;
	struct block block;

	fill(history, &synth->feed, UINT64_MAX);
	last = history_end(history, &synth->outcome);
	while (last->next(last, &block, NULL) && block.type != BLOCK_END) {
		for (size_t at = 0; at < block.size;) {
			const struct pmusamp_entry *record = (const void *)((const u8 *)block.data + at);

			if (record->header.type == NEW_IN_STREAM || record->header.type == NEW_IN_SIDEBAND)
				g_string_append_printf(found, "%u ", record->syscall);
			at += record->header.size;
		}
	}
	assert_string_equal("3 2 ", found->str);
}

/* The sampler's cost is learnt anew from the kept rows, so corrected counts are close and not the same. */
TEST(corrected_counts_are_those_of_the_whole_within_their_uncertainty)
{
	OWNED(synth) *synth = synth_busy(20000, 2, 1);
	OWNED(synth) *again = synth_busy(20000, 2, 1);
	OWNED(history) *history = history_new(synth->info, 10 * NSEC_PER_MSEC, PLENTY, NULL);
	g_autoptr(GArray) whole = all_rows(&again->feed, false, NULL);
	g_autoptr(GArray) kept = NULL;
	OWNED(feed) *last = NULL;
	struct row sum = {}, expected = {};

	fill(history, &synth->feed, UINT64_MAX);
	last = history_end(history, &synth->outcome);
	kept = all_rows(last, false, NULL);
	assert_in_range(kept->len, 4000, 5500);
	for (unsigned int i = 0; i < kept->len; i++) {
		row_add(&sum, &g_array_index(kept, struct row, i));
		row_add(&expected, &g_array_index(whole, struct row, whole->len - kept->len + i));
	}
	for (unsigned int i = 0; i < last->info->nr_columns; i++) {
		u64 bound = MIN(last->outcome->uncertainty[i], expected.values[i] / 100);

		assert_in_range(sum.values[i], expected.values[i] - bound, expected.values[i] + bound);
	}
}

#ifdef __SANITIZE_ADDRESS__
size_t allocated(void) __asm__("__sanitizer_get_current_allocated_bytes");
#elif __GLIBC_PREREQ(2, 33)
#define allocated() mallinfo2().uordblks
#else
#define allocated() ((size_t)mallinfo().uordblks)
#endif

TEST(memory_is_flat_while_processes_come_and_go)
{
	OWNED(synth) *synth = machine_new(4000);
	OWNED(roots) *roots = roots_new(NULL);
	size_t before = allocated(), first = 0;
	OWNED(history) *history = history_new(synth->info, 100 * ROUND_NS, PLENTY, roots);

	for (u64 round = 200; round < 4000; round += 200) {
		size_t held;

		assert_true(fill(history, &synth->feed, SYNTH_EPOCH + round * ROUND_NS));
		held = allocated() - before;
		first = first ?: held;
		assert_in_range(held, first * 95 / 100, first * 105 / 100);
		assert_in_range(history_size(history), held * 3 / 4, held * 3 / 2);
	}
}

TEST(less_is_kept_if_memory_is_short)
{
	const size_t most = 200 << 10;
	OWNED(synth) *synth = machine_new(100);
	OWNED(history) *history = history_new(synth->info, 80 * ROUND_NS, most, NULL);
	g_autofree char *warnings = NULL;
	struct feed *last;

	assert_false(fill(history, &synth->feed, UINT64_MAX));
	assert_in_range(history_size(history), most * 3 / 4, most);
	last = history_end(history, &synth->outcome);
	assert_in_range(synth->outcome.end_ns - last->info->start_ns, 4 * ROUND_NS, 20 * ROUND_NS);
	assert_is_part(last, 100, last->info->start_ns, UINT64_MAX);
	feed_free(last);
	last = history_end(history, &synth->outcome);
	warnings = warnings_of(last);
	assert_contains(warnings, " of the last 80 ms fitted in memory");
	feed_free(last);
}

TEST(endless_mappings_are_lost_and_counted)
{
	const size_t most = 100 << 10;
	OWNED(synth) *synth = synth_new();
	OWNED(history) *history = history_new(synth->info, ROUND_NS, most, NULL);
	OWNED(feed) *last = NULL;
	g_autofree char *warnings = NULL;

	for (u64 i = 1; i <= 1000; i++) {
		put_map(synth, SERVER, SYNTH_EPOCH + i * ROUND_NS, TEXT + i * PAGE, PAGE, 1);
		synth_watermark(synth, SYNTH_EPOCH + i * ROUND_NS);
	}
	assert_true(fill(history, &synth->feed, UINT64_MAX));
	assert_in_range(history_size(history), most / 5, most / 3);
	last = history_end(history, &synth->outcome);
	warnings = warnings_of(last);
	assert_contains(warnings, "records of mappings were lost");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kept_rows_are_the_last_of_the_whole),
		cmocka_unit_test(a_part_from_the_middle_stays_whole_while_the_capture_goes_on),
		cmocka_unit_test(regions_that_are_open_at_either_end_bring_no_warning),
		cmocka_unit_test(the_outcome_is_of_the_kept_rows),
		cmocka_unit_test(the_remainder_of_a_whole_run_brings_a_warning),
		cmocka_unit_test(bins_start_where_the_kept_time_does),
		cmocka_unit_test(records_of_new_types_are_carried_over),
		cmocka_unit_test(corrected_counts_are_those_of_the_whole_within_their_uncertainty),
		cmocka_unit_test(memory_is_flat_while_processes_come_and_go),
		cmocka_unit_test(less_is_kept_if_memory_is_short),
		cmocka_unit_test(endless_mappings_are_lost_and_counted),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
