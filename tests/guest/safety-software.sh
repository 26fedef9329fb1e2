# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout and stderr
# The module's own counting of software events and tracepoints.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

TASK_CLOCK=1:1 PAGE_FAULTS=1:2 SWITCHES=1:3

setup() {
	load_without_watchdog
	labctl set lose_state 1
}

tracepoint() {
	echo "2:$(<"/sys/kernel/tracing/events/$1/id")"
}

# The second run has 4,000 faults more. The start of a program varies by a few.
test_page_faults_with_each_kind_of_trigger() {
	local trigger few

	fix_addresses
	for trigger in "" "-e cycles=10000" "-e cycles=10000 -e cycles:u" "-I 20000"; do
		# shellcheck disable=SC2086 # several words
		capture $trigger -s $PAGE_FAULTS workload faults 1
		few=${got[software_0]}
		# shellcheck disable=SC2086
		capture $trigger -s $PAGE_FAULTS workload faults 1001
		assert_whole
		assert_near 4000 $((got[software_0] - few)) 4 "the extra page faults with '$trigger'"
	done
}

test_switches_are_the_leaving_threads() {
	# Each read of a file from the host would be a switch more.
	taskset -c 0 chrt -f 1 workload pingpong 1
	# A real-time kernel would otherwise preempt the waker while it holds the pipe.
	capture -s $SWITCHES taskset -c 0 chrt -f 1 workload pingpong 500
	assert_between 1000 1100 "${got[software_0]}" "the switches"
	assert_equal "${got[switch]}" "${got[software_0]}" "the switches, beside the rows that they ended"
}

test_the_clock_counts_a_threads_time() {
	[[ $LAB_KERNEL != debug ]] || skip "this kernel's own work would outweigh the loop"
	# The lab's CPUs take turns on one clock, so the others must stay idle.
	taskset -pc 0 "$BASHPID" >/dev/null
	capture -e cycles -s $TASK_CLOCK sh -c 'sleep 1; exec workload loop 50M'
	# 60M cycles in the loop, and the rest in the kernel and the shell.
	assert_between 60000000 70000000 "${got[software_0]}" "the nanoseconds"
}

test_a_tracepoint_counts_only_the_target() {
	[[ -d /sys/kernel/tracing/events/syscalls ]] || skip "this kernel does not trace system calls"
	neighbour syscalls 200k &
	capture -s "$(tracepoint syscalls/sys_enter_getppid)" workload syscalls 1000
	assert_equal 1000 "${got[software_0]}" "the calls"
}

test_an_event_that_perf_lacks_is_named() {
	assert_refused no_event -e cycles -s $PAGE_FAULTS -s 1:999 true
	assert_matches '^value 0x8$' "$stdout"
}

test_cgroup_switches_are_left_to_perf() {
	assert_refused needs_perf -s 1:11 true
}

test_counting_goes_on_after_hotplug_and_suspend() {
	need_cpus 2
	mkfifo go
	begin_capture -s $PAGE_FAULTS sh -c \
		'taskset -c 1 workload faults 1000; echo >go; read line <go; taskset -c 1 workload faults 1000'
	read -r _ <go
	suspend_to core
	set_online 1 0
	set_online 1 1
	pause 0.1
	echo >go
	await_capture
	assert_equal none "${got[cause]}" "the cause of the end"
	assert_between 8000 8600 "${got[software_0]}" "the page faults"
	assert_between 1 100000000 "${got[software_gap_ns]}" "the time for which they were missed"
}
