# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Samples that fall in the switch probe are taken off too.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/split.bash
. "$TOP/tests/guest/split.bash"

# Here the probe is counted whole, and so is the longer path of a sample that falls in it.
test_a_pipe_ping_pong_on_whole_cpus() {
	split_holds_beside_a_bare_run 30000 pingpong 1000 -a
}

# cycles_hold TRAP [OPTION...]: against the bare run of a ping-pong of 1000.
cycles_hold() {
	local user kernel

	read -r _ _ user kernel _ <bare
	labctl set trap "$1"
	until_undisturbed capture "${@:2}" -c 100000 -- "${window[@]}" pingpong 1000
	assert_split 80000 "$user" "$kernel" "trap $*" cycles
	assert_near $(((user + kernel) / 100000)) "${sum[period]}" 12% "the count of samples"
}

# The probe then lasts long enough for many a trigger to overflow between its reads.
# At these lengths, calibration's shortest period also leaves few rounds undisturbed.
test_a_pipe_ping_pong_where_accesses_trap() {
	run_bare pingpong 1000
	cycles_hold 2000
	cycles_hold 1250 -a
}

# A foreign NMI that follows a sample is taken for a late PMI, and so for the sampler's work.
test_a_stray_nmi_brings_no_early_sample() {
	local cost earliest

	capture -C $((LAB_CPUS - 1)) --every instructions=50000 -- \
		sh -c "for i in 1 2 3 4 5 6; do labctl nmi $((LAB_CPUS - 1)); done"
	cost=$(said 'a sample costs .* ([0-9,]+) instructions')
	# shellcheck disable=SC2016 # for awk
	earliest=$(over_rows '{ ran += row["instructions_u"] + row["instructions_k"] }
		row["reason"] == "period" && ran - 50000 * row["interval"] < least {
			least = ran - 50000 * row["interval"]
		}
		END { print -least + 0 }')
	# The return from a sample's interrupt is taken off its row, and counted in the next.
	assert_between 0 "$cost" "$earliest" "the instructions by which a sample was early"
}
