# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The perf source against the model's truth. These need two CPUs.
# shellcheck disable=SC2154 # run and read_truth set variables

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

# await_word: "workload threads" waits as $target, with the word to start in the FIFO "go".
await_word() {
	mkfifo go
	workload threads 300k go >said &
	target=$!
	wait_until grep -q ready said
}

test_a_family_is_exact_beside_a_neighbour() {
	neighbour loop 0 &
	defer kill $!
	measure "${record[@]}" -c 200k workload family 2M
	assert_exact
	assert_equal workload "$(distinct comm 'row["tid"] != ""')" "the names"
	assert_equal 20 "$(distinct tid 'row["tid"] != ""' | wc -w)" "the number of threads"
	assert_equal "0 1" "$(cells cpu | sort -u | xargs)" "the CPUs"
	assert_equal raw "$(distinct flags)" "the flags"
}

# At this period, samples come between the start of counting and the exec's new name.
test_the_first_rows_of_an_exec_have_the_commands_name() {
	assert_status 0 "${record[@]}" --no-inherit -e instructions:k -c 1000 workload loop 1k
	assert_equal workload "$(distinct comm)" "the names"
}

test_the_timer_and_several_triggers_are_exact() {
	measure "${record[@]}" -I 500us workload loop 5M
	assert_exact
	assert_near 500000 "$(cells dur_ns 'row["reason"] == "timer"' | sort -n | sed -n 6p)" 1% "a row's length"

	# The grid is the CPU's, so each turn of the drainer could give the loop a sample more or less.
	measure chrt -f 1 taskset -c 1 "${record[@]}" -e instructions:u,branches:u -c 500k,100k workload loop 5M
	assert_exact
	assert_near 10 "$(count_rows 'row["trigger"] ~ /instructions/')" 1 "samples of instructions"
	assert_near 5 "$(count_rows 'row["trigger"] ~ /branches/')" 1 "samples of branches"
}

test_whole_cpus_have_one_thread_a_row() {
	measure "${record[@]}" -a -c 500k workload rename 500k second third
	assert_exact 'row["comm"] ~ /^(workload|second|third)$/'
	assert_near 500000 "$(total instructions_u 'row["comm"] == "second"')" 1000 "the second name's share"
	assert_equal 0 "$(count_rows 'row["tid"] == ""')" "rows of no thread"
	assert_equal "2 2" "$(count_rows 'row["reason"] == "rename"') $(count_rows 'row["reason"] == "stop"')" \
		"renames and stops"
}

test_an_exec_from_a_second_thread_counts_once() {
	measure "${record[@]}" -c 200k workload exec 1M
	assert_exact
	assert_equal before-exec "$(distinct comm 'row["reason"] == "exec"')"
}

test_throttling_is_flagged_and_keeps_the_counts() {
	[[ $LAB_KERNEL != newest ]] || skip "this kernel stops the counters, and perf-throttle checks the warning"
	measure "${record[@]}" -e cycles:u,instructions:u -c 3000 workload loop 10M
	assert_exact
	assert_near "${truth[watched_cycles]}" "$(total cycles_u)" 0.01% "the trigger's total"
	assert_at_least 1 "$(count_rows 'row["flags"] ~ /throttled/')" "throttled rows"
	assert_equal 0 "$(count_rows 'row["flags"] !~ /throttled/ && row["cycles_u"] > 4000')" "long rows with no flag"
}

test_a_full_ring_keeps_the_counts() {
	local target

	# A real-time target keeps the drainer from its CPU until the end.
	await_word
	taskset -a -cp 0 "$target" >/dev/null
	chrt -a -f -p 1 "$target"
	measure taskset -c 0 "${record[@]}" --no-inherit --ring-kb 8 -e instructions:u -c 10k -p "$target" \
		sh -c ': >go; exec sleep 10'
	assert_exact
	assert_at_least 1 "$(count_rows 'row["reason"] == "lost"')" "lost rows"
}

