# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# stat, list and the shared options, with software events: any machine has those.
# shellcheck disable=SC2154 # run sets stdout and stderr

need_perf_events() {
	perf stat -e task-clock:u true 2>/dev/null || skip "this user may not open perf events"
}

# wrong_call WORDS ARG...: stat exits with 2, says WORDS, and runs nothing.
wrong_call() {
	assert_status 2 pmusamp stat "${@:2}" touch ran
	assert_matches "$1" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}

test_a_wrong_call_quotes_the_value_at_fault() {
	wrong_call "'cylces'; did you mean 'cycles'" -e cylces
	wrong_call "-p: 'sshd'" -p sshd
	wrong_call "-C: '3-1'" -C 3-1
	wrong_call "--timeout: .*'1,5s'" --timeout 1,5s
	wrong_call "--source: 'msr'" --source msr
	wrong_call "--ring-kb: '100'" --ring-kb 100
	wrong_call "--max-overhead: '96%'" --max-overhead 96%
	wrong_call "-r: '0'" -r 0
	wrong_call "-I: '100us'" -I 100us
	wrong_call "4097 ids" -p "$(seq 4097)"
}

test_options_that_conflict_are_refused() {
	wrong_call "give one" -a -p 1
	wrong_call "give one" -x, --json
	wrong_call "give one" -r 2 -I 100
	wrong_call "give one" -A --per-thread
	wrong_call "drop --keep-watchdog" --keep-watchdog --source MODULE
}

test_the_command_keeps_its_options_output_and_status() {
	need_perf_events
	assert_status 3 pmusamp stat -qe task-clock sh -c 'echo "$@"; exit 3' sh -a -e
	assert_equal "-a -e" "$stdout"
	assert_matches '^task-clock +[0-9.]+ ms +[0-9.]+ CPUs utilized$' "$stderr"
	assert_matches 'seconds time elapsed$' "$stderr"

	assert_status 127 pmusamp stat -e task-clock -o counts no-such-program
	[[ ! -e counts ]] || fail "counts were written for a command that never ran"
	assert_status 127 pmusamp stat -e page-faults -o counts -p $$ no-such-program
	[[ ! -e counts ]] || fail "counts were written for a length that was never set"

	assert_status 127 pmusamp stat -j -e task-clock no-such-program
	assert_matches '^pmusamp: .*no-such-program' "$stderr"

	assert_status 127 pmusamp stat -x, -e emulation-faults sh -c 'exit 127'
	assert_matches '^0,,emulation-faults' "$stderr"
}

test_the_defaults_work_with_no_pmu() {
	need_perf_events
	if perf stat -x, -e cycles:u true 2>&1 | grep -q '^[0-9]'; then
		skip "this machine has a PMU"
	fi
	assert_status 0 pmusamp stat -x, -o - true
	assert_matches 'no PMU' "$stderr"
	assert_matches '^[1-9][0-9]*,,page-faults' "$stdout"
	assert_matches '^<not supported>,,cycles:u,' "$stdout"
	assert_status 3 pmusamp stat -x, -e cycles:u sh -c 'exit 3'
	assert_equal '<not supported>,,cycles:u,0,100.00,,' "$stderr"
	assert_status 1 pmusamp record -e cycles true
	assert_matches 'no PMU' "$stderr"
	assert_no_match 'taking the perf source' "$stderr"
}

test_json_has_numbers_and_the_spread_of_runs() {
	need_perf_events
	assert_status 0 pmusamp stat -r 3 --json -o counts -e page-faults:u sh -c 'echo ran'
	assert_equal $'ran\nran\nran' "$stdout"
	assert_equal '[3,"page-faults:u",true,"number"]' \
		"$(jq -c '[.runs, (.counters[0] | .event, ."counter-value" > 10, (.variance | type))]' counts)"
}

test_intervals_end_at_their_ticks_or_later() {
	need_perf_events
	assert_status 0 pmusamp stat -I 100 --json -o - -e task-clock sleep 0.25
	assert_equal true "$(jq -s '.[0].interval >= 0.1 and .[-1].interval >= 0.25 and
		((map(.elapsed_ns) | add) / 1e9 - .[-1].interval | fabs) < 1e-6' <<<"$stdout")" "$stdout"
}

test_standard_error_holds_only_data_for_a_script() {
	need_perf_events
	pmusamp stat -x, true 2>counts.csv
	pmusamp stat -j true 2>counts.json
	pmusamp stat -x, --per-thread -e faults -p $$ --timeout 10ms 2>threads.csv
	assert_status 0 /usr/bin/python3 -c '
import csv, json
print({len(line) for line in csv.reader(open("counts.csv"))},
      {len(line) for line in csv.reader(open("threads.csv"))} - {8},
      any("source" in text for text in json.load(open("counts.json"))["notices"]))'
	assert_equal '{7} set() True' "$stdout"
	assert_no_match warning "$(<counts.csv)"
}

test_running_processes_are_counted_for_as_long_as_the_command_lasts() {
	local first second

	need_perf_events
	workload loop 0 &
	first=$!
	workload loop 0 &
	second=$!
	defer kill "$first" "$second"
	wait_until grep -qx workload "/proc/$first/comm"
	wait_until grep -qx workload "/proc/$second/comm"
	assert_status 0 pmusamp stat --per-thread -x, -o - -e task-clock -p "$first,$second" sleep 0.2
	assert_matches "^workload-$first,[1-9]" "$stdout"
	assert_matches "^workload-$second,[1-9]" "$stdout"
}

