# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth
# With the watchdog off, the governor is what keeps the machine alive.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	need_exact_time
	((LAB_CPUS == 1)) || skip "time is exact on one CPU only"
	load_without_watchdog
}

# assert_governed PERCENT ARG...: the workload's time with the capture, against its own cycles.
assert_governed() {
	local spent share

	capture -o "$1" "${@:2}" workload loop 20M
	read_truth
	assert_whole
	assert_at_least 10 "${got[throttled]}" "throttled samples"
	spent=$((truth[watched_nmi_cycles] + truth[watched_cycles_k]))
	share=$((100 * spent / (spent + truth[watched_cycles])))
	note "${*:2}: $share% against a limit of $1%"
	assert_at_most $(($1 + 3)) "$share" "the sampler's share in percent"
}

test_the_shortest_period_of_cycles() {
	assert_governed 20 -c 2500 -e cycles=1000
}

test_any_event_at_a_period_of_1() {
	assert_governed 20 -c 2500 -e branches=1
	assert_governed 20 -c 2500 -e instructions:k=1
	assert_governed 20 -c 2500 -e instructions:u=1
}

# Each reload overflows before the code that made it has left the sampler.
test_a_tiny_period_under_a_high_limit() {
	local bare taken share

	labctl zero
	workload syscalls 10k
	read_truth
	bare=$((truth[watched_cycles] + truth[watched_cycles_k]))
	capture -o 80 -c 1200 -e instructions:k=10 workload syscalls 10k
	read_truth
	assert_whole
	taken=$((truth[watched_cycles] + truth[watched_cycles_k] + truth[watched_nmi_cycles]))
	share=$((100 - 100 * bare / taken))
	note "$share% against a limit of 80%"
	assert_at_most 83 "$share" "the sampler's share in percent"
}

# The cost is said to be low, and switches keep the IPI out. Where a storm starts depends on the period.
test_a_storm_with_interrupts_off_ends_at_once() {
	local period

	for period in {9..24} 30 64 132 183 217; do
		capture -o 85 -c 600 -e "instructions:k=$period" workload pingpong 100
		assert_whole
		assert_at_most 20000000 "$(labctl get nmi_cycles)" "nanoseconds in NMIs at a period of $period"
	done
}

# The second drifts slowly behind the first.
test_triggers_that_fire_together_are_no_storm() {
	capture -c 2500 -e instructions=30000 -e instructions=30001 workload loop 45M
	assert_at_least 1400 "${got[period]}" samples
	assert_equal 0 "${got[throttled]}" "throttled samples"
}

test_now_and_then_a_skid_of_over_a_period_is_no_overhead() {
	labctl set skid 10500
	assert_status 0 pmusamp record --source module -c 10000 workload loop 100M
	assert_no_match throttled "$stderr"
}

test_several_triggers() {
	assert_governed 20 -c 2500 -e cycles=1000 -e branches=10 -e instructions:k=100
}

test_the_timer() {
	assert_governed 5 -c 2500 -I 10000
}

# assert_program_keeps PERCENT: once an interrupt costs many periods, which nobody calibrated.
assert_program_keeps() {
	local kept

	run_target 0.002
	labctl set stall 200000
	# The shell gets the CPU back only if the governor acts.
	run_target 0.5
	labctl zero
	run_target 0.05
	read_truth
	kept=$((100 * (truth[watched_cycles] - truth[watched_nmi_cycles_u]) /
		(truth[cycles_u] + truth[cycles_k])))
	note "the program kept $kept% of the CPU"
	assert_at_least "$1" "$kept" "the program's share in percent"
}

# slow_down ARG...: the limit of 50% holds, and the governor lets go when all is well again.
# The rest also pays for the scheduler's tick, which is as slow.
slow_down() {
	begin_held_capture "$@"
	assert_program_keeps 35

	labctl set stall 200
	pause 6
	run_target 0.03
	end_capture
	assert_equal none "${got[cause]}" "the cause of the end"
	assert_at_least 10 "${got[throttled]}" "throttled samples"
	assert_equal 0 "${got[last_throttled]}" "whether the last sample was throttled"
}

test_a_pmi_that_turns_slow() {
	slow_down -e cycles=20000
}

test_a_pmi_of_another_event_that_turns_slow() {
	slow_down -e instructions=5000
}

test_a_pmi_of_user_events_that_turns_slow() {
	slow_down -e instructions:u=5000
}

# The way out of each PMI sets off the next, and the cost that the governor was told is far too low.
test_a_storm_that_turns_slow() {
	begin_held_capture -e instructions=200 -c 100 -o 80
	assert_program_keeps 10
	end_capture
	assert_equal none "${got[cause]}" "the cause of the end"
}

test_a_slow_storm_under_the_highest_limit_loses_no_count() {
	begin_held_capture -e instructions=200 -c 100 -o 95
	labctl set stall 200000
	run_target 0.5
	end_capture
	assert_whole
}

test_a_timer_that_turns_slow() {
	slow_down -I 20000
}

# At some of these, the calibration's loops fit between two of its ticks and its switches don't.
test_costs_are_measured_where_accesses_trap() {
	local cycles

	for cycles in 1250 1500 1750 2000; do
		labctl set trap $cycles
		assert_status 0 pmusamp record --source module -I 1ms true
		assert_no_match "rows will be raw" "$stderr" "what was said at $cycles cycles an access"
	done
}

# No interrupt is over in 400 ns, so such a row is a second tick in one interrupt.
test_late_ticks_are_not_made_up_for() {
	assert_status 0 pmusamp record --source module --max-overhead 95 -I 10us \
		sh -c 'labctl set jitter 14000; exec workload loop 10M'
	labctl set jitter 0
	pmusamp export --format csv -F reason,dur_ns >run.csv
	assert_at_least 1000 "$(count_rows 'row["reason"] == "timer"')" ticks
	assert_at_most 5 "$(count_rows 'row["reason"] == "timer" && row["dur_ns"] < 400')" \
		"ticks with nothing in them"
}
