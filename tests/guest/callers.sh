# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# record -g with the module: the stacks are the program's, and the counts as right as without.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/split.bash
. "$TOP/tests/guest/split.bash"

test_the_split_holds_at_any_depth() {
	local user kernel in_nmis

	split_holds 750 frames 15M -g
	assert_rows_average 10000
	assert_matches "finding its callers takes" "$stderr"
	until_undisturbed capture -g -a -- "${window[@]}" frames 10M 100
	read -r user kernel _ _ in_nmis _ <<<"$stdout"
	assert_split 1000 "$user" $((kernel - in_nmis)) "100 frames"
	assert_rows_average 10000
	split_holds 2000 syscalls 10k -g
}

test_the_split_holds_by_timer() {
	run_bare frames 10M
	assert_median -5000 5000 measure_beside_bare frames 10M -g -I 20us
}

test_the_search_is_not_in_task_clock() {
	local options=(-e "cycles,task-clock" -c 30000 -- chrt -f 1 workload frames 5M 100) plain

	capture "${options[@]}"
	plain=$(total task_clock 'row["comm"] == "workload"')
	capture -g "${options[@]}"
	assert_near "$plain" "$(total task_clock 'row["comm"] == "workload"')" 3% "task-clock with -g"
}

test_other_methods_are_left_to_perf() {
	assert_status 2 pmusamp record --call-graph dwarf true
	assert_matches "for 'dwarf', use 'perf record --call-graph'" "$stderr"
}

test_stacks_are_those_of_the_source() {
	assert_status 0 pmusamp record --call-graph FP -c 50000 "$TOP/build/tests/programs/hot" reads 1
	assert_matches "module source" "$stderr"
	assert_status 0 pmusamp report --folded
	assert_matches ';main;reads;heavy [0-9]+$' "$stdout"
	assert_matches ';main;[^ ]*read;entry_SYSCALL_64[^ ]*;vfs_read;[^ ]*chacha' "$stdout"
}
