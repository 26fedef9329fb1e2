# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For the tests of the perf source.
# Variables pass between the tests, these and lib.sh.
# shellcheck disable=SC2034,SC2154

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

record=(pmusamp record --source perf -o run.csv)

# limit_rate RATE: perf's limit, held there. The kernel takes a rate only while it may lower it.
limit_rate() {
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	echo "$1" >/proc/sys/kernel/perf_event_max_sample_rate
	fix_rate_limit
}

# This is to the lab's 1 GHz as the usual limit is to 4 GHz.
setup() {
	limit_rate 25000
}

# measure COMMAND...: runs it, and reads the truth of that alone.
measure() {
	labctl zero
	assert_status 0 "$@"
	read_truth
}

# assert_exact [CONDITION]
assert_exact() {
	assert_equal "${truth[watched_instructions]}" "$(total instructions_u "${1-}")" "user instructions"
}
