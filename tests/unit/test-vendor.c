// SPDX-License-Identifier: GPL-2.0
/* Vendors' names on a CPU that libpfm4 does not know, with a script in the place of perf. */
#include <glib/gstdio.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "events/events.h"
#include "events/perf-abi.h"
#include "events/perf-list.h"
#include "expect.h"
#include "fake-sysfs.h"

#define ENTRY(name, encoding) "  " name "   \n       [What it counts]\n        " encoding " \n"

static char *folder, *perf;

static void install_script(enum fake_machine machine, const char *commands)
{
	g_autofree char *script = g_strconcat("#!/bin/sh\n", commands, "\n", NULL);

	assert_true(g_file_set_contents(perf, script, -1, NULL));
	assert_int_equal(0, g_chmod(perf, 0700));
	setenv("PATH", folder, true);
	fake_sysfs(machine);
	perf_list_forget();
}

static void install_perf(enum fake_machine machine, const char *list)
{
	g_autofree char *commands = g_strconcat("printf %s '", list, "'", NULL);

	install_script(machine, commands);
}

/* It lasts until the next call. */
static const struct event *parse(const char *text)
{
	static GArray *events;
	g_autoptr(GError) error = NULL;

	events = events ? g_array_set_size(events, 0) : events_new();
	assert_string_equal("", events_parse(events, text, &error) ? "" : error->message);
	return (struct event *)events->data;
}

static void check(const char *text, u32 type, u64 config, enum quantity quantity)
{
	const struct event *event = parse(text);

	assert_true(event->encodings[0].present);
	assert_int_equal(type, event->encodings[0].type);
	assert_int_equal(config, event->encodings[0].config);
	assert_int_equal(quantity, event->quantity);
	assert_int_equal(0, event->period);
}

static void refuses(const char *text, enum error_code code, const char *words)
{
	g_autoptr(GArray) events = events_new();
	GError *error = NULL;

	assert_false(events_parse(events, text, &error));
	assert_error(&error, code, words);
}

TEST(each_version_of_perfs_list_is_read_and_its_period_dropped)
{
	install_perf(FAKE_PLAIN,
		     "  mem-stores OR cpu/mem-stores/    [Kernel PMU event]\n\ncache:\n"
		     ENTRY("a.new", "cpu/event=0xd1,period=0x186a3,umask=0x8/")
		     ENTRY("a.old", "cpu/umask=0x2,(null)=0x186a3,event=0xd1/")
		     ENTRY("a.any_core", "default_core/event=0xd1,umask=0x4/")
		     ENTRY("a.with_metric", "cpu/event=0xd2/  MetricName: b")
		     ENTRY("a.slow_loads", "cpu/event=0xcd,umask=0x1,ldlat=0x80/")
		     ENTRY("a.unknown_term", "cpu/event=0xc6,frontend=0x11/")
		     ENTRY("unc_clock.socket", "uncore_clock/event=0xff/"));
	check(" A.New : u", PERF_TYPE_RAW, 0x8d1, QUANTITY_OTHER);
	check("a:new", PERF_TYPE_RAW, 0x8d1, QUANTITY_OTHER);
	check("cpu/a.new/", PERF_TYPE_RAW, 0x8d1, QUANTITY_OTHER);
	check("a.old", PERF_TYPE_RAW, 0x2d1, QUANTITY_OTHER);
	check("a.any_core", PERF_TYPE_RAW, 0x4d1, QUANTITY_OTHER);
	check("a.with_metric", PERF_TYPE_RAW, 0xd2, QUANTITY_OTHER);
	assert_int_equal(0x80, parse("a.slow_loads")->encodings[0].config1);
	assert_int_equal(5000, parse("a.new/period=5000/")->period);
	refuses("a.unknown_term", ERROR_UNAVAILABLE, "does not take 'frontend=0x11'");
	refuses("unc_clock.socket", ERROR_USAGE, "there is no event");
	refuses("a.neww", ERROR_USAGE, "there is no event 'a.neww'; did you mean 'a.new'");
}

