# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The sampler's own work is taken off.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/split.bash
. "$TOP/tests/guest/split.bash"

# One sample in 256 takes the slow path, whose extra work stays in. So the error is never 0.
test_a_user_loop() {
	split_holds 200:850 loop 15M -a
	assert_rows_average 10000
	split_holds 200:850 loop 15M
	assert_rows_average 10000
}

test_a_full_ring() {
	local shell=$BASHPID loop drainer error

	workload loop 0 &
	loop=$!
	defer kill -KILL $loop
	wait_until test "/proc/$loop/exe" -ef "$(type -P workload)"
	kill -STOP $loop
	pmusamp record --source module --ring-kb 8 -p $loop -o run.csv 2>log &
	drainer=$!
	wait_until grep -qs "module source" log
	kill -STOP $drainer
	# The truth runs on to the next return to user mode, so no kernel thread may follow the loop.
	chrt -fp 1 $loop
	chrt -fp 2 $shell
	labctl zero
	kill -CONT $loop
	pause 0.03
	kill -STOP $loop
	kill -CONT $drainer
	kill -TERM $drainer
	wait $drainer
	read_truth
	# With several CPUs on one clock, the shell may have to wait for its CPU's turn.
	assert_between 2000 3500 "$(stderr=$(<log) said 'lost +([0-9,]+) rows')" "the count of lost rows"
	add_up
	error=$(parts_per_million $((sum[instructions_k] - truth[watched_instructions_k])) "${sum[instructions_u]}")
	note "instructions_k is off by $error ppm"
	# Besides the slow path, only the rows have the loop's ways out of one stop and into the next.
	assert_between 400 3000 "$error" "the error in ppm"
}

test_a_system_call_loop() {
	local calls=12k

	[[ $LAB_MITIGATIONS == on ]] || calls=30k
	split_holds 2000 syscalls $calls -a
	split_holds 2000 syscalls $calls
}

test_a_pipe_ping_pong() {
	ping_pong_holds "$PING_PONG_PPM"
}

test_a_pipe_ping_pong_between_rare_samples() {
	ping_pong_holds "$PING_PONG_PPM" -c 1G
}

# The kernel's ticks are all the truth, about 700 ppm.
# A tick that shares its interrupt with a sample has that taken off, which is a third of its work.
# A timer's way through the kernel can be 30 instructions longer than in calibration.
test_the_timer() {
	run_bare loop 15M
	assert_median -450 4000 measure_beside_bare loop 15M -I 10us
}

# The governor looks after 16, 64 and 256 more samples. The tool's start can hide the cost from the first two.
test_an_interrupt_that_costs_more_than_the_period() {
	labctl set stall 30000
	capture -- workload loop 10M
	assert_user_instructions_exact
	assert_between 10 340 $((sum[period] - sum[throttled])) "the count of samples before throttling"
	assert_between 200 700 "${sum[throttled]}" "the count of throttled rows"
}
