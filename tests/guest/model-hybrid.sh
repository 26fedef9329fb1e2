# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth and stderr
#
# The two core types of alderlake differ, and perf knows both. Needs two CPUs.

test_core_types_have_different_counters() {
	assert_equal 0 "$(</sys/devices/cpu_core/cpus)" "the P-cores"
	assert_equal 1 "$(</sys/devices/cpu_atom/cpus)" "the E-cores"
	assert_status 0 labctl peek 0 0x18d
	assert_status 1 labctl peek 1 0x18d
}

test_core_types_have_different_event_codes() {
	local rounding

	assert_status 0 taskset 2 perf stat -x, -e cpu_atom/re08/u,cpu_atom/re12/u,cs workload loop 5M
	# Each turn on the CPU may round either way.
	assert_matches '^([0-9]+),,cs,' "$stderr"
	rounding=$((2 + BASH_REMATCH[1]))
	assert_matches '^([0-9]+),,cpu_atom/re08/' "$stderr"
	assert_near $(($(labctl get watched_loads) / 512)) "${BASH_REMATCH[1]}" $rounding "dTLB misses on an E-core"
	assert_matches '^0,,cpu_atom/re12/' "$stderr" "the P-cores' code on an E-core"
}
