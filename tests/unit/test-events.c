// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>
#include <stdlib.h>

#include "events/events.h"
#include "expect.h"
#include "fake-sysfs.h"

#define USER	PMUSAMP_RING_USER
#define KERNEL	PMUSAMP_RING_KERNEL
#define BOTH	PMUSAMP_RING_BOTH

/* The first of the events of @list. They last until the next call. */
static const struct event *parse(const char *list, unsigned int count)
{
	static GArray *events;
	g_autoptr(GError) error = NULL;

	events = events ? g_array_set_size(events, 0) : events_new();
	assert_string_equal("", events_parse(events, list, &error) ? "" : error->message);
	assert_int_equal(count, events->len);
	return (struct event *)events->data;
}

static void check(const char *text, const char *column, u32 type, u64 config, unsigned int modes)
{
	const struct event *event = parse(text, 1);

	assert_string_equal(column, event->column);
	assert_true(event->encodings[0].present);
	assert_int_equal(type, event->encodings[0].type);
	assert_int_equal(config, event->encodings[0].config);
	assert_int_equal(modes, event->modes);
}

static void refuses(const char *list, const char *words)
{
	g_autoptr(GArray) events = events_new();
	GError *error = NULL;

	assert_false(events_parse(events, list, &error));
	assert_error(&error, ERROR_USAGE, words);
}

