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

# firmware_holds CPU MSR VALUE
firmware_holds() {
	labctl poke "$@"
	defer labctl poke "$1" "$2" 0
}

# perf puts its first event on this counter, and so do the module's probes.
test_firmware_keeps_the_first_counter() {
	local cpu

	for cpu in 0 $((LAB_CPUS - 1)); do
		firmware_holds $cpu "$FIRST_SELECT" 0x4300c0
		begin_held_capture -e cycles=50000 -e branches
		run_target 0.002 $cpu
		assert_equal 0x4300c0 "$(labctl peek $cpu "$FIRST_SELECT")" "its register in the capture"
		end_capture
		assert_whole
		assert_equal 0x4300c0 "$(labctl peek $cpu "$FIRST_SELECT")" "its register afterwards"
		labctl poke $cpu "$FIRST_SELECT" 0
	done
}

# assert_only_force_starts VALUE CAUSE OPTION...: with the last counter held so, only -f starts the capture.
assert_only_force_starts() {
	local cpu=$((LAB_CPUS - 1))

	firmware_holds "$cpu" "$LAST_SELECT" "$1"
	assert_refused "$2" "${@:3}" true
	read_findings <<<"$stdout"
	assert_equal "$cpu $LAST_SELECT $1" "${got[cpu]} ${got[msr]} ${got[value]}" "the holder"
	assert_equal "$1" "$(labctl peek "$cpu" "$LAST_SELECT")" "its register after the refusal"

	capture -f "${@:3}" workload loop 1M
	assert_whole
	assert_equal "$1" "$(labctl peek "$cpu" "$LAST_SELECT")" "its register after -f"
}

test_firmware_keeps_a_counter_that_the_events_need() {
	assert_only_force_starts 0x4300c0 firmware "${EVERY_COUNTER[@]}"
}

test_firmware_keeps_the_interrupt() {
	local cause=firmware

	# With no reservation to go by, it looks like one of perf's.
	! uses_placeholders || cause=perf
	assert_only_force_starts 0x5300c0 $cause -e cycles=50000
}

need_fixed_counters() {
	[[ $LAB_CHIP != zen* ]] || skip "AMD has no fixed counters"
}

# Reference cycles alone, and then with the counter on which perf puts cycles.
test_firmware_keeps_its_fixed_counters() {
	local fields before

	need_fixed_counters
	for fields in 0x300 0x330; do
		firmware_holds 0 0x38d $fields
		begin_held_capture -e cycles:u=50000
		assert_equal $((fields)) $(($(labctl peek 0 0x38d) & fields * 5)) "its fields in the capture"
		before=$(labctl peek 0 0x30b)
		run_target 0.002 0
		assert_between 1000000 1000000000 $(($(labctl peek 0 0x30b) - before)) "what it counted"
		end_capture
		assert_whole
		assert_near $(($(labctl get watched_cycles) / 50000)) "${got[period]}" 2 "the count of samples"
		assert_equal $fields "$(labctl peek 0 0x38d)" "its fields afterwards"
	done
}

test_firmware_may_take_a_spare_counter_in_mid_capture() {
	need_fixed_counters
	begin_held_capture -e cycles=50000
	firmware_holds 0 0x38d $(($(labctl peek 0 0x38d) | 0x300))
	pause 0.25
	run_target 0.002 0
	end_capture
	assert_whole
	assert_equal 0x300 "$(labctl peek 0 0x38d)" "its field afterwards"
}

test_rdpmc_2_is_refused() {
	local setting=/sys/bus/event_source/devices/cpu/rdpmc

	! uses_placeholders || skip "it does no harm beside a placeholder; safety-v6 shows that"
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
	! uses_placeholders || counter=0x1980
	begin_capture -a sleep 100
	labctl poke 0 $counter $((1 << 46))
	await_capture
	assert_equal "clobbered $counter" "${got[cause]} ${got[msr]}" "the cause"
	assert_at_most "$(labctl get instructions_u)" "${got[instructions]}" "the rows' instructions"
}
