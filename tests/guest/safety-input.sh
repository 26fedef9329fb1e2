# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout
# Bad input to the module. The cases are in tests/programs/misuse-*.c.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

setup() {
	load_without_watchdog
}

test_any_tail() {
	misuse any_tail
}

test_odd_mappings() {
	misuse odd_mappings
}

test_a_mapping_outlives_its_descriptor() {
	misuse lasting_mapping
}

test_forked_and_passed_descriptors() {
	misuse shared_descriptors
}

test_racing_calls() {
	misuse racing_calls
}

test_odd_markers() {
	misuse odd_markers
}

test_markers_that_nobody_reads() {
	misuse unread_markers
}

test_racing_markers() {
	misuse racing_markers
}

test_malformed_messages() {
	misuse malformed_messages
}

test_random_messages() {
	time_limit 180
	misuse random_messages
}

test_steps_out_of_order() {
	misuse steps_out_of_order
}

test_limits() {
	misuse limits
}

test_new_costs_hold_for_one_cpu() {
	need_exact_time
	((LAB_CPUS == 1)) || set_online $((LAB_CPUS - 1)) 0
	misuse new_costs
	((LAB_CPUS == 1)) || set_online $((LAB_CPUS - 1)) 1
	misuse new_costs
}

test_unknown_select_bits_reach_no_register() {
	misuse select_bits
}

test_bad_parameters_are_refused() {
	local setting file

	for setting in period_cycles=999 period_cycles=-1 period_cycles=10k interval_ns=1 ring_kb=12 \
		ring_kb=2097152 max_overhead=0 max_overhead=96; do
		file=/sys/module/pmusamp/parameters/${setting%=*}
		expect_kernel_message "pmusamp: ${setting%=*} must be"
		! echo "${setting#*=}" 2>/dev/null >"$file" || fail "$setting was taken"
	done
	assert_equal 10000 "$(</sys/module/pmusamp/parameters/period_cycles)"
}

test_too_many_threads_end_the_capture() {
	capture -e cycles=50000 -t 3 workload threads 1M
	assert_equal "threads 0x3" "${got[cause]} ${got[value]}" "the cause and the limit"
}

test_no_capture_without_the_capability() {
	misuse no_capability
}

test_cap_perfmon_is_enough() {
	install -t . "$(type -P minicap)" "$(type -P workload)"
	labctl zero
	assert_status 0 setpriv --reuid=65534 --regid=65534 --clear-groups \
		--inh-caps=+perfmon --ambient-caps=+perfmon ./minicap -e cycles=50000 ./workload loop 1M
	read_findings <<<"$stdout"
	assert_whole
}
