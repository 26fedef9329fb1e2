# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# The stock perf on the model: if these fail, no other guest test means much.
# They are cheap, and fit any boot.

need_pmu() {
	[[ $LAB_CHIP != none ]] || skip "this chip has no PMU"
}

# counted EVENT: from the output of "perf stat -x,", summed over core types.
counted() {
	local count event sum=0

	while IFS=, read -r count _ event _; do
		if [[ $count == [0-9]* && ($event == "$1" || $event == cpu_*/"$1"/) ]]; then
			sum=$((sum + count))
		fi
	done <<<"$stderr"
	echo "$sum"
}

test_the_kernel_knows_the_chip() {
	local -A drivers=(
		[none]='no PMU driver, software events only'
		[nofixed]='Skylake events,.* Intel PMU driver'
		[ivybridge]='IvyBridge events,.* Intel PMU driver'
		[skylake]='Skylake events,.* full-width counters, Intel PMU driver'
		[icelake]='Icelake events,.* Intel PMU driver'
		[alderlake]='Alderlake Hybrid events,.* Intel PMU driver'
		[v6]='Icelake events,.* Intel PMU driver'
		[meteorlake]='generic architected perfmon,.* Intel PMU driver'
		[lunarlake]='Lunarlake Hybrid events,.* Intel PMU driver'
		[zen2]='core perfctr, AMD PMU driver'
		[zen4]='core perfctr, AMD PMU driver'
	)
	local log

	log=$(grep -E "Performance Events|x2apic enabled|$KERNEL_WARNINGS" "$BOOT_LOG")
	assert_matches "Performance Events: .*${drivers[$LAB_CHIP]}" "$log"
	assert_no_match "$KERNEL_WARNINGS" "$log" "the boot's log"
	case $LAB_CHIP in
	icelake | alderlake | meteorlake | v6 | lunarlake | zen4) assert_matches "x2apic enabled" "$log" ;;
	*) assert_no_match "x2apic enabled" "$log" ;;
	esac
	assert_equal tsc "$(</sys/devices/system/clocksource/clocksource0/current_clocksource)"
}

test_the_watchdog_runs() {
	need_pmu
	assert_watchdog_runs
}

# On CPU 0 alone, or perf would scale a hybrid's counts by each core type's share.
test_perf_stat_counts_exactly() {
	need_pmu
	assert_status 0 taskset 1 perf stat -x, -e instructions:u,cycles:u,branches:u workload loop 5M
	read_truth
	assert_between 5000000 5100000 "${truth[watched_instructions]}" "the truth"
	assert_at_least 6000000 "${truth[watched_cycles]}" "the true cycles"
	assert_equal "${truth[watched_instructions]}" "$(counted instructions:u)" instructions
	assert_equal "${truth[watched_cycles]}" "$(counted cycles:u)" cycles
	assert_equal "${truth[watched_branches]}" "$(counted branches:u)" branches
}

test_perf_record_samples() {
	need_pmu
	fix_rate_limit
	# perf before 6.1.194 can write samples twice if they come while it empties its ring,
	# so it is told to leave them there until the end.
	assert_status 0 taskset 1 perf record -N --no-bpf-event --synth=no --mmap-flush=64K \
		-e instructions:u -c 100000 workload loop 10M
	assert_matches '\(100 samples\)' "$stderr"
	read_truth
	assert_between 99 101 "${truth[watched_nmis]}" "NMIs in the workload"
	assert_equal "${truth[pmis]}" "${truth[nmis]}" NMIs
	assert_equal 0 "${truth[faults]}" "faulting accesses"
}
