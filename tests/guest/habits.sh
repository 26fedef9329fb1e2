# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# perf's habits that need root, tracepoints or the module, beside the real perf.

setup() {
	load_module
}

test_a_pattern_gives_the_tracepoints_that_perf_finds() {
	local pattern='syscalls:sys_enter_getp*' theirs

	assert_status 0 perf stat -x, -e "$pattern" workload syscalls 100
	theirs=$(cut -d, -f1,3 <<<"$stderr" | sort)
	assert_matches '^10[01],syscalls:sys_enter_getp' "$theirs"
	assert_status 0 pmusamp stat -x, -e "$pattern" workload syscalls 100
	assert_equal "$theirs" "$(cut -d, -f1,3 <<<"$stderr" | sort)"

	assert_status 0 pmusamp record -c 100k -e '+Sched:sched_process_e*' -o run.csv true
	assert_matches ',sched_sched_process_exec,sched_sched_process_exit' "$(head -1 run.csv)"
}

test_a_pattern_with_too_many_matches_or_none_is_refused() {
	local all

	assert_status 2 pmusamp stat -e 'syscalls:sys_enter_*' touch ran
	all=(/sys/kernel/tracing/events/syscalls/sys_enter_*)
	assert_matches "'syscalls:sys_enter_\\*' matches ${#all[@]} tracepoints, and a capture takes 64 " "$stderr"
	assert_status 2 pmusamp stat -e 'sched:nothing*' touch ran
	assert_matches "no tracepoint matches 'sched:nothing\\*'" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}

test_cpus_are_grouped_as_by_perf() {
	local level theirs

	for level in core socket; do
		assert_status 0 perf stat -a --per-$level -x, -e instructions:u true
		theirs=$(cut -d, -f1,2,4,5 <<<"$stderr")
		assert_status 0 pmusamp stat --source module -a --per-$level -x, -e instructions:u workload loop 10M
		assert_equal "$theirs" "$(cut -d, -f1,2,4,5 <<<"$stderr")" "by $level"
		assert_between 10000000 11000000 "$(awk -F, '{ sum += $3 } END { print sum }' <<<"$stderr")" "the sum by $level"
	done
}

test_the_times_go_with_the_module_and_with_passes() {
	local options

	for options in "--source module" "--passes --pre true"; do
		# shellcheck disable=SC2086 # several words
		assert_status 0 pmusamp stat $options -j -e duration_time,instructions:u,user_time,system_time workload loop 1M
		assert_equal true "$(jq '[.elapsed_ns, .user_ns, .system_ns] ==
			[.counters[] | select(.unit == "ns") | ."counter-value"] and .source == "module"' <<<"$stderr")" "$stderr"
	done
}
