# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
# shellcheck disable=SC2154,SC2119 # run sets variables, and the module needs no parameters

test_the_module_loads_and_the_tool_says_what_is_missing() {
	load_module
	assert_status 1 pmusamp drain --source module
	assert_matches "no PMU.*hypervisor" "$stderr"
	assert_status 0 pmusamp status
	assert_matches "capture: +none" "$stdout"
}
