# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# The module's traces as perf.data, and cut down.

# shellcheck source=tests/guest/perf-data.bash
. "$TOP/tests/guest/perf-data.bash"
# shellcheck source=tests/guest/cut.bash
. "$TOP/tests/guest/cut.bash"

# A function may have several names, and perf may take a module for part of the kernel.
without_others_names() {
	awk '{ print $1, $2 == "hot" ? $3 : "", $4 }' | sort
}

# The checkout's file system is a module, and ls runs its code.
test_perf_reads_the_modules_trace() {
	load_module
	assert_status 0 pmusamp record -g -c 100k sh -c "'$TOP/build/tests/programs/hot' reads 1; ls -l '$TOP/user/rows'"
	assert_status 0 pmusamp export -o perf.data
	by_perf dso,symbol >theirs
	assert_matches '^cycles:k \[kernel\] chacha' "$(<theirs)"
	assert_matches '^cycles:k \[.*\] (p9|v9fs)' "$(<theirs)"
	assert_matches '^instructions:u hot heavy ' "$(<theirs)"
	assert_equal "$(by_report dso,symbol | grep -E ' (hot|\[.*\]) ' | without_others_names)" \
		"$(grep -E ' (hot|\[.*\]) ' theirs | without_others_names)" "perf's sums by function"
}

test_a_cut_has_the_modules_rows() {
	load_module
	assert_status 0 pmusamp record --regions -g -c 50k marked nested
	assert_cut pmusamp.data region,entry,symbol --region inner,kernel
	assert_corrected_alike pmusamp.data --region inner,kernel
}
