# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# A hybrid CPU that is newer than its kernel: meteorlake on Linux 6.1, with two CPUs.

setup() {
	assert_equal /sys/devices/cpu "$(echo /sys/devices/cpu*)" "the kernel's PMUs"
	load_module
}

test_each_core_type_is_calibrated_by_itself() {
	local costs

	assert_status 0 pmusamp record -o run.csv -- workload family 1M
	assert_no_match "perf source|raw" "$stderr"
	costs=$(jq -r '[.core_types[].user_sample.ns] | @tsv' run.csv.json)
	assert_matches '^[0-9]{3,4}	[0-9]{3,4}$' "$costs" "the cost of a sample on each type"
}

test_one_type_alone_can_be_chosen() {
	labctl zero
	assert_status 0 pmusamp stat -C 1 -x, -e instructions:u -- taskset -c 1 workload loop 5M
	assert_no_match "perf source" "$stderr"
	assert_matches '^([0-9]+),,instructions:u' "$stderr"
	assert_between 5000000 "$(labctl get instructions_u 1)" "${BASH_REMATCH[1]}" "the E-core's instructions"
}

test_doctor_says_that_the_kernel_does_not_know_it() {
	assert_status 0 pmusamp doctor --quick -C 1
	assert_matches '^hybrid: +the CPU has 2 core types, and this kernel tells 1 apart' "$stdout"
	assert_matches '^module: +counts right' "$stdout"
}
