// SPDX-License-Identifier: GPL-2.0
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

#include "capture/capture.h"
#include "capture/choose.h"
#include "capture/perf/probe.h"
#include "util/proc.h"

static struct request *count_page_faults(char **command)
{
	struct request *request;

	/* cmocka's skip takes no reason. */
	if (!probe_abilities(&(struct abilities){}, NULL)) {
		print_message("this user may not open perf events\n");
		skip();
	}
	request = request_new();
	request->command = command;
	request->source = SOURCE_PERF;
	request->count_only = true;
	request->quiet = true;
	assert_true(events_parse(request->events, "page-faults", NULL));
	return request;
}

static const struct outcome *drain(struct feed *feed)
{
	struct block block;

	assert_non_null(feed);
	do
		assert_true(feed->next(feed, &block, NULL));
	while (block.type != BLOCK_END);
	return feed->outcome;
}

static char *describe_process(void)
{
	g_autoptr(GDir) fds = g_dir_open("/proc/self/fd", 0, NULL);
	unsigned int nr_fds = 0;
	struct cpu_mask cpus;
	struct rlimit limit;
	sigset_t blocked;

	while (g_dir_read_name(fds))
		nr_fds++;
	getrlimit(RLIMIT_NOFILE, &limit);
	sched_getaffinity(0, sizeof(cpus), cpus.set);
	sigprocmask(SIG_BLOCK, NULL, &blocked);
	return g_strdup_printf("%u of %lu descriptors, nice %d, %d CPUs, SIGINT blocked: %d", nr_fds,
			       limit.rlim_cur, getpriority(PRIO_PROCESS, 0),
			       CPU_COUNT_S(sizeof(cpus), cpus.set), sigismember(&blocked, SIGINT));
}

TEST(captures_in_a_row_leave_the_process_as_it_was)
{
	OWNED(request) *request = count_page_faults((char *[]){ "sh", "-c", "exit 3", NULL });
	g_autofree char *before = describe_process();
	g_autofree char *after = NULL;

	for (int i = 0; i < 3; i++) {
		OWNED(feed) *feed = capture_start(request, NULL);
		const struct outcome *outcome = drain(feed);

		assert_int_equal(outcome->exit_status, 3);
		assert_true(outcome->totals[0].counts[0] > 10);
		assert_false(capture_interrupted(feed));
	}
	after = describe_process();
	assert_string_equal(before, after);
}

TEST(a_child_that_is_not_the_command_is_left_alone)
{
	OWNED(request) *request = count_page_faults((char *[]){ "sleep", "0.02", NULL });
	OWNED(feed) *feed = NULL;
	pid_t other = fork();
	int status;

	if (!other)
		_exit(9);
	feed = capture_start(request, NULL);
	assert_int_equal(drain(feed)->exit_status, 0);
	assert_int_equal(waitpid(other, &status, 0), other);
	assert_int_equal(WEXITSTATUS(status), 9);
}

TEST(a_stop_ends_the_command_too)
{
	OWNED(request) *request = count_page_faults((char *[]){ "sleep", "100", NULL });
	OWNED(feed) *feed = capture_start(request, NULL);

	assert_non_null(feed);
	capture_stop(feed);
	assert_int_equal(drain(feed)->exit_status, 128 + SIGTERM);
}

TEST(no_target_is_a_wrong_call)
{
	OWNED(request) *request = request_new();
	g_autoptr(GError) error = NULL;

	assert_null(capture_start(request, &error));
	assert_true(g_error_matches(error, PMUSAMP_ERROR, ERROR_USAGE));
}

static void assert_described(const struct capture_info *info, const char *expected)
{
	g_autofree char *text = describe_capture(info);

	assert_string_equal(text, expected);
}

TEST(the_overhead_follows_from_the_measured_cost)
{
	OWNED(capture_info) *info = capture_info_new(NULL);

	info->source = g_strdup("module");
	info->calibrated = true;
	info->nr_counters = 1;
	info->counters[0] = (struct counter_info){ g_strdup("cycles"), QUANTITY_CYCLES,
						   PMUSAMP_RING_BOTH, 10000 };
	info->core_types[0].costs[PMUSAMP_WORK_USER][0] = (struct cost){ 1100, 150 };
	info->core_types[0].cost_ns[PMUSAMP_WORK_USER] = 500;
	assert_described(info, "module source, a sample every 10,000 cycles; expected overhead 12.5%");
	info->counters[0].modes = PMUSAMP_RING_USER;
	assert_described(info, "module source, a sample every 10,000 cycles; expected overhead 500 ns a sample");
	info->counters[0].period = 0;
	assert_described(info, "module source, counting with no samples");
	info->interval_ns = 10000;
	assert_described(info, "module source, a sample every 10 us; expected overhead 5.0%");
}

static void assert_volume(const struct capture_info *info, const char *expected)
{
	g_autofree char *text = describe_volume(info);

	assert_string_equal(text, expected);
}

TEST(the_volume_follows_from_the_rate)
{
	OWNED(capture_info) *info = capture_info_new(NULL);

	info->nr_counters = 4;
	info->counters[0] = (struct counter_info){ g_strdup("cycles"), QUANTITY_CYCLES, PMUSAMP_RING_BOTH, 9000 };
	info->core_types[0].clock_khz = 3000000;
	info->core_types[0].cost_ns[PMUSAMP_WORK_USER] = 1000;
	/* 250,000 samples of 32 bytes. */
	assert_volume(info, "about 7.63 MiB of samples a second from each busy CPU");
	info->whole_cpus = true;
	info->nr_cpus = 256;
	assert_volume(info, "about 7.63 MiB of samples a second from each busy CPU, or 1.91 GiB from all 256");
	info->counters[0].quantity = QUANTITY_OTHER;
	assert_volume(info, "32 bytes a sample");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(captures_in_a_row_leave_the_process_as_it_was),
		cmocka_unit_test(a_child_that_is_not_the_command_is_left_alone),
		cmocka_unit_test(a_stop_ends_the_command_too),
		cmocka_unit_test(no_target_is_a_wrong_call),
		cmocka_unit_test(the_overhead_follows_from_the_measured_cost),
		cmocka_unit_test(the_volume_follows_from_the_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
