# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Lockdown lasts until the reboot and forbids loading, so this comes last in its boot.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

test_lockdown_hides_kernel_addresses() {
	local trigger

	grep -q securityfs /proc/filesystems || skip "this kernel has no lockdown"
	load_without_watchdog
	capture -g 127 -e cycles=20000 workload phases 1M
	assert_at_least 10 "${got[kernel_callers]}" "kernel callers before lockdown"
	assert_at_least 10 "${got[kernel_ips]}" "kernel addresses before lockdown"

	mount -t securityfs none /sys/kernel/security
	echo confidentiality >/sys/kernel/security/lockdown
	for trigger in "-e cycles=20000" "-e cycles=20000 -e branches=5000" "-I 50000"; do
		# shellcheck disable=SC2086 # several words
		capture $trigger workload phases 1M
		assert_whole
		assert_equal 0 "${got[kernel_ips]}" "kernel addresses with $trigger"
		assert_at_least 10 "${got[user_ips]}" "user addresses with $trigger"
		# shellcheck disable=SC2086 # several words
		capture -g 127 $trigger workload phases 1M
		assert_equal "0 0" "${got[kernel_ips]} ${got[kernel_callers]}" "kernel frames with $trigger"
		assert_at_least 10 "${got[user_callers]}" "user callers with $trigger"
	done
}
