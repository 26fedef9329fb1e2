# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Samples that fall in the switch probe are taken off too.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/split.bash
. "$TOP/tests/guest/split.bash"

test_a_pipe_ping_pong_on_whole_cpus() {
	ping_pong_holds "$PING_PONG_PPM" -a
}

# measure_cycles [OPTION...]: against the bare run of a ping-pong of 400.
measure_cycles() {
	local user kernel

	read -r _ _ user kernel _ <bare
	until_undisturbed capture "$@" --max-overhead 95 -- "${settled[@]}" pingpong 400
	measure_split "$user" "$kernel" "trap $*" cycles
}

# cycles_hold [OPTION...]
cycles_hold() {
	local user kernel

	assert_median -30000 30000 measure_cycles "$@"
	read -r _ _ user kernel _ <bare
	assert_near $(((user + kernel) / 10000)) "${sum[period]}" 4% "the count of samples"
}

# The probe then lasts long enough for most triggers to overflow in it, too early for a sample.
# At these lengths, calibration's shortest period also leaves few rounds undisturbed.
test_a_pipe_ping_pong_where_accesses_trap() {
	run_bare pingpong 400
	labctl set trap 2000
	cycles_hold
	cycles_hold -a
}

# assert_switch_costs LEAST MOST [OPTION...]: all that the CPU runs for a switch, less the bare run's.
assert_switch_costs() {
	local alone kernel

	read -r _ alone _ <bare
	until_undisturbed capture "${@:3}" -c 1G -- "${settled[@]}" pingpong 400
	read -r _ kernel _ <<<"$stdout"
	note "a switch ${*:3} costs $(((kernel - alone) / 800)) instructions"
	assert_between "$1" "$2" $(((kernel - alone) / 800)) "a switch's instructions"
}

# The full path takes over 800.
test_a_switch_takes_the_quick_path() {
	run_bare pingpong 400
	assert_switch_costs 250 480
	assert_switch_costs 200 430 -a
}

# These PMIs come all through the probe and after it, when their overflows have been dealt with.
test_late_pmis_are_charged_once() {
	labctl set skid 1000
	ping_pong_holds 18000
	ping_pong_holds 18000 -a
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
