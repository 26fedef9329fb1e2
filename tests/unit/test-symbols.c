// SPDX-License-Identifier: GPL-2.0
/* Names addresses of this very program, mapped where each test says. */
#include <stdlib.h>
#include <unistd.h>

#include "capture/mappings/snapshot.h"
#include "expect.h"
#include "symbols/spaces.h"
#include "symbols/symbols.h"
#include "symbols/symtab.h"
#include "synth.h"
#include "util/proc.h"

#define ELSEWHERE UINT64_C(0x100000)	/* as by ASLR or KASLR */

/* A trace of nothing but sideband, which all comes before the first row. */
struct bench {
	struct synth *synth;
	GByteArray *records;
	struct snapshot *snapshot;
	struct rows *rows;
	struct symbols *symbols;
	GString *notices;
	struct notices list;
};

static void keep_notice(const char *message, void *notices)
{
	g_string_append_printf(notices, "%s\n", message);
}

static int setup(void **state)
{
	struct bench *bench = g_new0(struct bench, 1);

	bench->synth = synth_new();
	bench->records = g_byte_array_new();
	bench->snapshot = snapshot_new(bench->records, false);
	bench->notices = g_string_new(NULL);
	*state = bench;
	return 0;
}

static int teardown(void **state)
{
	struct bench *bench = *state;

	g_clear_pointer(&bench->symbols, symbols_free);
	g_clear_pointer(&bench->rows, rows_free);
	synth_free(bench->synth);
	snapshot_free(bench->snapshot);
	g_byte_array_unref(bench->records);
	g_string_free(bench->notices, true);
	g_free(bench);
	return 0;
}

#define for_each_map(map, bench)							\
	for (struct pmusamp_map *map = (void *)(bench)->records->data;			\
	     (u8 *)map < (bench)->records->data + (bench)->records->len;		\
	     map = (void *)((u8 *)map + map->header.size))

static void put_process(struct bench *bench, u8 type, u32 pid, u64 ns, u32 parent)
{
	struct pmusamp_process record = { { type, 0, sizeof(record) }, pid, ns, parent };

	synth_sideband(bench->synth, &record);
}

static void measure_self(struct bench *bench)
{
	g_autoptr(GArray) tids = g_array_new(false, false, sizeof(u32));

	proc_threads(getpid(), tids);
	assert_true(snapshot_process(bench->snapshot, getpid(), tids, 0));
}

static void play(struct bench *bench)
{
	const struct row *none;

	for_each_map(record, bench)
		synth_sideband(bench->synth, record);
	bench->rows = rows_new(synth_feed(bench->synth), true);
	bench->symbols = symbols_new(bench->rows);
	bench->list = (struct notices){ keep_notice, bench->notices };
	rows_feed(bench->rows)->notices = &bench->list;
	while (rows_next(bench->rows, &none, NULL) == ROWS_PAUSE)
		;
}

static const struct symbol *at(struct bench *bench, u32 pid, u64 ns, u64 ip)
{
	if (!bench->symbols)
		play(bench);
	return symbols_of_row(bench->symbols, &(struct row){ .pid = pid, .time_ns = ns, .ip = ip });
}

static void test_a_program_is_named_wherever_it_was_loaded(void **state)
{
	struct bench *bench = *state;
	u64 ip = (uintptr_t)keep_notice + ELSEWHERE;

	measure_self(bench);
	for_each_map(map, bench) {
		map->pid = 7;
		map->start += ELSEWHERE;
	}
	assert_string_equal(at(bench, 7, 1, ip)->name, "keep_notice");
	assert_string_equal(at(bench, 7, 1, ip)->dso, "test-symbols");
	assert_ptr_equal(at(bench, 7, 1, ip), at(bench, 7, 1, ip + 1));
	assert_string_equal(at(bench, 7, 1, (uintptr_t)qsort + ELSEWHERE)->name, "qsort");
	assert_false(at(bench, 8, 1, ip)->known);
	assert_string_equal(bench->notices->str, "");
}