test_running_targets_are_exact() {
	local target thread

	await_word
	measure "${record[@]}" -c 200k -p "$target" sh -c ': >go; exec sleep 10'
	assert_exact
	assert_equal 4 "$(distinct tid 'row["reason"] == "exit"' | wc -w)" "threads that exited"

	rm go said
	await_word
	thread=$(find "/proc/$target/task" -mindepth 1 -maxdepth 1 ! -name "$target" -printf '%f' -quit)
	assert_status 2 "${record[@]}" -p "$thread" true
	assert_matches "is a thread of process $target" "$stderr"
	measure "${record[@]}" -c 200k -t "$thread" sh -c ': >go; exec sleep 10'
	assert_equal "$thread" "$(distinct tid)"
	assert_near 300000 "$(total instructions_u)" 1000 "one thread's instructions"
}

test_a_busy_target_has_its_last_row() {
	workload loop 0 &
	defer kill $!
	assert_status 0 "${record[@]}" -I 1s --timeout 20ms -p $!
	assert_equal $! "$(distinct tid)"
	assert_at_least 1000000 "$(total instructions_u)" "user instructions"
}

test_no_inherit_and_a_delay_leave_work_out() {
	measure "${record[@]}" -c 500k --no-inherit workload family 2M
	assert_equal 1 "$(distinct tid | wc -w)" "the number of threads"
	assert_between 1000 500000 "$(total instructions_u)" "the first thread's instructions"
	assert_equal 1 "$(count_rows 'row["reason"] == "exit"')" "exit rows"

	# The child is born during the delay.
	measure "${record[@]}" -c 500k -D 300ms sh -c 'workload loop 5M; (sleep 1; workload loop 1M); :'
	assert_between 1000000 1500000 "$(total instructions_u)" "instructions after the delay"
}

test_switch_rows_can_be_turned_off() {
	local view

	measure taskset -c 1 "${record[@]}" -c 200k workload pingpong 300
	assert_matches 'each context switch ends a row.*--no-switch-rows' "$stderr"
	assert_near 600 "$(count_rows 'row["reason"] == "switch"')" 30 "switch rows"
	measure taskset -c 1 "${record[@]}" -c 200k workload loop 2M
	assert_no_match 'context switch' "$stderr"

	measure taskset -c 1 "${record[@]}" -c 200k --no-switch-rows --no-inherit workload loop 2M
	assert_matches 'its counts stay exact' "$stderr"
	assert_equal raw "$(distinct flags)" "the flags"
	assert_exact

	measure taskset -c 1 pmusamp record -c 200k --no-switch-rows -o trace workload requests 300
	assert_matches 'context switches end no rows.*estimates' "$stderr"
	for view in report "export -o run.csv"; do
		# shellcheck disable=SC2086 # several words
		assert_status 0 pmusamp $view -i trace
		assert_matches 'context switches end no rows.*estimates' "$stderr"
	done
	assert_equal "raw+mixed" "$(distinct flags)" "the flags"
	assert_equal 0 "$(count_rows 'row["reason"] == "switch"')" "switch rows"
	assert_equal 2 "$(count_distinct tid)" "the number of threads"
	# What follows the last sample is in no row.
	assert_near "${truth[watched_instructions]}" "$(total instructions_u)" 3% "user instructions"

	assert_status 2 pmusamp record --no-switch-rows --source module true
	assert_matches 'drop --no-switch-rows or --source module' "$stderr"
}

test_tracepoints_trigger_with_call_graphs() {
	measure "${record[@]}" -e syscalls:sys_enter_getppid,instructions:u -g -o trace workload syscalls 50
	pmusamp export -i trace -o run.csv
	assert_exact
	assert_equal 50 "$(count_rows 'row["reason"] == "period" && row["syscalls_sys_enter_getppid"] == 1')"

	assert_status 0 pmusamp record -e sched:sched_process_fork -ag -o trace workload forks 5
	assert_status 0 pmusamp report -i trace --folded
	assert_matches '^workload;.*do_syscall_64.*;kernel_clone.* 5$' "$stdout"
}

