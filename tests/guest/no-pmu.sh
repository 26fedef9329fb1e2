# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
# shellcheck disable=SC2154,SC2119 # run sets variables, and the module needs no parameters

# shellcheck source=tests/recipe.sh
. "$TOP/tests/recipe.sh"

test_the_module_loads_and_the_tool_says_what_is_missing() {
	load_module
	assert_status 1 pmusamp drain --source module
	assert_matches "no PMU.*hypervisor" "$stderr"
	assert_status 0 pmusamp status
	assert_matches "capture: +none" "$stdout"
}

test_the_tutorial() {
	local text

	text=$(snippet tutorial.md "Without a PMU")
	# A shorter job, as the emulator is slow.
	text=${text/seq 1000000/seq 50000}
	assert_status 0 bash -e -c "${text//sudo /}"
	assert_matches '^cycles .*<not supported>' "$stderr"
	assert_matches '^[0-9]+,gzip,timer,[0-9]+,[0-9]+$' "$stdout"
	assert_matches '^page-faults per' "$stdout"
	assert_matches '^ *[5-9][0-9]\.[0-9]+%.* gzip$' "$stdout"
	assert_status 0 pmusamp plot
	assert_no_match 'clock per' "$stdout"
	assert_matches '^gzip [0-9]+ .*#{20}' "$stdout"
}
