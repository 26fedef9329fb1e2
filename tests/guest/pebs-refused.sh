# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stderr
#
# Kernels on which the chip v6 cannot serve the pebs source.

test_the_pebs_source_says_why_it_cannot_serve() {
	local -A causes=(
		[6.1]='the kernel offers no PEBS here'
		# It takes the request without a word.
		[6.12]='PEBS would interrupt for each sample here'
	)

	assert_status 1 pmusamp record --source pebs -o trace touch ran
	assert_matches "${causes[$LAB_KERNEL]}.*it takes Linux 6.15" "$stderr"
	[[ ! -e ran && ! -e trace ]] || fail "the command was run, or a trace was left"
}
