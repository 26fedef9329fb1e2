# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The main job, with the tool that "make check-distros" has built for another
# release of Debian, and with that release's libraries.
# Variables pass to and from the helpers, and awk has its own.
# shellcheck disable=SC2154,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

# main_job RELEASE
main_job() {
	local built=$TOP/build/debian-$1

	[[ -x $built/pmusamp ]] || fail "there is no $built/pmusamp; run 'make check-distros'"
	load_module period_cycles=10000
	unshare --mount sh -c 'mount --bind "$0/usr" /usr && exec "$0/pmusamp" drain' "$built" \
		>run.csv 2>said &
	wait_until test -s run.csv
	workload loop 10M
	kill -TERM $!
	wait $!
	read_truth
	assert_matches "module source, a sample every 10,000 cycles; expected overhead" "$(<said)"
	assert_matches "lost +nothing" "$(<said)"
	assert_user_instructions_exact 'row["comm"] == "workload"'
	# The periods are each CPU's, whichever thread runs.
	add_up
	assert_near $(((sum[cycles_u] + sum[cycles_k]) / 10000)) "${sum[period]}" 1% "the count of samples"
	assert_watchdog_runs
}

test_the_main_job_as_built_on_debian_11() {
	main_job 11
}

test_the_main_job_as_built_on_debian_13() {
	main_job 13
}