static void test_records_take_effect_at_their_time(void **state)
{
	struct bench *bench = *state;
	u64 ip = (uintptr_t)keep_notice;
	u32 parent = getpid(), child = parent + 1;

	put_process(bench, PMUSAMP_RECORD_EXEC, child, 40, 0);
	put_process(bench, PMUSAMP_RECORD_EXIT, parent, 30, 0);
	put_process(bench, PMUSAMP_RECORD_FORK, child, 20, parent);
	measure_self(bench);

	assert_false(at(bench, child, 19, ip)->known);
	assert_true(at(bench, child, 21, ip)->known);
	assert_true(at(bench, parent, 29, ip)->known);
	assert_false(at(bench, parent, 31, ip)->known);
	assert_true(at(bench, child, 39, ip)->known);
	assert_false(at(bench, child, 41, ip)->known);
}

static void test_a_caller_is_named_by_its_call(void **state)
{
	struct bench *bench = *state;
	u64 callers[] = { (uintptr_t)keep_notice + 1, (uintptr_t)keep_notice };
	struct row row = { .pid = getpid(), .callers = callers, .nr_callers = 2 };

	measure_self(bench);
	play(bench);
	assert_string_equal(symbols_of_caller(bench->symbols, &row, 0)->name, "keep_notice");
	assert_string_not_equal(symbols_of_caller(bench->symbols, &row, 1)->name, "keep_notice");
}

static void test_another_build_is_said_once_and_not_named(void **state)
{
	struct bench *bench = *state;

	measure_self(bench);
	for_each_map(map, bench)
		map->build_id[0] ^= 1;
	assert_false(at(bench, getpid(), 1, (uintptr_t)keep_notice)->known);
	assert_string_equal(at(bench, getpid(), 1, (uintptr_t)setup)->dso, "test-symbols");
	assert_true(g_regex_match_simple("^[^\n]*test-symbols has changed[^\n]*\n$",
					 bench->notices->str, 0, 0));
}

/* The address of a function that every kernel has, and a snapshot of the kernel. */
static u64 measure_kernel(struct bench *bench)
{
	g_autofree char *kallsyms = read_setting("/proc/kallsyms");
	const char *line = kallsyms ? strstr(kallsyms, " T do_exit\n") : NULL;

	snapshot_kernel(bench->snapshot);
	if (!line || !bench->records->len) {
		print_message("the kernel's addresses are hidden from this user\n");
		return 0;
	}
	return g_ascii_strtoull(line - 16, NULL, 16);
}

static void test_the_kernel_is_named_after_a_reboot(void **state)
{
	struct bench *bench = *state;
	u64 ip = measure_kernel(bench);

	if (!ip)
		skip();
	for_each_map(map, bench)
		map->start -= ELSEWHERE;
	assert_string_equal(at(bench, 1, 1, ip - ELSEWHERE + 8)->name, "do_exit");
	assert_string_equal(at(bench, 2, 1, ip - ELSEWHERE)->dso, "[kernel]");
}

static void test_another_kernel_is_not_named(void **state)
{
	struct bench *bench = *state;
	u64 ip = measure_kernel(bench);

	if (!ip)
		skip();
	for_each_map(map, bench)
		map->build_id[0] ^= 1;
	assert_false(at(bench, 1, 1, ip)->known);
	assert_string_equal(at(bench, 1, 1, ip)->dso, "[kernel]");
	assert_non_null(strstr(bench->notices->str, "kernel differs"));
}

static void test_a_device_is_never_read(void **state)
{
	struct bench *bench = *state;

	snapshot_mapping(bench->snapshot, &(struct mapping){ .pid = 7, .start = 4096, .length = 4096,
							     .path = "/dev/zero" });
	assert_string_equal(at(bench, 7, 1, 4096)->dso, "zero");
	assert_non_null(strstr(bench->notices->str, "cannot read /dev/zero"));
}

