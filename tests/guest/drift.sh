# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The sampler's cost is measured in the run itself. With the default stall, a sample costs
# about 1,200 cycles, and with a stall of 1,400 twice that.
# Variables pass to and from the helpers, and awk has its own.
# shellcheck disable=SC2154,SC2016

# shellcheck source=tests/guest/drift.bash
. "$TOP/tests/guest/drift.bash"

# The summary goes by a few of the rows, so under jitter its bound narrows as the run grows.
test_a_user_loop_with_a_dearer_interrupt() {
	drift "stall 1400 jitter 1200" "workload loop 120M"
	assert_kernel_cycles 5000 "dearer"
	assert_between 500 10000 "$(of_all "${bound[cycles_k]}")" "the bound in ppm"
	assert_no_match "uncertain.*cycles_k" "$(<export.err)"
	assert_matches "uncertain.*cycles_u" "$(<export.err)"
}

test_a_user_loop_with_a_cheaper_interrupt() {
	labctl set stall 1400
	drift "stall 200" "workload loop 60M"
	assert_kernel_cycles 5000 "cheaper"
	assert_between 500 10000 "$(of_all "${bound[cycles_k]}")" "the bound in ppm"
}

test_user_and_kernel_phases() {
	drift "stall 1400 jitter 1200" "workload phases 20M"
	assert_kernel_cycles 10000 "dearer"
	labctl reset
	labctl set stall 1400
	drift "stall 200" "workload phases 20M"
	assert_kernel_cycles 10000 "cheaper"
}

test_a_program_that_is_always_in_the_kernel_has_a_wide_bound() {
	drift "stall 1400" "workload syscalls 100k"
	assert_within_bound cycles_k
	assert_within_bound cycles_u
	assert_between 50000 400000 "$(of_all "${bound[cycles_k]}")" "the bound in ppm"
	assert_matches "totals are uncertain.* cycles_k [0-9.]+M \+/- [0-9.]+M" "$(<export.err)"

	truncate -s $(($(stat -c %s trace) / 2)) trace
	column_sums rows
	assert_matches "cut short" "$(<export.err)"
	assert_matches "totals are uncertain.* cycles_k \+/- [0-9.]+M" "$(<export.err)"
}

test_a_capture_without_kernel_instructions_has_a_wide_bound() {
	drift "stall 1400" "workload loop 10M" -e cycles:u,cycles:k
	assert_within_bound cycles_k
	assert_within_bound cycles_u
	assert_between 150000 400000 "$(of_all "${bound[cycles_k]}")" "the bound in ppm"
}

test_cache_misses_of_a_real_program() {
	head -c 60000 "$(type -P bash)" >input
	labctl set caches 1
	drift "" "gzip -9 -c input" -e +cache-misses
	assert_kernel_cycles 10000 "gzip"
	note "cache_misses is ${rows[cache_misses]} +/- ${bound[cache_misses]}, for ${right[cache_misses]}"
	assert_within_bound cache_misses
}

# The handler's loads miss too, and here the program's own are few.
test_other_events_are_corrected() {
	drift "" "workload loop 10M" -e +cache-misses
	assert_near "${right[cache_misses]}" "${rows[cache_misses]}" 1% cache_misses
	assert_within_bound cache_misses
}

# A small ring wakes the drainer after 1,000 samples, and it then tells the module.
test_the_period_follows_the_cost() {
	local late='row["comm"] == "workload" && row["interval"] > 2500'

	drift "stall 2000" "workload loop 40M" --ring-kb 128
	pmusamp export -i trace -o run.csv
	add_up "$late"
	assert_near 10000 $(((sum[cycles_u] + sum[cycles_k]) / sum[period])) 0.5% "the mean period"
}

# Until then, and for up to 256 samples more, a sample is four periods long.
test_the_governor_follows_the_cost_down() {
	local late='row["comm"] == "workload" && row["interval"] > 5500'

	labctl set stall 8000
	drift "stall 200" "workload loop 60M" --ring-kb 128 --max-overhead 25
	pmusamp export -i trace -o run.csv
	assert_between 100 2000 "$(count_rows 'row["flags"] == "throttled"')" "the count of throttled rows"
	add_up "$late"
	assert_equal 0 "${sum[throttled]}" "the count of throttled rows at the end"
	assert_near $(((sum[cycles_u] + sum[cycles_k]) / 10000)) "${sum[period]}" 15% "the count of samples"
}

# stat_with_trap CYCLES: prints a ping-pong's kernel cycles and their uncertainty.
stat_with_trap() {
	labctl reset
	assert_status 0 pmusamp stat --source module -j -e cycles:k \
		sh -c "labctl set trap $1; exec chrt -f 1 workload pingpong 2000"
	jq -r '.counters[0] | "\(."counter-value") \(.uncertainty)"' <<<"$stderr"
}

test_stat_has_a_bound() {
	local right kernel margin

	stat_with_trap 0 >/dev/null
	read -r right _ < <(stat_with_trap 0)
	read -r kernel margin < <(stat_with_trap 150)
	note "$kernel +/- $margin, for $right"
	# Each of 4,000 switches has one trap in its row. In each run, the scheduler's work varies by
	# up to 75,000 cycles, and calibration by 8 for a switch.
	assert_near 600000 $((kernel - right)) 215000 "the error"
	assert_between $((kernel - right)) 2000000 "$margin" "the bound"
	assert_status 0 pmusamp stat --source module workload loop 1M
	assert_matches '^  uncertainty +\+/- [0-9,]+ +\+/- [0-9,]+$' "$stderr"
}
