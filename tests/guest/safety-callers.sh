# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout
# Whatever is on a stack, the search for callers gives a true chain or a shorter one.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

setup() {
	load_without_watchdog
}

# assert_depth DEPTH ARG...: all the samples in the workload's loop have so many callers.
assert_depth() {
	capture -g 127 "${@:2}"
	assert_whole
	assert_equal "$1" "${got[usual_depth]}" "the depth with ${*:2}"
	assert_between 10 100 "${got[user_ips]}" "the samples in user mode"
	# The C library's start-up has about two, and more from a timer, which waits while interrupts are off.
	assert_between 0 9 $((got[user_ips] - got[at_usual_depth])) "the samples of another depth"
}

test_every_path_finds_the_callers() {
	assert_depth 10 -e cycles=20000 workload frames 1M
	assert_depth 10 -e cycles=50000 -e instructions=30000 workload frames 1M
	assert_depth 10 -I 20000 workload frames 1M
}

test_depth_has_a_limit() {
	assert_depth 127 -e cycles=50000 workload frames 1M 200
	assert_depth 3 -g 3 -e cycles=50000 workload frames 1M
}

# Unmapped, the kernel's, not canonical, the last bytes of user space, and misaligned.
test_a_bad_frame_pointer_ends_the_chain() {
	local end

	for end in 0x7fffffffe000 0xffffffff81000000 0x8000000000000000 0x7fffffffeff8 0x7fffffffe001; do
		assert_depth 0 -e cycles=20000 workload frames 500k 0 $end
		assert_depth 2 -e cycles=20000 workload frames 500k 2 $end
	done
	assert_depth 4 -e cycles=20000 workload frames 500k 4 loop
}

test_a_32_bit_task_has_no_callers() {
	loop32 || skip "this kernel runs no 32-bit programs"
	capture -g 127 -e cycles:u=20000 loop32
	assert_between 90 110 "${got[user_ips]}" samples
	assert_equal 0 "${got[user_callers]}" callers
}

test_samples_all_through_switches_forks_and_execs() {
	local mode

	for mode in "pingpong 100" "forks 4" "exec 10k"; do
		# shellcheck disable=SC2086 # a mode and its count
		capture -g 127 -o 90 -e cycles=1009 workload $mode
		assert_whole
		assert_between "${got[kernel_ips]}" $((127 * got[kernel_ips])) "${got[kernel_callers]}" \
			"the kernel's callers in $mode"
	done
}

test_a_full_ring_loses_no_count() {
	need_exact_time
	taskset -p 1 "$BASHPID" >/dev/null
	chrt -f -p 1 "$BASHPID"
	capture -g 127 -r 32 -e cycles=10000 workload frames 3M 200
	assert_whole
	assert_between 1 3 "${got[lost]}" "lost rows"
}

# The cost that the governor is told does not include the search.
test_the_governor_charges_for_callers() {
	need_exact_time
	# Reading the program's file would add many samples in the kernel, which have callers.
	workload frames 1k
	capture -g 127 -o 20 -c 1200 -e cycles=10000 workload frames 3M 0
	# The exec has callers in the kernel all the same.
	assert_between 0 32 "${got[throttled]}" "throttled samples with no callers"
	capture -g 127 -o 20 -c 1200 -e cycles=10000 workload frames 3M 200
	assert_between 50 200 "${got[throttled]}" "throttled samples with many"
}
