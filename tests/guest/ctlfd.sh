# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# --control, on both sources. tests/programs/toggled.c has two loops of 200,001 instructions in each round.

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

readonly control=(-D -1 --control 'fifo:ctl,ack')
readonly rounds=5
readonly toggled=(toggled ctl ack "$rounds")

setup() {
	load_module
	mkfifo ctl ack
}

# assert_loops COUNT WHAT: besides the loops, a round has a dozen system calls' worth of user code.
assert_loops() {
	note "$2: $(($1 - rounds * 400002)) user instructions besides the loops' $((rounds * 400002))"
	assert_between $((rounds * 400002)) $((rounds * (400002 + 500))) "$1" "$2"
}

test_stat_counts_the_enabled_stretches() {
	local tool

	for tool in "perf stat" "pmusamp stat --source "{module,perf}; do
		# shellcheck disable=SC2086 # several words
		assert_status 0 $tool "${control[@]}" -x, -o counts -e instructions:u,page-faults "${toggled[@]}"
		assert_loops "$(awk -F, '$3 == "instructions:u" { print $1 }' counts)" "$tool"
		# A fork brings dozens of faults, and all forks come while counting is disabled.
		assert_between 0 $((rounds * 4)) "$(awk -F, '$3 == "page-faults" { print $1 }' counts)" "faults by $tool"
	done
}

test_record_has_rows_of_the_enabled_stretches_alone() {
	local source options

	time_limit 120
	for source in module perf; do
		for options in "-c 50k" "-a -c 50k" "--no-inherit -I 100us"; do
			# shellcheck disable=SC2086 # several words
			assert_status 0 pmusamp record --source $source $options "${control[@]}" "${toggled[@]}"
			assert_matches '^ *disabled +for another ' "$stderr"
			assert_status 0 pmusamp export --fields +symbol -o run.csv
			if [[ $options == --no-inherit* ]]; then
				assert_loops $((2 * $(total instructions_u))) "$source, $options, doubled"
			else
				assert_loops "$(total instructions_u 'row["comm"] == "toggled"')" "$source, $options"
			fi
			assert_between 1 100 "$(count_rows 'row["symbol"] == "wanted"')" "samples by $source, $options"
			assert_equal 0 "$(count_rows 'row["symbol"] == "unwanted"')" "disabled samples by $source, $options"
		done
	done
}

tell() {
	local answer

	echo "$1" >&"$ctl"
	read -r -d '' -t 20 -u "$ack" answer || fail "no answer to $1"
	assert_equal ack "$answer"
}

# A thread that never sleeps is cut off in the middle of a row. The emulator's count and the clock
# on either side of each command bound what may be counted.
test_a_running_thread_and_its_rates() {
	local source busy counting least most shortest_us longest_us whole_us

	exec {ctl}<>ctl {ack}<>ack
	for source in module perf; do
		least=0 most=0 shortest_us=0 longest_us=0
		workload loop 0 &
		busy=$!
		# The tool starts sooner with the emulator to itself.
		kill -STOP $busy
		pmusamp stat --source $source "${control[@]}" -j -o counts -e instructions:u,task-clock -p $busy &
		counting=$!
		tell ping
		whole_us=$((-${EPOCHREALTIME/[.,]/}))
		kill -CONT $busy
		for _ in 1 2; do
			most=$((most - $(labctl get watched_instructions)))
			longest_us=$((longest_us - ${EPOCHREALTIME/[.,]/}))
			tell enable
			shortest_us=$((shortest_us - ${EPOCHREALTIME/[.,]/}))
			least=$((least - $(labctl get watched_instructions)))
			pause 0.02
			least=$((least + $(labctl get watched_instructions)))
			shortest_us=$((shortest_us + ${EPOCHREALTIME/[.,]/}))
			tell disable
			longest_us=$((longest_us + ${EPOCHREALTIME/[.,]/}))
			most=$((most + $(labctl get watched_instructions)))
			pause 0.05
		done
		tell stop
		kill $busy
		wait $counting
		whole_us=$((whole_us + ${EPOCHREALTIME/[.,]/}))
		assert_between "$least" "$most" "$(jq '.counters[0]."counter-value"' counts)" "instructions by $source"
		note "$source: $(jq -c '[.elapsed_ns, .disabled_ns, .counters[1]."metric-value"]' counts), $least to $most instructions"
		assert_between "$shortest_us" "$longest_us" "$(jq '.elapsed_ns / 1e3 | floor' counts)" \
			"the microseconds elapsed by $source"
		# The capture starts a few milliseconds before the answer to the ping.
		assert_between 100000 $((whole_us - shortest_us + 20000)) "$(jq '.disabled_ns / 1e3 | floor' counts)" \
			"the microseconds disabled by $source"
		assert_between 70 100 "$(jq '.counters[1]."metric-value" * 100 | floor' counts)" "the share of a CPU by $source"
	done
}

# The driver fails a test at any unknown NMI, and export at rows that do not add up to the totals.
test_quick_toggles_with_a_short_period_and_a_full_ring() {
	local recording

	pmusamp record --source module -a -c 2k --ring-kb 8 --control fifo:ctl 2>said &
	recording=$!
	printf 'disable\nenable\n%.0s' {1..100} >ctl
	echo stop >ctl
	wait $recording
	assert_status 0 pmusamp export -o run.csv
	assert_between 1 $((101 * LAB_CPUS)) "$(count_rows 'row["reason"] == "stop"')" "the rows that a pause ended"
	assert_matches '^ *lost .* found a ring full' "$(<said)"
}

test_a_cpu_that_comes_online_in_a_pause_stays_still() {
	local source counting

	((LAB_CPUS > 1)) || skip "it needs two CPUs"
	exec {ctl}<>ctl {ack}<>ack
	for source in module perf; do
		pmusamp stat --source $source --control fifo:ctl,ack -C 1 -x, -o counts -e instructions:u &
		counting=$!
		tell disable
		echo 0 >/sys/devices/system/cpu/cpu1/online
		echo 1 >/sys/devices/system/cpu/cpu1/online
		# The perf source has to notice the CPU by itself.
		pause 0.6
		taskset -c 1 workload loop 20M
		tell enable
		taskset -c 1 workload loop 10M
		tell stop
		wait $counting
		assert_between 10000000 13000000 "$(cut -d, -f1 counts)" "instructions by $source"
	done
}
