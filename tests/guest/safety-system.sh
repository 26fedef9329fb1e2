# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout and stderr
# What can happen to the machine in mid-capture.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

setup() {
	load_without_watchdog
	labctl set lose_state 1
}

# assert_samples_on CPU: the target is sampled there now.
assert_samples_on() {
	local before

	need_exact_time
	before=$(labctl get watched_nmis "$1")
	run_target 0.02 "$1"
	assert_at_least $((before + 5)) "$(labctl get watched_nmis "$1")" "PMIs on CPU $1"
}

test_a_cpu_goes_and_comes_back() {
	need_cpus 2
	begin_held_capture -e cycles=100000
	taskset -cp 1 "${got[target]}" >/dev/null
	# 5.10 lets a thread run on after its CPU's modules have stopped: see support.md.
	[[ $LAB_KERNEL == 5.10 ]] || kill -CONT "${got[target]}"
	set_online 1 0
	kill -STOP "${got[target]}"
	set_online 1 1
	assert_samples_on 1
	end_capture
	assert_whole
}

test_a_cpu_that_was_offline_joins() {
	need_cpus 2
	set_online 1 0
	begin_held_capture -e cycles=100000
	set_online 1 1
	assert_samples_on 1
	set_online 1 0
	end_capture
	assert_whole
}

test_the_timer_through_hotplug() {
	need_cpus 2
	begin_capture -a -I 1000000 sleep 100
	set_online 1 0
	set_online 1 1
	pause 0.5
	end_capture
	assert_equal "none 1" "${got[cause]} ${got[offline]}" "the cause and the offline rows"
	assert_at_least 100 "${got[samples_1]}" "samples on CPU 1"
}

firmware_takes_the_last_counter_of_cpu_1() {
	labctl set firmware 1
	defer labctl poke 1 "$LAST_SELECT" 0
	set_online 1 0
	set_online 1 1
}

test_a_cpu_that_comes_back_with_firmware_on_a_spare_counter() {
	need_cpus 2
	begin_held_capture -e cycles=100000
	firmware_takes_the_last_counter_of_cpu_1
	assert_samples_on 1
	end_capture
	assert_whole
	assert_matches '^0x4300(3c|76)$' "$(labctl peek 1 "$LAST_SELECT")" "firmware's register"
}

test_a_cpu_that_comes_back_with_firmware_on_one_of_ours() {
	need_cpus 2
	begin_held_capture "${EVERY_COUNTER[@]}"
	firmware_takes_the_last_counter_of_cpu_1
	await_capture
	assert_equal "firmware 1" "${got[cause]} ${got[cpu]}" "the cause and its CPU"
}

test_suspend_and_resume() {
	begin_held_capture -e cycles=100000
	suspend_to core
	assert_samples_on 0
	assert_samples_on $((LAB_CPUS - 1))
	end_capture
	assert_whole
}

test_the_timer_through_suspend() {
	begin_capture -a -I 10000000 sleep 100
	suspend_to core
	end_capture
	assert_equal "none $LAB_CPUS $LAB_CPUS" "${got[cause]} ${got[suspend]} ${got[stop]}" \
		"the cause, and the rows that the suspend and the stop ended"
}

test_rmmod_is_refused_while_in_use() {
	begin_held_capture -e cycles=50000
	assert_status 1 rmmod pmusamp
	assert_matches "in use" "$stderr"
	run_target 0.002
	end_capture
	assert_whole
	rmmod pmusamp
}

test_a_target_that_exits() {
	capture -e cycles=20000 workload family 2M
	assert_whole
	assert_equal 20 "${got[exit]}" "exit rows"
}

test_a_target_whose_second_thread_execs() {
	capture -e cycles=20000 workload exec 1M
	assert_whole
}

# Far more children than the table has room for, but few at a time.
test_a_target_that_forks_without_end() {
	capture -e cycles=20000 -t 16 workload forks 100
	assert_whole
	assert_equal 101 "${got[exit]}" "exit rows"

	begin_capture -e cycles=20000 -t 16 workload forks 0
	pause 0.02
	end_capture
	assert_equal none "${got[cause]}" "the cause of the end"
}

test_a_reader_that_stands_still_loses_no_count() {
	begin_held_capture -e cycles=10000 -r 8
	kill -STOP "$capture_pid"
	run_target 0.05
	kill -CONT "$capture_pid"
	end_capture
	assert_whole
	assert_at_least 1 "${got[lost]}" "lost rows"
}

# With slow accesses, nearly every periodic check falls due in the probe, and so comes just after it.
test_a_check_in_the_middle_of_a_rename() {
	labctl set trap 300000
	# shellcheck disable=SC2016 # for the inner shell
	capture -e cycles:u=1000000000 bash -c 'for i in {1..200}; do printf $i >/proc/self/comm; done'
	assert_equal 200 "${got[rename]}" "rows that a rename ended"
}
