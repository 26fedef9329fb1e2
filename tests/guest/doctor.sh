# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# doctor passes a sound PMU, and names each fault that the model can be given.
# shellcheck disable=SC2154 # run sets stdout

# doctor STATUS [OPTION...]
doctor() {
	assert_status "$1" pmusamp doctor --quick "${@:2}"
}

test_a_sound_pmu_passes() {
	local figures source verdict good ns cycles switch period slowdown skid
	local -A cost

	load_module
	# perf's interrupt takes about as long here as the kernel allows, so it might lower its limit and throttle.
	fix_rate_limit
	doctor 0 --json
	assert_matches '^  "source": "module"' "$stdout"
	assert_matches '"state": "holds no counter"' "$stdout"
	assert_matches '"state": "no other handler takes as long as 1 us"' "$stdout"
	assert_matches "\"state\": \"the vendor's names are from libpfm4" "$stdout"
	assert_matches '"problem": "the kernel offers no PEBS here' "$stdout"
	# jq takes seconds to start here, so it runs once.
	figures=$(jq -r '.switch_ns as $switch | .sources | del(.pebs) | to_entries[] |
		[.key, .value.verdict] + (.value |
		[(.checks | map(select(.ok)) | length), .sample_ns, .switch_cycles, $switch, .shortest_period,
		 .checks[3].slowdown_percent * 1000, .greatest_skid] | map(round)) | @tsv' <<<"$stdout")
	while read -r source verdict good ns cycles switch period slowdown skid; do
		assert_equal "sound 6" "$verdict $good" "$source's verdict and good counts"
		# A cycle is a nanosecond here, so the clock and the counters must agree.
		assert_near "$switch" "$cycles" 3% "$source's cycles for a switch"
		assert_between $((20 * ns)) $((30 * ns)) "$period" "$source's shortest period"
		# A round has 20 samples, and the median one may or may not hold a tick of up to 15,000 cycles.
		assert_near "$ns" "$slowdown" $((ns / 10 + 750)) "$source's slowdown in 100,000 cycles"
		assert_at_most 16 "$skid" "$source's skid"
		cost[$source]=$ns
	done <<<"$figures"
	assert_at_most "${cost[perf]}" "${cost[module]}" "the cost of the module's sample"
	assert_watchdog_runs
}

test_skid_and_the_extra_instruction_are_no_fault() {
	local skid

	load_module
	labctl set skid 700
	labctl set extra_instruction 1
	doctor 0
	assert_matches '^module: +counts right' "$stdout"
	assert_matches '^perf: +counts right' "$stdout"
	assert_matches 'greatest skid +([0-9]+) +([0-9]+)$' "$stdout"
	for skid in "${BASH_REMATCH[@]:1}"; do
		# The overflow and the PMI each wait for the end of a block, and the interrupt adds one.
		assert_between 600 $((700 + 2 * 16 + 1)) "$skid" "the greatest skid"
	done
}

# The model delivers at the end of a basic block, and the loop's are 16 instructions long.
test_the_extra_instruction_does_not_hide_skid() {
	local skid

	load_module
	labctl set extra_instruction 1
	doctor 0
	assert_matches 'median skid, in instructions +([0-9]+) +([0-9]+)$' "$stdout"
	for skid in "${BASH_REMATCH[@]:1}"; do
		assert_between 4 13 "$skid" "the median skid"
	done
}

test_no_module_and_no_privilege_are_told_with_their_cures() {
	assert_status 0 as_nobody pmusamp doctor --quick
	assert_matches '^perf: +not checked: .*sysctl kernel.perf_event_paranoid=2' "$stdout"
	assert_matches '^result: +no count could be checked' "$stdout"

	echo 2 >/proc/sys/kernel/perf_event_paranoid
	assert_status 0 as_nobody pmusamp doctor --quick
	assert_matches '^module: +not checked: the module is not loaded; .*insmod' "$stdout"
	assert_matches '^permissions: +not root.*user mode only' "$stdout"
	assert_matches 'sysctl kernel.nmi_watchdog=0' "$stdout"
	assert_matches '^source: +perf$' "$stdout"
	assert_matches 'in kernel instructions +- +-$' "$stdout"
	assert_matches '^result: +passed' "$stdout"
}

test_perfs_limit_is_told_and_throttled_sampling_goes_on() {
	echo 25000 >/proc/sys/kernel/perf_event_max_sample_rate
	doctor 0
	assert_matches '^throttling: +perf takes 25,000 samples a second at most, so it throttles periods under 40,405 cycles' "$stdout"
	assert_matches '^  perf, every 10,000 cycles .*throttled' "$stdout"
	assert_matches '^perf: +counts right' "$stdout"
}

test_a_pmu_in_use_is_no_fault() {
	load_module
	assert_status 0 pmusamp record --source module -c 10M -o outer pmusamp doctor --quick
	assert_matches '^module: +not checked: another capture has the PMU' "$stdout"
	assert_matches '^perf: +not checked: the PMU is busy' "$stdout"
}

test_a_pmu_that_reads_zero_is_caught() {
	load_module
	labctl set read_zero 1
	doctor 1
	assert_matches '^module: .*the PMU does not work' "$stdout"
	assert_matches '^perf: +the PMU reads zero' "$stdout"
}

test_a_pmu_that_never_interrupts_is_caught() {
	load_module
	labctl set no_interrupt 1
	doctor 1
	assert_matches '^module: +the PMU counts, but does not interrupt' "$stdout"
	assert_matches '^perf: +the PMU counts, but does not interrupt' "$stdout"
}

test_a_pmu_that_miscounts_is_caught() {
	load_module
	labctl set miscount 1
	doctor 1
	assert_matches '^module: +the PMU miscounts: .* -(0\.9|1\.0)[0-9]%' "$stdout"
	assert_matches '^perf: +the PMU miscounts: .* -(0\.9|1\.0)[0-9]%' "$stdout"
	assert_matches '^result: +FAILED' "$stdout"
}

test_a_signal_ends_the_checks_and_their_workload() {
	local doctor status=0

	pmusamp doctor >/dev/null 2>said &
	doctor=$!
	wait_until pgrep -x -P $doctor pmusamp
	kill -TERM $doctor
	wait $doctor || status=$?
	assert_equal 143 $status "the exit status"
	assert_equal "" "$(<said)"
	assert_status 1 pgrep -x pmusamp
}

# The perf source leaves its interrupts in the counts, and the module takes its own off.
test_a_command_is_run_at_several_periods() {
	local options=(-r 2 -c "1M,100k" -e "cycles:u,cycles:k,instructions:u")

	# Long, so that the kernel's chores in one run are little beside perf's interrupts.
	fix_addresses
	assert_status 0 pmusamp doctor "${options[@]}" -- workload loop 15M
	assert_matches 'running the command 7 times; .* its standard input is empty' "$stderr"
	assert_matches '^period +unsampled +100,000 +1,000,000$' "$stdout"
	assert_matches '^instructions_u +15,0[0-9,]+ +[-+]0\.0 \+/- 0\.0 +[-+]0\.0 \+/- 0\.0$' "$stdout"
	assert_matches '^cycles_k +[0-9,]+ +[!?]\+[1-4]\.[0-9] ' "$stdout"
	assert_no_match '^result: 100,000' "$stdout"

	load_module
	assert_status 0 pmusamp doctor --json -r 3 -c 1M,100k -e instructions:u,cycles:u workload loop 3M
	assert_matches '^  "source": "module"' "$stdout"
	assert_matches '^  "shortest_period": 100000,' "$stdout"
}

test_each_run_gets_the_same_input_and_must_succeed() {
	echo word >input
	# shellcheck disable=SC2016 # for the shell that is measured
	assert_status 0 pmusamp doctor -r 2 -c 1M sh -c 'read -r line; echo $line; echo $line >>seen' <input
	assert_equal "word word word word word" "$(xargs <seen)"
	assert_no_match '^word' "$stdout"
	assert_status 1 pmusamp doctor sh -c 'exit 3'
	assert_matches 'exited with status 3' "$stderr"
}
