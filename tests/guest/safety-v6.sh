# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# From Linux 6.11 on, perf's reservation does not cover perfmon 6's registers.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

test_the_canary_notices_that_the_reservation_is_void() {
	[[ $LAB_CHIP == v6 && $LAB_KERNEL != 6.1 && $LAB_KERNEL != 6.1-rt ]] ||
		skip "it needs perfmon 6, and a kernel that knows it"
	load_module
	assert_refused no_reservation true
	assert_watchdog_runs
	echo 0 >"$WATCHDOG"
	assert_refused no_reservation true
	assert_perf_counts
}