TEST(instructions_and_cycles_are_known_by_their_codes)
{
	static const char list[] =
		ENTRY("a.real", "cpu/event=0xc0,period=0x1e8483/")
		ENTRY("a.fixed0", "cpu/event=0,umask=0x1/")
		ENTRY("a.fixed1", "cpu/event=0,umask=0x2/")
		ENTRY("a.fixed2", "cpu/event=0,umask=0x3/")
		ENTRY("a.edges", "cpu/event=0x3c,edge=1/")
		ENTRY("a.amd_cycles", "cpu/event=0x76/");

	install_perf(FAKE_PLAIN, list);
	check("a.real", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, QUANTITY_INSTRUCTIONS);
	check("a.fixed0", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, QUANTITY_INSTRUCTIONS);
	check("a.fixed1", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, QUANTITY_CYCLES);
	check("a.fixed2", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, QUANTITY_OTHER);
	check("a.edges", PERF_TYPE_RAW, 0x4003c, QUANTITY_OTHER);
	check("a.amd_cycles", PERF_TYPE_RAW, 0x76, QUANTITY_OTHER);

	/* On AMD, event 0 is a real one, of the floating-point pipes. */
	install_perf(FAKE_AMD, list);
	check("a.fixed0", PERF_TYPE_RAW, 0x100, QUANTITY_OTHER);
	check("a.amd_cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, QUANTITY_CYCLES);
}

TEST(each_core_type_has_its_own_code)
{
	const struct event *event;

	install_perf(FAKE_HYBRID,
		     ENTRY("a.both", "cpu_atom/event=0x8,umask=0xe/")
		     ENTRY("a.both", "cpu_core/event=0x12,umask=0xe/")
		     ENTRY("a.small", "cpu_atom/event=0x71/")
		     ENTRY("a.half", "cpu_atom/event=0x71/")
		     ENTRY("a.half", "cpu_core/event=0xc0/")
		     ENTRY("a.work", "cpu_atom/event=0xc0/")
		     ENTRY("a.work", "cpu_core/event=0,umask=0x1/"));
	event = parse("a.both,a.small,cpu_atom/a.both/,a.half,a.work,instructions");
	assert_int_equal(0xe12, event[0].encodings[0].config);
	assert_int_equal(0xe08, event[0].encodings[1].config);
	assert_int_equal(FAKE_ATOM_PMU, event[0].encodings[1].type);
	assert_true(!event[1].encodings[0].present && event[1].encodings[1].present);
	assert_false(event[2].encodings[0].present);
	assert_int_equal(0xe08, event[2].encodings[1].config);
	assert_int_equal(QUANTITY_OTHER, event[3].quantity);
	assert_int_equal(QUANTITY_INSTRUCTIONS, event[4].quantity);
	assert_true(event_same(&event[4], &event[5]));
}

static void assert_no_names(const char *why)
{
	GError *error = NULL;

	refuses("inst_retired.any", ERROR_USAGE, why);
	refuses("inst_retired.any", ERROR_USAGE, "cpu/event=0xd1,umask=0x8/");
	refuses("branch_misses", ERROR_USAGE, "there is no event 'branch_misses'; did you mean");
	assert_null(vendor_names_origin(&error));
	assert_error(&error, ERROR_UNAVAILABLE, why);
}

TEST(the_reason_for_having_no_names_is_given)
{
	install_perf(FAKE_PLAIN, "  mem-stores OR cpu/mem-stores/    [Kernel PMU event]\n");
	assert_no_names("perf has no names for this CPU's events");
	install_script(FAKE_PLAIN, "echo 'perf not found for this kernel' >&2; exit 2");
	assert_no_names("perf failed (perf not found for this kernel)");
	install_perf(FAKE_NO_PMU, ENTRY("inst_retired.any", "cpu/event=0xc0/"));
	assert_no_names("this machine has no PMU");
	install_perf(FAKE_PLAIN, "");
	assert_int_equal(0, g_unlink(perf));
	assert_no_names("libpfm4 does not know this CPU, and perf is not installed");
}

TEST(the_origin_of_the_names_is_given)
{
	g_autofree char *expected = g_strconcat(perf, " alone, as libpfm4 does not know this CPU", NULL);
	g_autofree char *origin = NULL;

	install_perf(FAKE_PLAIN, ENTRY("a.b", "cpu/event=1/"));
	/* Some service managers start programs so. */
	signal(SIGCHLD, SIG_IGN);
	origin = vendor_names_origin(NULL);
	signal(SIGCHLD, SIG_DFL);
	assert_non_null(origin);
	assert_string_equal(expected, origin);
}

TEST(a_perf_in_the_current_directory_is_not_run)
{
	install_perf(FAKE_PLAIN, ENTRY("inst_retired.any", "cpu/event=0xc0/"));
	assert_int_equal(0, chdir(folder));
	setenv("PATH", ".::/nonexistent", true);
	assert_no_names("perf is not installed");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_version_of_perfs_list_is_read_and_its_period_dropped),
		cmocka_unit_test(instructions_and_cycles_are_known_by_their_codes),
		cmocka_unit_test(each_core_type_has_its_own_code),
		cmocka_unit_test(the_reason_for_having_no_names_is_given),
		cmocka_unit_test(the_origin_of_the_names_is_given),
		cmocka_unit_test(a_perf_in_the_current_directory_is_not_run),
	};
	int failed;

	setenv("LIBPFM_FORCE_PMU", "ix86arch", true);
	folder = g_dir_make_tmp("pmusamp-perf-XXXXXX", NULL);
	if (!folder)
		g_error("cannot make a temporary folder");
	perf = g_build_filename(folder, "perf", NULL);
	failed = cmocka_run_group_tests(tests, NULL, NULL);
	g_unlink(perf);
	g_rmdir(folder);
	return failed;
}
