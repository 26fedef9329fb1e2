# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout and stderr
# The module beside the PMU's other users.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

setup() {
	load_without_watchdog
}

test_an_idle_module_touches_nothing() {
	rmmod pmusamp
	labctl zero
	load_module
	pause 0.5
	rmmod pmusamp
	read_truth
	assert_equal 0 $((truth[rdpmc] + truth[rdmsr] + truth[wrmsr] + truth[lvt_writes])) accesses
}

test_the_watchdog_is_not_pushed_aside() {
	echo 1 >"$WATCHDOG"
	assert_refused perf true
	assert_watchdog_runs
}

test_perf_is_kept_out_and_let_back() {
	begin_capture -e cycles=50000 sleep 100
	run perf stat -x, -e instructions:u true
	assert_no_match '^[0-9]+,' "$stderr" "perf's output during a capture"
	end_capture
	assert_perf_counts
}

test_a_second_capture_is_refused() {
	begin_held_capture -e cycles=50000
	assert_refused capture true
	run_target 0.002
	end_capture
	assert_whole
}

test_registers_are_given_back_as_found() {
	local before trigger

	labctl poke 0 "$LAST_SELECT" 0x300c4
	labctl poke 0 "$FIRST_SELECT" 0x100c4
	before=$(labctl regs)
	for trigger in "-e cycles=20000 -e branches:k" "-I 50000 -e cycles"; do
		# shellcheck disable=SC2086 # several words
		capture $trigger workload loop 1M
		assert_whole
		assert_equal "$before" "$(labctl regs)" "the registers after $trigger"
	done
}

test_registers_are_given_back_after_a_refusal() {
	local before events=()

	while ((${#events[@]} < 24)); do
		events+=(-e branches)
	done
	labctl poke 0 "$FIRST_SELECT" 0x100c4
	before=$(labctl regs)
	assert_refused no_counter "${events[@]}" true
	assert_equal "$before" "$(labctl regs)" "the registers"
}

test_firmware_keeps_its_counter() {
	local cpu=$((LAB_CPUS - 1))

	labctl poke "$cpu" "$LAST_SELECT" 0x4300c0
	defer labctl poke "$cpu" "$LAST_SELECT" 0
	assert_refused firmware true
	read_findings <<<"$stdout"
	assert_equal "$cpu $LAST_SELECT 0x4300c0" "${got[cpu]} ${got[msr]} ${got[value]}" "the holder"

	capture -f -e cycles=50000 workload loop 1M
	assert_whole
	assert_equal 0x4300c0 "$(labctl peek "$cpu" "$LAST_SELECT")" "its register after -f"
}

test_rdpmc_2_is_refused() {
	local setting=/sys/bus/event_source/devices/cpu/rdpmc

	echo 2 >$setting
	defer eval "echo 1 >$setting"
	assert_refused rdpmc true
}

test_counters_that_read_zero_are_refused() {
	labctl set read_zero 1
	assert_refused dead_pmu -e cycles=50000 true
	labctl set read_zero 0
	capture -e cycles=50000 workload loop 1M
	assert_whole
}

test_an_overwritten_control_ends_the_capture() {
	local truth_then

	begin_held_capture -e cycles=50000
	run_target 0.002
	pause 0.01
	truth_then=$(labctl get watched_instructions)
	labctl poke 0 "$ENABLES" 0
	await_capture
	assert_equal "clobbered 0 $ENABLES" "${got[cause]} ${got[cpu]} ${got[msr]}" "the cause"
	assert_equal "$truth_then" "${got[instructions]}" "the instructions in the rows so far"
}

test_an_overwritten_counter_ends_the_capture() {
	local counter=0x309

	[[ $LAB_CHIP != zen* ]] || counter=0xc0010201
	begin_capture -a sleep 100
	labctl poke 0 $counter $((1 << 46))
	await_capture
	assert_equal "clobbered $counter" "${got[cause]} ${got[msr]}" "the cause"
	assert_at_most "$(labctl get instructions_u)" "${got[instructions]}" "the rows' instructions"
}
