# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The pebs source against the model's truth. These need the chip v6, Linux 6.15 and two CPUs.
# shellcheck disable=SC2154 # run and read_truth set variables

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

record=(pmusamp record --source pebs -o run.csv)
sampled='row["reason"] == "period"'

# The kernel keeps its right to lower the limit, as it must have no cause to.
setup() {
	limit_rate 25000
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
}

test_a_loop_is_exact_with_few_interrupts() {
	local samples interrupts

	measure taskset 1 "${record[@]}" workload loop 30M
	assert_matches 'pebs source, a sample every 10,000 cycles' "$stderr"
	assert_exact
	assert_equal "${truth[watched_cycles]}" "$(total cycles_u)" "user cycles"
	assert_equal raw "$(distinct flags)" "the flags"
	assert_equal 0 "${truth[pmis]}" PMIs
	assert_equal 25000 "$(</proc/sys/kernel/perf_event_max_sample_rate)" "perf's limit"

	samples=$(count_rows "$sampled")
	assert_equal "$samples" "$(cells interval "$sampled" | tail -n 1)" "the last interval"
	assert_near "${truth[watched_assists]}" "$(count_rows "$sampled"' && row["ip"] ~ /^0x5a/')" 20 "user samples"
	assert_equal 0 "$(count_rows "$sampled"' && (row["cycles_u"] + row["cycles_k"] - 10350) ^ 2 > 360 ^ 2')" \
		"rows that are not a period long"
	assert_near 10000 "$(cells dur_ns | sort -n | sed -n "$((samples / 2))p")" 20 "the median length"

	assert_matches 'samples took ([0-9]+) interrupts' "$stderr"
	interrupts=${BASH_REMATCH[1]}
	assert_between $((samples / 500)) $((samples / 200)) "$interrupts" interrupts
	note "$interrupts interrupts for $samples samples"
}

# The loop's own rows have kernel work only from ticks and from the timer that drains.
test_what_draining_adds_is_bounded() {
	local loop='row["comm"] == "window"' stated quiet added

	assert_status 0 taskset 1 "${record[@]}" -c 1G chrt -f 1 workload --settle --window loop 40M
	read -r _ quiet _ <<<"$stdout"
	assert_status 0 taskset 1 "${record[@]}" chrt -f 1 workload --settle --window loop 40M
	assert_matches 'samples took [0-9]+ interrupts, which left at most ([0-9,]+) kernel' "$stderr"
	stated=${BASH_REMATCH[1]//,/}
	# Sampling makes the loop a quarter longer, and so brings as many more ticks.
	added=$(($(total instructions_k "$loop") - quiet * 5 / 4))
	assert_between $((stated / 4)) "$stated" "$added" "the kernel instructions that draining added"
	note "draining added $added instructions, and was said to add at most $stated"
}

test_a_family_is_exact_beside_a_neighbour() {
	neighbour loop 0 &
	defer kill $!
	measure "${record[@]}" -c 20k workload family 4M
	assert_exact
	assert_equal workload "$(distinct comm 'row["tid"] != ""')" "the names"
	assert_equal 20 "$(count_distinct tid 'row["tid"] != ""')" "the number of threads"
	assert_equal "0 1" "$(cells cpu | sort -u | xargs)" "the CPUs"
	cells time_ns | sort -nc
}

# A name comes through the ring before the samples that were taken under the old one.
test_samples_have_the_name_and_the_time_of_their_moment() {
	local name

	measure taskset 1 "${record[@]}" -e instructions:u -c 10k workload rename 1M second third
	for name in second third; do
		assert_near 100 "$(count_rows "$sampled && row[\"comm\"] == \"$name\"")" 1 "the samples of $name"
	done
	# The rows leave out the time for which the other side ran.
	measure taskset 1 "${record[@]}" -c 100k workload pingpong 300
	assert_exact
	assert_near 100000 "$(cells dur_ns "$sampled" | sort -n | sed -n 20p)" 25% "a row's length"
}

test_whole_cpus_are_mixed_but_whole() {
	measure "${record[@]}" -a -- workload loop 10M
	assert_matches 'counts by thread are estimates' "$stderr"
	assert_near "${truth[watched_instructions]}" "$(total instructions_u 'row["comm"] == "workload"')" 1% \
		"the loop's instructions"
	assert_equal 2 "$(count_rows 'row["reason"] == "stop"')" "last rows"
	assert_equal 0 "$(count_rows 'row["flags"] !~ /mixed/')" "rows that are not flagged"
}

test_a_user_needs_no_privilege() {
	echo 2 >/proc/sys/kernel/perf_event_paranoid
	chmod 777 .
	measure as_nobody "${record[@]}" workload loop 10M
	assert_exact
	assert_equal "${truth[watched_assists]}" "$(count_rows "$sampled")" samples
}

test_a_small_ring_loses_rows_and_no_counts() {
	measure "${record[@]}" --ring-kb 8 workload loop 10M
	assert_exact
	assert_matches 'lost' "$(distinct reason)"
}

# Beside an event that wants each record at once, the kernel interrupts for ours too.
test_falling_back_during_the_capture_is_told() {
	limit_rate 1000000
	assert_status 0 taskset 1 perf record -qB --no-bpf-event --synth=no -o perf.data -e cycles:upp -F 10 -C 1 \
		pmusamp record --source pebs -c 50k -o trace taskset 2 workload loop 10M
	assert_no_match 'samples took' "$stderr"
	assert_status 0 pmusamp export -i trace -o run.csv
	assert_matches 'the PMU interrupted [0-9,]+ times during these' "$stderr"
}

test_what_pebs_cannot_record_is_refused() {
	assert_status 2 "${record[@]}" -g true
	assert_matches 'PEBS records no callers' "$stderr"
	assert_status 2 "${record[@]}" -I 1ms true
	assert_matches 'not by time' "$stderr"
	assert_status 2 "${record[@]}" -e cycles,instructions -c 10k,10k true
	assert_matches 'one trigger' "$stderr"
	assert_status 2 "${record[@]}" -e cycles,page-faults true
	assert_matches "drop 'page-faults'" "$stderr"
}

test_doctor_checks_it_and_auto_leaves_it() {
	limit_rate 100000
	assert_status 0 pmusamp doctor --quick
	assert_matches '^pebs: +counts right' "$stdout"
	assert_matches '^  pebs, every 10,000 cycles .* ok' "$stdout"
	assert_matches '^Skid and cost +module +perf +pebs$' "$stdout"
	assert_matches '^source: +perf$' "$stdout"
}
