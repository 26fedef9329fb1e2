# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A reboot ends its guest, so this test has one of its own.

test_a_reboot_stops_the_capture() {
	time_limit 600
	# shellcheck disable=SC2016 # for the guest
	assert_status 0 "$TOP/tests/lab/run" -c 'insmod "$PMUSAMP_KO" &&
		echo 0 >/proc/sys/kernel/nmi_watchdog && misuse reboot_in_capture; exit 1'
}