TEST(names_take_any_case_and_stray_spaces)
{
	fake_sysfs(FAKE_PLAIN);
	check("cycles", "cycles", PERF_TYPE_HARDWARE, 0, BOTH);
	check(" CPU-Cycles : U ", "cpu_cycles_u", PERF_TYPE_HARDWARE, 0, USER);
	check("branch-misses:uk", "branch_misses_uk", PERF_TYPE_HARDWARE, 5, BOTH);
	check("branch-misses: u k", "branch_misses_uk", PERF_TYPE_HARDWARE, 5, BOTH);
	check("l1-DCACHE-loads:k", "l1_dcache_loads_k", PERF_TYPE_HW_CACHE, 0, KERNEL);
	check("dTLB-store-misses", "dtlb_store_misses", PERF_TYPE_HW_CACHE, 0x10103, BOTH);
	check("l1d-read-miss", "l1d_read_miss", PERF_TYPE_HW_CACHE, 0x10000, BOTH);
	check("R2D4:u", "r2d4_u", PERF_TYPE_RAW, 0x2d4, USER);
	check("r0x2d4", "r0x2d4", PERF_TYPE_RAW, 0x2d4, BOTH);
	check("CS", "cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, BOTH);
	check("Sched:Sched_Switch:k", "sched_sched_switch_k", PERF_TYPE_TRACEPOINT,
	      FAKE_TRACEPOINT_ID, KERNEL);
}

TEST(terms_follow_the_formats_in_sysfs)
{
	fake_sysfs(FAKE_PLAIN);
	check("cpu/event=0xd4,umask=0x2/", "cpu_event_0xd4_umask_0x2", 4, 0x2d4, BOTH);
	check("CPU / Event = 0xD4 , edge / k", "cpu_event_0xd4_edge_k", 4, 0x400d4, KERNEL);
	check("cpu/event=0x120/", "cpu_event_0x120", 4, 0x100000020, BOTH);
	check("cpu/config=60/:u", "cpu_config_60_u", 4, 0x3c, USER);
	check("cpu/r2d4/", "cpu_r2d4", 4, 0x2d4, BOTH);
	check("Mem-Loads", "mem_loads", 4, 0x1cd, BOTH);
	assert_int_equal(3, parse("mem-loads", 1)->encodings[0].config1);
	assert_int_equal(30, parse("cpu/mem-loads,ldlat=30/", 1)->encodings[0].config1);
	fake_sysfs(FAKE_ARM);
	check("armv8_pmuv3_0/event=8/", "armv8_pmuv3_0_event_8", 8, 8, BOTH);
	check("cycles", "cycles", PERF_TYPE_HARDWARE, 0, BOTH);
}

TEST(a_period_is_no_part_of_the_column_and_a_name_is_all_of_it)
{
	const struct event *event;

	fake_sysfs(FAKE_PLAIN);
	event = parse("cycles/period=10k/u,instructions:k/period=5/,cpu/event=1,period=7/", 3);
	assert_string_equal("cycles:u", event[0].spelling);
	assert_int_equal(10000, event[0].period);
	assert_string_equal("instructions_k", event[1].column);
	assert_string_equal("cpu/event=1/", event[2].spelling);
	check("r2d4/name=Far_Loads/", "Far_Loads", 4, 0x2d4, BOTH);
	check("cpu/event=1,name='a/b, c'/u", "a/b, c", 4, 1, USER);
}

TEST(a_group_shares_out_its_rings)
{
	const struct event *event;

	fake_sysfs(FAKE_PLAIN);
	event = parse("{cycles, instructions:u}:S,{branches,cpu/event=1,umask=2/}:uS", 4);
	assert_string_equal("cycles", event[0].column);
	assert_string_equal("instructions_u", event[1].column);
	assert_string_equal("branches:u", event[2].spelling);
	assert_string_equal("cpu/event=1,umask=2/u", event[3].spelling);
	assert_int_equal(USER, event[3].modes);
}

TEST(raw_codes_are_not_corrected)
{
	const struct event *event;

	fake_sysfs(FAKE_PLAIN);
	event = parse("cpu-cycles:k,instructions,r3c,ref-cycles", 4);
	assert_int_equal(QUANTITY_CYCLES, event[0].quantity);
	assert_int_equal(QUANTITY_INSTRUCTIONS, event[1].quantity);
	assert_int_equal(QUANTITY_OTHER, event[2].quantity);
	assert_int_equal(QUANTITY_OTHER, event[3].quantity);
}

TEST(a_hybrid_has_an_encoding_for_each_core_type)
{
	const struct event *event;

	fake_sysfs(FAKE_HYBRID);
	assert_int_equal(2, nr_core_types());
	assert_string_equal("cpu_atom", core_type(1)->name);
	assert_int_equal(2, core_type(1)->cpus->len);

	event = parse("instructions,r2d4,mem-loads,slots,cpu_atom/cycles/u,cpu/event=1/", 6);
	assert_int_equal(4ULL << 32 | 1, event[0].encodings[0].config);
	assert_int_equal((u64)FAKE_ATOM_PMU << 32 | 1, event[0].encodings[1].config);
	assert_int_equal(FAKE_ATOM_PMU, event[1].encodings[1].type);
	assert_int_equal(0x1cd, event[2].encodings[0].config);
	assert_int_equal(0x5d0, event[2].encodings[1].config);
	assert_true(event[3].encodings[0].present && !event[3].encodings[1].present);
	assert_true(!event[4].encodings[0].present && event[4].encodings[1].present);
	assert_int_equal(QUANTITY_CYCLES, event[4].quantity);
	assert_true(event[5].encodings[0].present && event[5].encodings[1].present);
}

TEST(vendors_names_come_from_libpfm4)
{
#ifndef __x86_64__
	print_message("libpfm4 has Intel's tables only on x86\n");
	skip();
#endif
	fake_sysfs(FAKE_PLAIN);
	check("mem_load_retired.l1_miss:u", "mem_load_retired_l1_miss_u", 4, 0x8d1, USER);
	check("MEM_LOAD_RETIRED:L1_MISS", "mem_load_retired_l1_miss", 4, 0x8d1, BOTH);
	check("skl::mem_load_retired:l1_miss:c=1:k", "skl_mem_load_retired_l1_miss_c_1_k", 4,
	      0x10008d1, KERNEL);
	refuses("mem_load_retired.l1_mis", "'mem_load_retired.l1_miss'");
	refuses("inst_retired.any", "libpfm4 has only some of this CPU's names, and perf is not installed");
	assert_int_equal(QUANTITY_INSTRUCTIONS, parse("inst_retired.any_p", 1)->quantity);
	assert_int_equal(QUANTITY_CYCLES, parse("unhalted_core_cycles", 1)->quantity);
	assert_int_equal(QUANTITY_OTHER, parse("cpu_clk_unhalted.thread_p:c=1", 1)->quantity);
}

TEST(the_same_column_is_merged_and_a_clash_refused)
{
	fake_sysfs(FAKE_PLAIN);
	assert_int_equal(5000, parse("cycles:u,CYCLES:U,cycles/period=5000/u", 1)->period);
	refuses("cycles/period=5000/,cycles/period=6000/", "two periods");
	refuses("r1/name=a/,r2/name=A/", "both be the column");
	refuses("cycles,r2/name=cycles/", "both be the column");
	refuses("r1/name=CPU/", "has a column 'cpu' already");
}

TEST(mistakes_are_explained)
{
	g_autoptr(GString) many = g_string_new("r0");

	fake_sysfs(FAKE_PLAIN);
	refuses("cylces", "did you mean 'cycles'");
	refuses("branch_misses", "did you mean 'branch-misses'");
	refuses("zzzzzzzz", "'pmusamp list'");
	refuses("cycles:x", "'x' is not a modifier");
	refuses("page-faults:x", "'x' is not a modifier");
	refuses("cycles:pp", "precise");
	refuses("cycles:h", "hypervisor");
	refuses("cycles,", "missing");
	refuses(":u", "lacks the name");
	refuses("{cycles", "braces");
	refuses("{{cycles}}", "braces");
	refuses("cpu/event=1", "closing");
	refuses("cpu/umask=0x100/", "the most is 0xff");
	refuses("cpu/event=d4/", "needs a number");
	refuses("cpu/evnt=1/", "its terms are edge, event, ldlat, umask");
	refuses("cpu_core/event=1/", "no PMU 'cpu_core'");
	refuses("msr/tsc/", "not the core's PMU");
	refuses("cycles/period=0/", "above 0");
	refuses("cycles/period=10,000/", "comma");
	refuses("cycles/name=/", "needs a name");
	for (int i = 1; i <= MAX_EVENTS; i++)
		g_string_append_printf(many, ",r%x", i);
	refuses(many->str, "64 events at most");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_take_any_case_and_stray_spaces),
		cmocka_unit_test(terms_follow_the_formats_in_sysfs),
		cmocka_unit_test(a_period_is_no_part_of_the_column_and_a_name_is_all_of_it),
		cmocka_unit_test(a_group_shares_out_its_rings),
		cmocka_unit_test(raw_codes_are_not_corrected),
		cmocka_unit_test(a_hybrid_has_an_encoding_for_each_core_type),
		cmocka_unit_test(vendors_names_come_from_libpfm4),
		cmocka_unit_test(the_same_column_is_merged_and_a_clash_refused),
		cmocka_unit_test(mistakes_are_explained),
	};

	setenv("LIBPFM_FORCE_PMU", "skl", true);
	/* So that this machine's perf adds no names. */
	setenv("PATH", "/nonexistent", true);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
