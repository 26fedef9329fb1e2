# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth
# With the watchdog off, the governor is what keeps the machine alive.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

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

test_several_triggers() {
	assert_governed 20 -c 2500 -e cycles=1000 -e branches=10 -e instructions:k=100
}

test_the_timer() {
	assert_governed 5 -c 2500 -I 10000
}

# slow_down PERCENT ARG...: an interrupt comes to cost ten periods, which nobody calibrated.
slow_down() {
	local kept

	begin_held_capture "${@:2}"
	run_target 0.002
	labctl set stall 200000
	# The shell gets the CPU back only if the governor acts.
	run_target 0.5
	labctl zero
	run_target 0.05
	read_truth
	kept=$((100 * (truth[watched_cycles] - truth[watched_nmi_cycles_u]) /
		(truth[cycles_u] + truth[cycles_k])))
	note "${*:2}: the program kept $kept% of the CPU"
	assert_at_least "$1" "$kept" "the program's share in percent"

	labctl set stall 200
	pause 6
	run_target 0.03
	end_capture
	assert_equal none "${got[cause]}" "the cause of the end"
	assert_at_least 10 "${got[throttled]}" "throttled samples"
	assert_equal 0 "${got[last_throttled]}" "whether the last sample was throttled"
}

test_a_pmi_that_turns_slow() {
	slow_down 20 -e cycles=20000
}

# Only cycles and the timer show the handler how slow its way in was. This one just must not hang.
test_a_pmi_of_another_event_that_turns_slow() {
	[[ $(</proc/cmdline) == *known_faults* ]] ||
		skip "a known fault: the governor misses this, and the guest can stall for minutes"
	begin_held_capture -e instructions=200 -c 100 -o 95
	labctl set stall 200000
	run_target 0.5
	end_capture
	assert_whole
}

test_a_timer_that_turns_slow() {
	slow_down 20 -I 20000
}
