# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout
#
# A placeholder needs a worker to run on its CPU. For perfmon 6 and two CPUs. This
# leaves the scheduler's guards against starvation off, so it comes last in its boot.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

test_a_real_time_task_cannot_hang_the_start() {
	load_without_watchdog
	taskset -pc 0 "$BASHPID" >/dev/null
	echo -1 >/proc/sys/kernel/sched_rt_runtime_us
	echo 0 >/sys/kernel/debug/sched/fair_server/cpu1/runtime
	taskset -c 1 chrt -f 50 workload loop 0 &
	defer kill -KILL $!
	wait_until target_has_run
	assert_refused no_reservation true
	assert_matches '^cpu 1$' "$stdout"
}
