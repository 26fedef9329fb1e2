# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# This comes last in each boot of the debug kernel.

test_nothing_has_leaked() {
	local kmemleak=/sys/kernel/debug/kmemleak

	time_limit 300
	# It reports only what is five seconds old, and the same in two scans.
	pause 6
	echo scan >$kmemleak
	echo scan >$kmemleak
	assert_equal "" "$(<$kmemleak)" "kmemleak's report"
	# Lockdep turns itself off at its first report, or when it is out of room.
	assert_matches "debug_locks: +1" "$(</proc/lockdep_stats)"
}
