# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout
#
# For a boot with --ghes and the cure that doctor gives for it.

test_ghes_disable_takes_the_handler_out_of_the_nmi() {
	assert_matches 'ghes.disable=1' "$(</proc/cmdline)"
	assert_equal 15000 "$(labctl get ghes)" "the cost of firmware's register"
	load_module
	assert_status 0 pmusamp doctor --quick
	assert_matches '^NMIs: +no other handler takes as long' "$stdout"
}
