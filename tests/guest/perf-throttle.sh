# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The perf source and the kernel's limit on the rate of samples. These need two CPUs.
# shellcheck disable=SC2154,SC2016 # run and read_truth set variables, and awk has its own

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

# The lab's kernels tick every 4 ms, and a limit of 25,000 is 100 samples for each.
tick_us=4000
of_workload='row["comm"] == "workload"'

# loop_apart N OPTION...: on a CPU of its own, since a switch to the drainer would end the throttling.
loop_apart() {
	measure taskset -c 0 "${record[@]}" "${@:2}" taskset -c 1 workload loop "$1"
}

# longest_gap_us [CONDITION]: between a CPU's samples that meet it, or from its last to the workload's end.
longest_gap_us() {
	over_rows 'row["comm"] == "workload" { end = row["time_ns"] }
		row["comm"] == "workload" && row["reason"] ~ /period|timer/ && ('"${1:-1}"') {
			cpu = row["cpu"]
			if (cpu in last && end - last[cpu] > gap) gap = end - last[cpu]
			last[cpu] = end
		}
		END { for (cpu in last) if (end - last[cpu] > gap) gap = end - last[cpu]; printf "%d\n", gap / 1000 }'
}

# assert_samples_a_tick LEAST [CONDITION]: and 101 at most, as the kernel throttles after the one that is too
# many. Both ends of the run are parts of a tick, and each return to the CPU starts the count again.
assert_samples_a_tick() {
	local ticks=$(($(total dur_ns "$of_workload") / 1000 / tick_us)) switches

	switches=$(count_rows "$of_workload"' && row["reason"] == "switch"')
	assert_between $(($1 * (ticks - 1))) $((101 * (ticks + 2 + switches))) \
		"$(count_rows "$of_workload"' && row["reason"] ~ /period|timer/ && ('"${2:-1}"')')" "samples in $ticks ticks"
}

# The newest kernel stops the counters while it throttles, and then we have to be told.
assert_exact_or_warned() {
	if [[ $LAB_KERNEL == newest ]]; then
		assert_matches 'perf throttled the sampling.*the totals are too low' "$stderr"
		assert_between $((truth[watched_instructions] / 20)) "${truth[watched_instructions]}" \
			"$(total instructions_u "$of_workload")" "user instructions"
	else
		assert_no_match 'the totals are too low' "$stderr"
		assert_exact "$of_workload"
	fi
}

test_the_default_period_is_not_throttled() {
	measure taskset -c 1 "${record[@]}" workload loop 20M
	assert_matches 'a sample every 200,000 cycles' "$stderr"
	assert_matches "took 200,000 cycles rather than 10,000, .* limit of 25,000 samples a second .* at 1.0 GHz" "$stderr"
	assert_equal raw "$(distinct flags)" "the flags"
	assert_exact
	# The grid is the CPU's, so each of the loop's turns may have a sample more or less than its share.
	assert_near $((($(total cycles_u) + $(total cycles_k)) / 200000)) \
		"$(count_rows 'row["reason"] == "period"')" $((2 + $(count_rows 'row["reason"] == "switch"'))) "samples"

	limit_rate 1000
	assert_status 0 "${record[@]}" true
	assert_matches 'a sample every 10,000,000 cycles' "$stderr"
	assert_status 0 pmusamp top --stdio true
	assert_matches 'took 10,000,000 cycles rather than 2,000,000' "$stderr"
	limit_rate 1000000
	assert_status 0 "${record[@]}" true
	assert_matches 'a sample every 10,000 cycles' "$stderr"
	assert_no_match 'rather than' "$stderr"
}

test_the_modules_parameters_are_held_to_the_limit() {
	load_module period_cycles=20000
	assert_status 0 "${record[@]}" true
	assert_matches 'took 200,000 cycles rather than 20,000' "$stderr"
	rmmod pmusamp
	load_module interval_ns=20000
	assert_status 0 "${record[@]}" true
	assert_matches 'took 200 us rather than 20 us' "$stderr"
}

test_a_named_period_resumes_at_each_tick() {
	local target

	for target in --no-inherit -g; do
		loop_apart 30M "$target" -c 10000
		assert_matches 'perf will throttle a period under 40,4[0-9][0-9] cycles' "$stderr"
		assert_between 2000 $((tick_us + 500)) "$(longest_gap_us)" "the longest gap, in us"
		assert_samples_a_tick 95
		assert_exact_or_warned
	done
}

test_a_timer_resumes_at_each_tick() {
	loop_apart 30M -I 20us
	assert_matches 'perf will throttle an interval under 40' "$stderr"
	assert_between 1000 $((tick_us + 500)) "$(longest_gap_us)" "the longest gap, in us"
	assert_samples_a_tick 95
	assert_exact_or_warned
}

# Linux 6.12 leaves this to us. We first look after 20 ms, and then at each tick.
test_a_second_trigger_resumes_too() {
	local inherit

	for inherit in "" --no-inherit; do
		loop_apart 60M $inherit -e instructions:u,branches:u -c 10M,1000
		assert_between 2000 $((20000 + 2 * tick_us)) "$(longest_gap_us 'row["trigger"] ~ /branches/')" \
			"the longest gap, in us"
		assert_samples_a_tick 30 'row["trigger"] ~ /branches/'
		assert_exact_or_warned
	done
}

# Sooner or later the trigger overflows just as a switch reads it, and the kernel loses it.
test_a_client_and_server_are_sampled_to_the_end() {
	# All rows count, as what follows a child's last sample is in one with no name.
	local of_workload=1

	measure "${record[@]}" -g -c 10000 workload requests 1500
	assert_between 10 $((20000 + 3 * tick_us)) "$(longest_gap_us)" "the longest gap, in us"
	assert_equal "0 1" "$(cells cpu 'row["reason"] == "period"' | sort -u | xargs)" "CPUs with samples"
	if [[ $(count_rows 'row["flags"] ~ /throttled/') == 0 ]]; then
		assert_exact
	else
		assert_exact_or_warned
	fi
}

# The kernel counts samples from tick to tick, and an idle CPU has none.
test_a_timer_goes_on_while_its_cpu_idles() {
	assert_status 0 taskset -c 0 "${record[@]}" -C 1 -I 100us --timeout 300ms
	assert_between 1500 3010 "$(count_rows 'row["reason"] == "timer"')" "samples"
}

test_a_trace_keeps_the_warning_of_short_totals() {
	local view events=branches:u,r1c0,r2c0,r3c0

	# These leave no counter to stand in for the trigger.
	[[ $LAB_CHIP != zen* ]] || events+=,r4c0
	assert_status 0 pmusamp record --source perf -e "$events" -c 1000 -o trace workload loop 5M
	assert_matches 'at its limit of 25,000 samples a second.*too low' "$stderr"
	assert_matches 'lost +no rows, but some counts' "$stderr"
	for view in export report; do
		assert_status 0 pmusamp "$view" -i trace
		assert_matches 'perf throttled the sampling.*too low' "$stderr"
	done
}

# A period that is safe at the start gets no second counter.
test_a_limit_that_falls_is_warned_of() {
	assert_status 0 taskset -c 0 "${record[@]}" -e cycles:u,instructions:u -c 200k bash -c \
		"$(declare -f limit_rate); limit_rate 1000; exec taskset -c 1 workload loop 20M"
	assert_matches 'at its limit of 1,000 samples a second.*too low' "$stderr"
	assert_between 1 12 "$(count_rows 'row["flags"] ~ /throttled/')" "throttled rows"
}
