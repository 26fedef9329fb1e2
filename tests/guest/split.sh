# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The sampler's own work is taken off.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/split.bash
. "$TOP/tests/guest/split.bash"

# split_holds PPM MODE N [OPTION...]: the truth is what the kernel ran outside NMIs.
split_holds() {
	local user kernel in_nmis

	capture "${@:4}" -- "${window[@]}" "$2" "$3"
	read -r user kernel _ _ in_nmis _ <<<"$stdout"
	assert_split "$1" "$user" $((kernel - in_nmis)) "${*:2}"
}

assert_rows_average() {
	add_up 'row["comm"] == "window"'
	assert_near "$1" $(((sum[cycles_u] + sum[cycles_k]) / sum[period])) 0.1% "the mean period"
}

test_a_user_loop() {
	split_holds 750 loop 15M -a
	assert_rows_average 10000
	split_holds 750 loop 15M
	assert_rows_average 10000
}

# Under one real-time priority, the drainer waits until the loop is over.
test_a_full_ring() {
	local bare wrapper=(chrt -f 1)

	# A lost row can span a rename, so this compares whole runs. The first fetches the files.
	capture -c 1G -- workload loop 1k
	capture -c 1G -- workload loop 15M
	add_up
	bare=${sum[instructions_k]}
	capture --ring-kb 8 -- workload loop 15M
	assert_user_instructions_exact
	assert_at_least 1300 "$(said 'lost +([0-9,]+) ')" "the count of lost samples"
	note "instructions_k is off by $(parts_per_million $((sum[instructions_k] - bare)) 15000000) ppm"
	assert_near "$bare" "${sum[instructions_k]}" 30000 "instructions_k, to 0.2% of all instructions"
}

test_a_system_call_loop() {
	local calls=12k

	[[ $LAB_MITIGATIONS == on ]] || calls=30k
	split_holds 2000 syscalls $calls -a
	split_holds 2000 syscalls $calls
}

test_a_pipe_ping_pong() {
	split_holds_beside_a_bare_run 10000 pingpong 1500
}

test_a_pipe_ping_pong_between_rare_samples() {
	split_holds_beside_a_bare_run 10000 pingpong 1500 -c 1G
}

test_the_timer() {
	split_holds_beside_a_bare_run 10000 loop 15M -I 10us
}

test_an_interrupt_that_costs_more_than_the_period() {
	labctl set stall 30000
	capture -- workload loop 10M
	assert_user_instructions_exact
	assert_at_least $((sum[period] / 2)) "${sum[throttled]}" "the count of throttled rows"
}
