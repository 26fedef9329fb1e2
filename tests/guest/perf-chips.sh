# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The perf source on unusual chips. Each test names its chip.
# shellcheck disable=SC2154 # run and read_truth set variables

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

test_alderlake_counts_on_both_core_types() {
	assert_status 0 pmusamp record --source perf -c 200k -o run.csv workload family 2M
	read_truth
	assert_equal "${truth[watched_instructions]}" "$(total instructions_u)" "user instructions"
	assert_equal "0 1" "$(cells cpu 'row["reason"] == "period"' | sort -u | xargs)" "CPUs with samples"
}

test_nofixed_gives_up_a_default_to_the_watchdog() {
	assert_status 0 pmusamp record --keep-watchdog -c 200k -o run.csv workload loop 1M
	read_truth
	assert_matches 'no counter is left for instructions:k' "$stderr"
	assert_equal "${truth[watched_instructions]}" "$(total instructions_u)" "user instructions"
	assert_equal "" "$(distinct instructions_k)" "the cells of what was left out"
}

test_none_gives_software_events() {
	assert_status 0 pmusamp record -I 1ms -o run.csv workload loop 5M
	assert_equal 1 "$(grep -c 'no PMU' <<<"$stderr")" "the notices about the PMU"
	assert_equal 2 "$(sed '/^pmusamp: summary/,$d' <<<"$stderr" | grep -c '^pmusamp: ')" "the opening notices"
	assert_equal "" "$(distinct instructions_u)" "the cells of instructions"
	assert_at_least 4 "$(count_rows 'row["reason"] == "timer"')" "the number of samples"
	assert_near "$(total dur_ns)" "$(total task_clock)" 2% "the task clock"

	assert_status 1 pmusamp record -e instructions -o run.csv true
	assert_matches "cannot count 'instructions': this machine has no PMU" "$stderr"
}