test_both_sources_agree_and_take_turns_with_the_pmu() {
	local source

	load_module period_cycles=300000
	for source in module perf; do
		measure "${record[@]}" --source "$source" workload loop 2M
		assert_matches "$source source, a sample every 300,000 cycles" "$stderr"
		assert_exact
	done
	assert_status 1 pmusamp record --source module -o outer "${record[@]}" touch ran
	assert_matches 'a pmusamp capture holds it' "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}

test_auto_says_why_it_took_perf() {
	assert_status 0 pmusamp record -c 1M -o run.csv true
	assert_matches 'taking the perf source: .*module' "$stderr"
	assert_matches 'the module samples at less cost' "$stderr"
	assert_status 0 pmusamp stat true
	assert_matches 'taking the perf source: the module is not loaded' "$stderr"
}

test_the_perf_source_is_advised_only_where_it_was_not_taken() {
	local events

	load_module
	for events in "page-faults -c 100" "task-clock -I 1ms"; do
		# shellcheck disable=SC2086 # several words
		assert_status 1 pmusamp record --source module -e $events true
		assert_matches '; try --source perf$' "$stderr"
		# shellcheck disable=SC2086
		assert_status 0 pmusamp record -e $events true
		assert_matches 'taking the perf source: ' "$stderr"
		assert_no_match '[-]-source perf|the module samples at less cost' "$stderr"
	done
}

test_too_many_events_are_refused() {
	assert_status 1 "${record[@]}" -c 1M -e "r1c0,r2c0,r3c0,r4c0,r5c0,r6c0,r7c0,r8c0,r9c0" touch ran
	assert_matches "these take 9, and only [0-9] fit; drop .*'r9c0'.*NMI watchdog" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}

test_without_privilege_user_mode_is_exact() {
	chmod a+rwx .
	sysctl -q kernel.perf_event_paranoid=3
	assert_status 1 as_nobody pmusamp record -o run.csv workload loop 1M
	assert_matches 'module: ' "$stderr"
	assert_matches 'perf: .*kernel.perf_event_paranoid is 3' "$stderr"

	sysctl -q kernel.perf_event_paranoid=2
	assert_status 1 as_nobody "${record[@]}" -a true
	assert_matches 'whole CPUs.*perf_event_paranoid=0' "$stderr"
	assert_status 1 as_nobody "${record[@]}" -p $$ true
	assert_matches "no permission to measure thread $$" "$stderr"

	assert_status 0 setpriv --bounding-set=-all --inh-caps=-all pmusamp record --source perf -o trace true
	assert_matches 'user mode only.*grant CAP_PERFMON' "$stderr"
	assert_no_match 'as root' "$stderr"

	measure as_nobody "${record[@]}" -c 50k workload family 2M
	assert_exact
	assert_matches 'user mode only.*run as root' "$stderr"
	assert_equal "" "$(distinct instructions_k)" "the kernel's cells"
	if [[ $LAB_KERNEL == 5.10 || $LAB_KERNEL == 6.1 ]]; then
		assert_matches 'children get no samples, only their totals' "$stderr"
	else
		assert_at_least 4 "$(distinct tid 'row["reason"] == "period"' | wc -w)" "sampled threads"
	fi
}

test_without_privilege_or_switch_rows_a_sample_is_a_period() {
	local sample='row["reason"] == "period"' warning='only the trigger.s period.*only their totals'

	chmod a+rwx .
	sysctl -q kernel.perf_event_paranoid=2
	measure as_nobody pmusamp record -c 50k -g --no-switch-rows -o trace workload family 5M
	assert_matches "$warning" "$stderr"
	assert_status 0 pmusamp export -i trace -o run.csv
	assert_matches "$warning" "$stderr"
	assert_exact
	assert_near "${truth[watched_cycles]}" "$(total cycles_u)" 0.01% "the trigger's total"
	assert_equal "raw+mixed" "$(distinct flags)" "the flags"
	assert_equal "50000," "$(distinct cycles_u "$sample"),$(distinct instructions_u "$sample")" "a sample's cells"
	assert_between 4 20 "$(count_distinct tid "$sample")" "sampled threads"
	assert_between $((truth[watched_cycles] / 50000 - 40)) $((truth[watched_cycles] / 50000)) \
		"$(count_rows "$sample")" "samples"

	assert_status 0 pmusamp report -i trace --folded
	assert_matches "$warning" "$stderr"
	assert_matches 'user_loop' "$stdout"
	assert_status 2 pmusamp report -i trace -e instructions:u
	assert_matches 'not sampled.*without --no-switch-rows' "$stderr"
	assert_status 2 pmusamp plot -i trace -o plot.svg
	assert_status 2 pmusamp export -i trace --bin 1ms
	assert_matches 'only totals.*without --no-switch-rows' "$stderr"
}
