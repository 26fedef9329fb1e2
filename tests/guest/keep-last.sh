# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# record --keep-last, with tests/programs/stall.c.

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

stalled='row["symbol"] == "rare_stall"'

# record_undisturbed ARG...: the program goes by the clock, which the lab's CPUs share. So the tool
# stays on the program's CPU, and with "chrt" before the program it runs only while that sleeps.
record_undisturbed() {
	assert_status 0 taskset -c 0 pmusamp record "$@"
}

# rows_of TRACE [FIELD]: they go to run.csv, with no warning, and span the 50 ms that were kept.
# Stopping the CPUs takes a little longer than the capture.
rows_of() {
	assert_status 0 pmusamp export --fields "+symbol,elapsed_ns${2:+,$2}" "$1" -o run.csv
	assert_no_match 'warning: .*(region|marker|lost|cut short|memory)' "$stderr"
	assert_between 40000000 50200000 $(($(cells time_ns | tail -n 1) - $(cells time_ns | head -n 1))) "the span of $1"
}

# catch_stall OPTION...: the names have to come from the traces, as the program is gone.
catch_stall() {
	local region=

	need_exact_time
	[[ $* != *--regions* ]] || region=region
	cp "$(type -P stall)" app
	record_undisturbed --keep-last 50ms -c 100k "$@" chrt -f 1 ./app 1200
	rm app
	assert_matches '^ +kept +the last 50 ms of 1\.[23]' "$stderr"
	assert_equal "pmusamp.data pmusamp.data.1" "$(echo pmusamp.*)"

	rows_of pmusamp.data.1 $region
	assert_between 1700000 2300000 "$(total dur_ns "$stalled")" "the time of the stall"
	assert_between 590000000 700000000 "$(cells elapsed_ns "$stalled" | head -n 1)" "its start"
	[[ ! $region ]] || assert_equal serve "$(distinct region 'row["comm"] == "app"')" "the region"
	note "the stall took $(total dur_ns "$stalled") ns"

	rows_of pmusamp.data $region
	assert_equal 0 "$(count_rows "$stalled")" "the stall's rows at the end"
	assert_between 20 120 "$(count_rows 'row["symbol"] == "usual_work"')" "the usual samples"
}

test_the_module_catches_a_stall() {
	load_module
	catch_stall --regions --source module -g -z
	assert_matches 'main;rare_stall ' "$(pmusamp report --folded pmusamp.data.1)"
}

test_the_module_catches_a_stall_on_whole_cpus() {
	load_module
	catch_stall --regions --source module -a
}

test_perf_catches_a_stall() {
	catch_stall --regions --source perf
}

test_pebs_catches_a_stall() {
	[[ $LAB_CHIP == v6 && $LAB_KERNEL == newest ]] || skip "the pebs source needs the chip v6 and the newest kernel"
	catch_stall --source pebs
}

test_every_view_reads_what_was_kept() {
	local view

	load_module
	assert_status 0 pmusamp record --keep-last 50ms --source module stall 200
	assert_matches '^ +instructions_u +([0-9,]+)' "$stderr"
	pmusamp export -o run.csv
	assert_equal "${BASH_REMATCH[1]//,/}" "$(total instructions_u)" "the rows' user instructions"
	for view in report phases "plot -o run.gp" "export --bin 10ms" "diff pmusamp.data.1"; do
		# shellcheck disable=SC2086 # a command and its arguments
		assert_status 0 pmusamp $view pmusamp.data.1
		assert_no_match 'warning|damaged' "$stderr" "what $view said"
	done
}

# The module's own totals are then the trace's, so export would find any row missing.
test_no_row_is_lost_while_a_file_is_written() {
	load_module
	record_undisturbed --keep-last 10s --source module -z chrt -f 1 stall 300
	assert_matches '^ +lost +nothing' "$stderr"
	pmusamp export --raw pmusamp.data >whole
	pmusamp export --raw pmusamp.data.1 >part
	assert_near $(($(wc -l <whole) / 2)) "$(wc -l <part)" 20% "the rows before the signal"
	head -n "$(wc -l <part)" whole | cmp - part
}

# Nothing says at the start how often such a trigger will fire.
test_the_module_keeps_less_if_memory_is_short() {
	load_module
	assert_status 0 pmusamp record --keep-last 10s --keep-memory 1M --source module --ring-kb 256 \
		--every instructions:u=2000 workload loop 100M
	assert_matches 'more than the limit of 1 MiB, so less is kept' "$stderr"
	assert_matches 'warning: only [0-9.]+ ms of the last 10 s fitted in memory' "$stderr"
	assert_between 700000 1100000 "$(stat -c %s pmusamp.data)" "the size of the trace"
	assert_status 0 pmusamp export -o run.csv
}
