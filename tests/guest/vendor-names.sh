# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Vendors' names that libpfm4 lacks, from the real perf, counted through both sources.
# Variables pass to and from the helpers, awk has its own, and the module needs no parameters.
# shellcheck disable=SC2154,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

test_intels_names_for_instructions_and_cycles_on_skylake() {
	local events=inst_retired.any:u,inst_retired.any:k,cpu_clk_unhalted.thread:u

	load_module
	capture -e $events,instructions:k -- workload loop 5M
	# Not every 2,000,003 events, which is the period in perf's table.
	assert_matches "a sample every 10,000 cycles" "$stderr"
	add_up
	assert_equal "${truth[watched_instructions]}" "${sum[inst_retired_any_u]}" "the module's count"
	# Uncorrected, each of the 650 samples would add 50 user cycles.
	assert_near $((truth[watched_cycles] - truth[watched_nmi_cycles_u])) \
		"${sum[cpu_clk_unhalted_thread_u]}" 2500 "the corrected cycles"
	assert_equal "${sum[instructions_k]}" "${sum[inst_retired_any_k]}" "the corrected instructions"

	labctl zero
	assert_status 0 pmusamp stat --source perf -x, -e $events -- workload loop 5M
	read_truth
	assert_matches "^${truth[watched_instructions]},,inst_retired.any:u," "$stderr"
	assert_matches "^([0-9]+),,cpu_clk_unhalted.thread:u," "$stderr"
	assert_near "${truth[watched_cycles]}" "${BASH_REMATCH[1]}" 0.01% "perf's cycles"
}

# The lab's core types have different codes for this event, and count nothing for the other's.
test_a_hybrid_counts_a_name_with_each_core_types_code() {
	local source cpu

	# As a libpfm4 that is older than the CPU sees it.
	export LIBPFM_FORCE_PMU=ix86arch
	load_module
	for source in module perf; do
		labctl zero
		assert_status 0 pmusamp record --source $source -o run.csv --every cycles=1M \
			-e inst_retired.any:u,dtlb_load_misses.walk_completed:u -- \
			sh -c 'taskset -c 0 workload loop 3M; taskset -c 1 workload loop 3M'
		for cpu in 0 1; do
			read_truth $cpu
			add_up "row[\"comm\"] == \"workload\" && row[\"cpu\"] == $cpu"
			assert_equal "${truth[watched_instructions]}" "${sum[inst_retired_any_u]}" \
				"the instructions of CPU $cpu from $source"
			assert_at_least 100000 "${truth[watched_loads]}" "the count of loads"
			# Each turn on the CPU may round either way.
			assert_near $((truth[watched_loads] / 512)) "${sum[dtlb_load_misses_walk_completed_u]}" \
				$((2 + sum[switch])) "the walks of CPU $cpu from $source"
		done
	done
}

test_perf_is_run_without_the_tools_capabilities_on_skylake() {
	mkdir bin
	cat >bin/perf <<-'END'
	#!/bin/sh
	echo $(grep -E '^(Uid|CapEff|NoNewPrivs)' /proc/self/status) >&2
	END
	chmod 755 bin/perf
	install -m 755 "$(type -P pmusamp)" plain
	install -m 4755 "$(type -P pmusamp)" setuid
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

	assert_status 2 "${nobody[@]}" --inh-caps +sys_admin --ambient-caps +sys_admin \
		env PATH="$PWD/bin:$PATH" ./plain stat -e inst_retired.any true
	assert_matches "failed \(Uid:( 65534){4} CapEff: 0+ NoNewPrivs: 1\)" "$stderr"
	# With rights that its caller lacks, the tool takes the system's perf and not the caller's.
	assert_status 0 "${nobody[@]}" env PATH="$PWD/bin:$PATH" ./setuid list --names inst_retired.any
	assert_matches '^inst_retired.any$' "$stdout"
}
