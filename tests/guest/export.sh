# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# The module's traces as perf.data, and cut down.

# shellcheck source=tests/guest/perf-data.bash
. "$TOP/tests/guest/perf-data.bash"
# shellcheck source=tests/guest/cut.bash
. "$TOP/tests/guest/cut.bash"

# The checkout's file system is a module, and ls runs its code for about 25 samples.
# These functions have one name each.
test_perf_reads_the_modules_trace() {
	local ours

	load_module
	assert_status 0 pmusamp record -g -c 100k sh -c "'$TOP/build/tests/programs/hot' reads 1; ls -lR '$TOP/user'"
	ours=$(by_report comm,symbol)
	assert_matches '^instructions:u hot heavy ' "$ours"
	assert_matches '^cycles:k hot chacha' "$ours"
	assert_matches '^cycles:k ls (p9|v9fs)' "$ours"
	assert_status 0 pmusamp export -o perf.data
	assert_same comm,symbol ' hot (heavy|light|chacha)| ls (p9|v9fs)'
}

test_a_cut_has_the_modules_rows() {
	load_module
	assert_status 0 pmusamp record --regions -g -c 50k marked nested
	assert_cut pmusamp.data region,entry,symbol --region inner,kernel
	assert_corrected_alike pmusamp.data --region inner,kernel
}