static void test_many_missing_files_get_a_few_notices(void **state)
{
	struct bench *bench = *state;

	for (u64 i = 1; i <= 1000; i++) {
		g_autofree char *path = g_strdup_printf("/none/%" PRIu64, i);

		snapshot_mapping(bench->snapshot, &(struct mapping){ .pid = 7, .start = i * 4096,
								     .length = 4096, .path = path });
	}
	for (u64 i = 1; i <= 1000; i++)
		assert_false(at(bench, 7, 1, i * 4096)->known);
	assert_true(g_regex_match_simple("^(cannot read /none/[1-5] [^\n]*\n){5}[^\n]*more files[^\n]*\n$",
					 bench->notices->str, 0, 0));
}

static void test_a_mapping_replaces_what_it_covers(void **state G_GNUC_UNUSED)
{
	struct spaces *spaces = spaces_new();

	spaces_map(spaces, 1, &(struct vma){ 100, 200, 1000 });
	spaces_map(spaces, 1, &(struct vma){ 120, 130, 5000 });
	assert_int_equal(spaces_find(spaces, 1, 119)->offset, 1000);
	assert_int_equal(spaces_find(spaces, 1, 120)->offset, 5000);
	assert_int_equal(spaces_find(spaces, 1, 130)->offset, 1030);
	assert_null(spaces_find(spaces, 1, 99));
	assert_null(spaces_find(spaces, 1, 200));

	spaces_fork(spaces, 2, 1);
	spaces_map(spaces, 1, &(struct vma){ 90, 150, 7000 });
	assert_int_equal(spaces_find(spaces, 1, 125)->offset, 7000);
	assert_int_equal(spaces_find(spaces, 1, 150)->offset, 1050);
	assert_int_equal(spaces_find(spaces, 2, 125)->offset, 5000);
	spaces_free(spaces);
}

/* As mmap() places them. */
static void test_many_mappings_from_the_top_down(void **state G_GNUC_UNUSED)
{
	struct spaces *spaces = spaces_new();
	const u64 count = 600000;

	for (u64 i = count; i; i--)
		spaces_map(spaces, 1, &(struct vma){ 10 * i, 10 * i + 5, i });
	spaces_map(spaces, 1, &(struct vma){ 22, 10 * count + 2, 0 });
	assert_int_equal(spaces_find(spaces, 1, 21)->offset, 2);
	assert_int_equal(spaces_find(spaces, 1, 5 * count + 7)->start, 22);
	assert_int_equal(spaces_find(spaces, 1, 10 * count + 2)->offset, count + 2);
	assert_null(spaces_find(spaces, 1, 17));
	spaces_free(spaces);
}

static void test_a_function_has_its_plainest_name_and_an_end(void **state G_GNUC_UNUSED)
{
	struct symtab *symtab = symtab_new();

	symtab_add(symtab, 100, 110, "__libc_free", true);
	symtab_add(symtab, 100, 110, "free@@GLIBC_2.2.5", true);
	symtab_add(symtab, 100, 110, "cfree", true);
	symtab_add(symtab, 300, UINT64_MAX, NULL, true);
	symtab_add(symtab, 200, UINT64_MAX, "open_ended", false);
	assert_null(symtab_find(symtab, 99));
	assert_string_equal(symtab_find(symtab, 109), "free");
	assert_null(symtab_find(symtab, 110));
	assert_string_equal(symtab_find(symtab, 299), "open_ended");
	assert_null(symtab_find(symtab, 300));
	symtab_free(symtab);
}

#define bench_test(name) cmocka_unit_test_setup_teardown(name, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(test_a_program_is_named_wherever_it_was_loaded),
		bench_test(test_records_take_effect_at_their_time),
		bench_test(test_a_caller_is_named_by_its_call),
		bench_test(test_another_build_is_said_once_and_not_named),
		bench_test(test_the_kernel_is_named_after_a_reboot),
		bench_test(test_another_kernel_is_not_named),
		bench_test(test_a_device_is_never_read),
		bench_test(test_many_missing_files_get_a_few_notices),
		cmocka_unit_test(test_a_mapping_replaces_what_it_covers),
		cmocka_unit_test(test_many_mappings_from_the_top_down),
		cmocka_unit_test(test_a_function_has_its_plainest_name_and_an_end),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
