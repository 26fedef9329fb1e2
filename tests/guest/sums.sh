# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Nothing vanishes: each column sums to the true total, however it was sampled.
# Variables pass to and from the helpers, awk has its own, and the module needs no parameters.
# shellcheck disable=SC2154,SC2034,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	load_module
	stay_on_one_cpu
}

test_a_short_period_with_skid_across_a_wrap() {
	labctl set skid 700
	capture -c 5000 -- workload loop 6M
	assert_user_instructions_exact
	# Counters start 2^22 short of wrapping. Calibration may wrap one, but not in our loop.
	assert_at_least 2 "${truth[wraps]}" "the count of wraps"
	assert_at_least $((1 << 22)) "${sum[instructions_u]}"
	# The period goes by calibration, and each 3 cycles by which that is off add up to a sample here.
	assert_near $(((sum[cycles_u] + sum[cycles_k]) / 5000)) "${sum[period]}" 3 "the count of samples"
}

test_a_long_period() {
	capture -c 10M -- workload loop 40M
	assert_user_instructions_exact
	assert_equal $(((sum[cycles_u] + sum[cycles_k]) / 10000000)) "${sum[period]}" "the count of samples"
}

test_the_timer() {
	capture -I 10us -- workload loop 5M
	assert_user_instructions_exact
	assert_at_least 600 "${sum[timer]}" "the count of ticks"
}

test_a_reader_too_slow_to_keep_up() {
	# Under one real-time priority, the drainer waits until the loop is over.
	local wrapper=(chrt -f 1)

	capture --ring-kb 8 -- workload loop 10M
	assert_user_instructions_exact
	assert_at_least 1 "${sum[lost]}" "the count of lost rows"
	assert_matches "lost +[0-9,]{3,} " "$stderr"
}

test_raw_counts_of_a_whole_cpu() {
	local instructions_u instructions_k cycles_u cycles_k

	until_undisturbed capture -C $((LAB_CPUS - 1)) --raw -- chrt -f 1 workload --window phases 3M
	read -r instructions_u instructions_k cycles_u cycles_k _ <<<"$stdout"
	add_up 'row["comm"] == "window"'
	# The rows also have the ends of the two renames, with perhaps a sample in them.
	assert_between 50 150 $((sum[instructions_u] - instructions_u)) "the excess of instructions_u"
	assert_between 50 500 $((sum[cycles_u] - cycles_u)) "the excess of cycles_u"
	if uses_placeholders; then
		# perf's handler runs in every NMI too, and stops all counters for most of its length.
		assert_between 80 200 $(((instructions_k - sum[instructions_k]) / sum[period])) \
			"the kernel instructions that a sample hides"
		return
	fi
	assert_between 0 8000 $((sum[instructions_k] - instructions_k)) "the excess of instructions_k"
	assert_between 0 10000 $((sum[cycles_k] - cycles_k)) "the excess of cycles_k"
}
