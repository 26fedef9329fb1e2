# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The main job: insmod, then drain. For a boot with four CPUs.
# Variables pass to and from the helpers, awk has its own, and the module needs no parameters.
# shellcheck disable=SC2154,SC2034,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

keep_all_cpus_busy() {
	local cpu

	for ((cpu = 0; cpu < LAB_CPUS; cpu++)); do
		taskset -c $cpu neighbour loop 0 &
	done
}

test_the_parameters_say_how_to_sample() {
	load_module period_cycles=20000
	pmusamp drain >run.csv 2>said &
	wait_until test -s run.csv
	workload loop 3M
	kill -TERM $!
	wait $!
	stderr=$(<said)
	read -r stdout <run.csv
	assert_equal time_ns,dur_ns,cpu,pid,tid,comm,interval,reason,flags,ip,cycles_u,cycles_k,instructions_u,instructions_k,sampler_cycles,sampler_instructions \
		"$stdout"
	assert_matches "module source, a sample every 20,000 cycles; expected overhead" "$stderr"
	assert_matches "watchdog is paused" "$stderr"
	read_truth
	assert_user_instructions_exact 'row["comm"] == "workload"'
	assert_watchdog_runs

	echo 1000000 >/sys/module/pmusamp/parameters/interval_ns
	assert_status 0 pmusamp drain --timeout 5ms
	assert_matches ",timer," "$stdout"
}

# Long enough for each ring to go round once.
test_four_busy_cpus_lose_nothing() {
	local samples

	time_limit 120
	load_module
	keep_all_cpus_busy
	assert_status 0 pmusamp record -a --source module --timeout 6500ms -o /dev/null
	assert_matches "lost +nothing" "$stderr"
	assert_matches "samples +([0-9,]+)" "$stderr"
	samples=${BASH_REMATCH[1]//,/}
	assert_at_least $((4 * 4096 * 1024 / 32)) "$samples" "the count of samples"
	note "$samples samples"
}

test_the_drainer_keeps_up_with_four_busy_cpus() {
	load_module ring_kb=1024
	keep_all_cpus_busy
	pmusamp drain --source module --timeout 2s 2>summary >/dev/null
	assert_matches "lost +nothing" "$(<summary)"
}

# It takes 400 kB a second at most, of 3 MB.
read_slowly() {
	while [[ $(dd bs=64k count=1 iflag=fullblock status=none | tee -a "$1" | wc -c) != 0 ]]; do
		pause 0.16
	done
}

test_a_slow_reader_lengthens_the_period_and_loses_nothing() {
	load_module ring_kb=1024
	pmusamp record --source module -o - workload loop 700M 2>said | read_slowly trace
	stderr=$(<said)
	assert_matches "about 2\.[5-9][0-9]? MiB of samples a second from each busy CPU" "$stderr"
	assert_matches "lost +no" "$stderr"
	assert_matches "^ +throttled +[0-9,]+ samples" "$stderr"
	assert_matches "the output did not keep up" "$stderr"
	read_truth
	assert_equal "${truth[watched_instructions]}" \
		"$(pmusamp export -i trace --raw --bin 100s --fields instructions_u 2>/dev/null | tail -n 1)" instructions
}

test_four_busy_cpus_are_compressed_side_by_side() {
	load_module ring_kb=256
	keep_all_cpus_busy
	assert_status 0 pmusamp record -a -z --source module --timeout 300ms
	assert_matches "lost +nothing" "$stderr"
	# It checks the rows against the module's own totals.
	assert_status 0 pmusamp export --bin 1s
	assert_equal "" "$stderr"
}

test_a_bad_parameter_is_named() {
	local parameter

	for parameter in period_cycles=999 period_cycles=10k interval_ns=9999 ring_kb=100 max_overhead=0; do
		expect_kernel_message "pmusamp: ${parameter%=*} must be .* from [0-9]+ to"
		assert_status 1 load_module $parameter
	done
	assert_no_match "^pmusamp" "$(</proc/modules)"
}

test_no_module_and_no_permission_are_named() {
	assert_status 1 pmusamp drain --source module
	assert_matches "module is not loaded.*insmod" "$stderr"
	load_module
	assert_status 1 as_nobody pmusamp drain --source module
	assert_matches "no permission.*root.*CAP_PERFMON" "$stderr"
	assert_watchdog_runs
}
