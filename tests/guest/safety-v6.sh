# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout and stderr
#
# From Linux 6.11 on, perf's reservation does not cover perfmon 6's registers, and
# placeholders keep perf off. The other safety tests hold on those chips too.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

setup() {
	uses_placeholders || skip "it needs perfmon 6, and a kernel that knows it"
	load_without_watchdog
}

# on_each_cpu COMMAND...
on_each_cpu() {
	local cpu

	for ((cpu = 0; cpu < LAB_CPUS; cpu++)); do
		taskset -c $cpu "$@"
	done
}

assert_perf_is_not_counted() {
	assert_status 0 on_each_cpu perf stat -x, -e instructions:u neighbour loop 1M
	assert_matches '^<not counted>' "$stderr" "perf's output during a capture"
	assert_no_match '^[0-9]+,' "$stderr" "perf's output during a capture"
}

test_perf_reads_not_counted_and_status_says_so() {
	begin_held_capture -e cycles=50000
	assert_perf_is_not_counted
	assert_status 0 pmusamp status
	assert_matches 'hardware events open but do not count \(<not counted>\)' "$stdout"
	run_target 0.002
	end_capture
	assert_whole
	assert_perf_counts
}

test_a_second_pmusamp_gives_no_false_zeroes() {
	begin_held_capture -e cycles=50000
	assert_status 1 pmusamp stat -e instructions:u -- neighbour loop 1M
	assert_matches "the PMU is busy" "$stderr"
	assert_status 1 pmusamp record -o run.csv -- neighbour loop 1M
	assert_matches "the PMU is busy" "$stderr"
}

test_perf_that_was_there_first_keeps_the_pmu() {
	mkfifo running over
	perf stat -a -x, -o counts -e instructions:u -- sh -c 'echo >running; read line <over; taskset 1 workload loop 9M' &
	read -r _ <running
	assert_refused perf true
	# Its events come back at their next turn.
	pause 0.02
	echo >over
	wait $!
	assert_matches '^([0-9]{7,}),' "$(<counts)"
	assert_between 9000000 30000000 "${BASH_REMATCH[1]}" "perf's count"
}

test_a_refusal_leaves_a_tasks_pinned_event_counting() {
	local runner

	need_cpus 2
	taskset -c 1 perf stat -x, -o counts -e instructions:uD workload loop 0 &
	runner=$!
	wait_until target_has_run
	assert_status 1 taskset -c 0 minicap true
	assert_matches '^cause perf$' "$stdout"
	pause 0.02
	pkill -x workload
	wait $runner || true
	assert_matches "^$(labctl get watched_instructions)," "$(<counts)" "perf's count"
}

test_an_older_pinned_event_ends_the_capture_and_keeps_its_counter() {
	local control ack

	mkfifo control ack
	exec {control}<>control {ack}<>ack
	perf stat -C 0 -x, -o counts -e instructions:uD -D -1 --control "fd:$control,$ack" &
	echo disable >&"$control"
	read -r -u "$ack" _
	begin_held_capture -e cycles=50000
	echo enable >&"$control"
	await_capture
	assert_equal "evicted 0" "${got[cause]} ${got[cpu]}" "the cause and its CPU"
	taskset -c 0 neighbour loop 50M
	kill -INT "$(pgrep -x perf)"
	wait_until grep -q instructions counts
	assert_matches '^([0-9]+),' "$(<counts)"
	assert_between 50000000 60000000 "${BASH_REMATCH[1]}" "perf's count"
}

# As perf leaves them after an event with acr_mask: here, the trigger would zero the instructions.
test_reloads_that_perf_left_set_are_lifted_and_put_back() {
	labctl poke 0 0x1982 $((1 << 33))
	defer labctl poke 0 0x1982 0
	capture -e cycles=50000 taskset -c 0 workload loop 2M
	assert_equal none "${got[cause]}" "the cause of the end"
	# taskset's own instructions come on top.
	assert_between 0 500000 $((got[instructions] - $(labctl get watched_instructions))) "the excess"
	assert_equal 0x200000000 "$(labctl peek 0 0x1982)" "the setting afterwards"
}

test_a_cpu_that_comes_online_is_kept_from_perf() {
	need_cpus 2
	set_online 1 0
	begin_held_capture -e cycles=50000
	set_online 1 1
	assert_perf_is_not_counted
	set_online 1 0
	set_online 1 1
	assert_perf_is_not_counted
	run_target 0.002 1
	end_capture
	assert_whole
}

# Counts a whole machine that runs COMMAND. Zeroed counters would end the capture, or spoil its sum.
assert_unspoilt_by() {
	capture -a -e cycles=1000000 -e branches "$@"
	assert_equal none "${got[cause]}" "the cause of the end"
	# The shell and minicap run about 2 million before and after.
	assert_between 1000000 3000000 $(($(labctl get instructions_u) - got[instructions])) \
		"the instructions outside the rows"
}

# Before a process that has mapped an event runs, perf zeroes the counters that it has used.
test_a_process_that_may_use_rdpmc_zeroes_nothing() {
	assert_unspoilt_by perf record -qB --no-bpf-event --synth=no -e instructions:u -o perf.data \
		neighbour family 1M
}

test_rdpmc_2_zeroes_nothing() {
	local setting

	setting=$(echo /sys/bus/event_source/devices/cpu*/rdpmc)
	echo 2 >"${setting%% *}"
	defer eval "echo 1 >${setting%% *}"
	assert_unspoilt_by neighbour family 1M
}
