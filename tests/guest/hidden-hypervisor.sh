# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# KVM's arithmetic without the hypervisor bit, so that the module cannot know to
# stop a counter before it arms it. The fault is then named, and never hidden.

setup() {
	load_module
	labctl set arm_late 1
}

test_the_summary_counts_the_samples_that_never_came() {
	assert_status 0 pmusamp record --source module -c 500000 -o run.csv -- \
		sh -c 'for i in 1 2 3 4; do workload loop 10M; done'
	assert_matches "samples +([0-9]+) in" "$stderr"
	local taken=${BASH_REMATCH[1]}

	assert_matches "lost +([0-9]+) of the ([0-9]+) samples due.*pmusamp doctor" "$stderr"
	assert_equal $((taken + BASH_REMATCH[1])) "${BASH_REMATCH[2]}" "the samples taken and lost"
	# 48M cycles of the loop, and a few of the shell.
	assert_between 96 110 "${BASH_REMATCH[2]}" "the samples due"
}

test_doctor_catches_a_pmu_that_arms_late() {
	time_limit 120
	assert_status 1 pmusamp doctor --quick
	assert_matches '^module: +the PMU arms late: after another process had run, [0-9]+ of 179 samples' "$stdout"
	# perf stops its counters around each write.
	assert_matches '^perf: +counts right' "$stdout"
}