test_list_finds_by_kind_and_by_pattern() {
	assert_status 0 pmusamp list --names Software
	assert_matches '^task-clock$' "$stdout"
	assert_no_match '^cycles$' "$stdout"
	assert_status 0 pmusamp list --names 'M??OR-faults'
	assert_equal $'minor-faults\nmajor-faults' "$stdout"
	assert_status 1 pmusamp list no-such-event
	assert_matches "no event matches 'no-such-event'" "$stderr"
}

test_passes_refuse_what_cannot_be_joined() {
	local words

	for words in "stat -a" "stat -p $$" "stat -I 10" "stat -A" "stat -D 1" "record -I 1" "record --raw" \
		"record --every cycles=1M" "record --no-switch-rows"; do
		# shellcheck disable=SC2086 # they are several
		assert_status 2 pmusamp $words --passes touch ran
		assert_matches '--passes' "$stderr"
	done
	assert_equal "" "$(ls -A)" "the files left"
}

test_counts_go_to_a_descriptor_or_to_the_end_of_a_file() {
	local tool

	need_perf_events
	for tool in perf pmusamp; do
		echo first >log
		assert_status 0 $tool stat -x, -e faults:u --log-fd 3 --append true 3>>log
		assert_status 0 $tool stat -x, -e faults:u -o log --append true
		assert_status 0 $tool stat -x, -e faults:u -o $tool.new --append true
		assert_equal "first faults:u faults:u faults:u" "$(grep -h '^[^#]' log $tool.new | cut -d, -f3 | xargs)"
	done
	wrong_call "descriptor 9 is not open for writing" --log-fd 9 9<log
	wrong_call "--log-fd: 'log'" --log-fd log
	wrong_call "give one" --log-fd 1 -o log
}

test_big_numbers_have_commas_unless_told_otherwise() {
	need_perf_events
	assert_status 0 pmusamp stat -B -e duration_time true
	assert_matches '^duration_time +[0-9]+(,[0-9]{3})+ ns$' "$stderr"
	assert_status 0 pmusamp stat --no-big-num -e duration_time true
	assert_matches '^duration_time +[0-9]{4,} ns$' "$stderr"
}

test_the_tools_times_are_events() {
	local tool

	need_perf_events
	for tool in perf pmusamp; do
		assert_status 0 $tool stat -x, -e duration_time sleep 0.05
		assert_matches '^([0-9]+),ns,duration_time(:u)?,([0-9]+),100.00,,$' "$stderr"
		assert_between 50000000 60000000000 "${BASH_REMATCH[1]}" "$tool's duration"
		assert_status 0 $tool stat -x, -I 1000 -e user_time true
		assert_matches '^ *[0-9.]+,<not counted>,ns,user_time(:u)?,0,100.00,,$' "$stderr"
	done
	assert_status 0 pmusamp stat -r 2 -j -e Duration_Time,faults,user_time:u,system_time/name=sys/ true
	assert_equal true "$(jq '[.elapsed_ns, .user_ns, .system_ns] ==
		[.counters[0, 2, 3]."counter-value"]' <<<"$stderr")" "$stderr"
	assert_status 2 pmusamp record --source perf -e task-clock,duration_time touch ran
	assert_matches "only 'pmusamp stat' has 'duration_time'" "$stderr"
	assert_equal "" "$(ls -A)" "the files left"
}

test_cpus_are_grouped_in_the_layout_of_perf() {
	local level theirs

	perf stat -a -e cs true 2>/dev/null || skip "this user may not count whole CPUs"
	for level in core die socket node; do
		assert_status 0 perf stat -a --per-$level -x, -I 10000 -e cs true
		theirs=$(cut -d, -f2,3,5,6 <<<"$stderr")
		assert_status 0 pmusamp stat --source perf -a --per-$level -x, -I 10000 -e cs true
		assert_equal "$theirs" "$(cut -d, -f2,3,5,6 <<<"$stderr")"
		assert_status 0 pmusamp stat --source perf -a --per-$level -j -e cs true
		assert_equal "$theirs" "$(jq -r ".counters[] | [.$level, .\"aggregate-number\", .unit, .event] | join(\",\")" <<<"$stderr")"
	done
	assert_status 0 pmusamp stat --source perf -C 0 --per-socket -e cs true
	assert_matches '^S[0-9]+ +1 +(cs|context-switches) +[0-9,]+$' "$stderr"
	wrong_call "give one" --per-core --per-socket
}

test_hooks_surround_each_run() {
	local tool

	need_perf_events
	for tool in perf pmusamp; do
		assert_status 0 $tool stat --null -r 2 --pre 'echo pre' --post 'echo post' echo run
		assert_equal "pre run post pre run post" "$(xargs <<<"$stdout")" "the order of $tool"
		assert_matches 'seconds time elapsed' "$stderr"
		assert_no_match 'task-clock|^event' "$stderr"
	done
	assert_status 1 pmusamp stat -e faults --pre 'exit 3' echo run
	assert_equal "pmusamp: the command of --pre failed, with status 3" "$stdout$stderr"
	assert_status 1 pmusamp stat -e faults -r 2 --post false echo run
	assert_equal run "$stdout"
	assert_matches '^page-faults' "$stderr"
	wrong_call "--null gives only" --null -e faults
}

test_it_stops_after_so_many_intervals() {
	need_perf_events
	assert_status 143 pmusamp stat -I 10 --interval-count 3 -x, -o counts -e task-clock sleep 100
	assert_equal 3 "$(grep -c task-clock counts)"
	wrong_call "add -I" --interval-count 3
}
