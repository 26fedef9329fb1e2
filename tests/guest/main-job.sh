# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The main job, and the commands beside it, on whatever machine has been booted.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

test_insmod_and_drain() {
	main_job
	assert_sampled_every 10000
	assert_matches "lost +nothing" "$stderr"
}

test_record_and_stat_follow_a_program_over_all_cpus() {
	load_module
	capture -- workload family 4M
	assert_user_instructions_exact

	labctl zero
	assert_status 0 pmusamp stat --source module -x, -e instructions:u -- workload family 4M
	assert_matches "^$(labctl get watched_instructions),,instructions:u," "$stderr"
}
