# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# A stopped drainer and a faulty PMU give no plain wrong number. These need two CPUs.
# shellcheck disable=SC2154,SC2119 # run and read_truth set variables; load_module needs no parameter

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

# stall OPTION...: records a loop on CPU 1, which stops the drainer for a while.
stall() {
	# shellcheck disable=SC2016 # for the shell that is measured
	assert_status 0 taskset -c 0 pmusamp record --ring-kb 8 -c 50k -o trace "$@" taskset -c 1 sh -c \
		'workload loop 2M; kill -STOP $PPID; workload loop 20M; kill -CONT $PPID; workload loop 30M; true'
	assert_status 0 pmusamp export trace --bin 2ms -C 1 --fields flags,cycles_u
	# L is a lost bin with no counts, l one with some, and 0 a plain bin of nothing.
	bins=$(sed -E '1d; s/.*lost,$/L/; s/.*lost,.+/l/; s/.*,0$/0/; s/.*,.*/+/' <<<"$stdout" | tr -d '\n')
	assert_matches '^[+0]*\+l?L{5,}l[+0lL]*$' "$bins"
	# The last loop is born while the ring is full.
	assert_matches 'L.*(\+.*){8,}' "$bins"
}

test_a_stopped_drainer_leaves_no_plain_zero() {
	local bins

	stall --source perf
	stall --source perf -a
	load_module
	stall --source module -a
	assert_status 0 pmusamp export trace --comm workload -o run.csv
	assert_matches 'left out counts.* ([0-9,]+) instructions_u' "$stderr"
	assert_near 52000000 $((${BASH_REMATCH[1]//,/} + $(total instructions_u))) 1600000 \
		"what passed and what was left out"
}

# shellcheck disable=SC2016 # for the shell that is measured
test_live_views_mark_the_time_of_a_loss() {
	local job=(--source module --ring-kb 8 taskset -c 1 sh -c
		'sleep 0.03; kill -STOP $PPID; workload pingpong 500; kill -CONT $PPID; sleep 0.1')

	load_module
	assert_status 0 taskset -c 0 pmusamp stat -I 20 "${job[@]}"
	assert_between 1 3 "$(grep -c 'a ring was full in the interval that ends at' <<<"$stderr")" "the marked intervals"
	assert_status 0 taskset -c 0 pmusamp top --stdio -c 1M -d 100ms "${job[@]}"
	assert_between 1 2 "$(grep -c '^# .* s, with a full ring' <<<"$stdout")" "the marked tables"
	assert_status 0 taskset -c 0 pmusamp record -c 1M -o run.csv "${job[@]}"
	assert_matches 'a ring was full' "$(jq -r '.. | .warnings? // empty | .[]' run.csv.json)"
}

test_a_pmu_that_reads_zero_gives_no_numbers() {
	local command

	load_module
	labctl set read_zero 1
	for command in stat "stat --source perf" record "record --source perf -I 1ms" "top -d 1"; do
		# shellcheck disable=SC2086 # the command is several words
		assert_status 1 pmusamp $command true
		assert_matches 'the PMU does not work.*read as zero' "$stderr"
		assert_no_match '[0-9,]{10}' "$stdout$stderr"
	done
	assert_status 0 pmusamp stat -e task-clock true
}

test_a_pmu_that_dies_fails_the_capture() {
	local command

	load_module
	for command in {stat,record}" --source "{perf,module}; do
		labctl set read_zero 0
		# shellcheck disable=SC2086 # the command is several words
		assert_status 1 pmusamp $command sh -c 'labctl set read_zero 1; workload loop 1M'
		assert_matches 'ended early: the PMU does not work' "$stderr"
	done
}

test_perf_counts_the_samples_that_never_came() {
	local record=(taskset -c 1 pmusamp record --source perf -e instructions:u -c 100k -o trace)

	assert_status 0 "${record[@]}" workload family 1M
	assert_matches 'lost +nothing' "$stderr"

	labctl set no_interrupt 1
	measure "${record[@]}" workload loop 5M
	assert_matches 'lost +([0-9]+) of the ([0-9]+) samples due' "$stderr"
	assert_equal "${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}" "the skipped samples"
	assert_near $((truth[watched_instructions] / 100000)) "${BASH_REMATCH[1]}" 2 "the skipped samples"
	assert_status 0 pmusamp export trace -o run.csv
	assert_matches 'warning: .* samples due were skipped' "$stderr"
	assert_exact
	assert_status 0 pmusamp report --csv --sort symbol trace
	assert_matches '^\[late\],(9[5-9]|100)\.' "$stdout"

	labctl set no_interrupt 0 drop_pmis 1
	measure "${record[@]}" workload loop 5M
	assert_matches '(lost|skipped) +[0-9]+ of the ([0-9]+) samples due' "$stderr"
	assert_near $((truth[watched_instructions] / 100000)) "${BASH_REMATCH[2]}" 3 "the samples due"
}
