# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Finding tracepoints, wherever tracefs is.
# shellcheck disable=SC2154 # run sets stdout and stderr

# without_tracefs COMMANDS
without_tracefs() {
	unshare --mount bash -ec "umount -l /sys/kernel/tracing /sys/kernel/debug; $1"
}

test_tracefs_is_found_where_it_is_mounted() {
	mkdir elsewhere
	assert_status 0 without_tracefs "mount -t tracefs none elsewhere; pmusamp list --names 'task:*'"
	assert_matches '^task:task_rename$' "$stdout"
}

test_naming_a_tracepoint_mounts_tracefs_and_listing_does_not() {
	assert_status 1 without_tracefs "pmusamp list 'task:*'"
	assert_matches "to see tracepoints too, mount tracefs" "$stderr"
	assert_no_match "as root" "$stderr"
	assert_status 0 without_tracefs "pmusamp stat -x, -e syscalls:sys_enter_getppid workload syscalls 100"
	assert_matches '^100,,syscalls:sys_enter_getppid,' "$stderr"
}

test_root_that_may_not_mount_is_not_told_to_be_root() {
	local pmusamp="setpriv --bounding-set -sys_admin pmusamp"

	assert_status 1 without_tracefs "$pmusamp stat -e task:task_rename true"
	assert_matches "cannot be read; mount tracefs" "$stderr"
	assert_no_match "as root" "$stderr"
}
