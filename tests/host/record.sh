# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
# record and drain, with a software event, which needs no PMU.

clock=(--source perf -e task-clock -I 1ms)
# shellcheck disable=SC2016 # for the shell that is measured
spin=(sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done')

setup() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2 || !EUID)) || skip "perf events are not allowed here"
}

need_whole_cpus() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 0 || !EUID)) || skip "counting whole CPUs takes root"
}

files() {
	find . -mindepth 1 -printf '%P\n' | LC_ALL=C sort | xargs
}

# The total of task_clock in the summary in $stderr, and in the JSON Lines on standard input.
summary_total() {
	assert_matches '^ +task_clock +([0-9,]+)  ns$' "$stderr"
	echo "${BASH_REMATCH[1]//,/}"
}

rows_total() {
	jq -s 'map(.task_clock) | add'
}

test_a_trace_sums_to_its_summary() {
	local compress

	for compress in --raw -z; do
		assert_status 0 pmusamp record "${clock[@]}" $compress "${spin[@]}"
		assert_equal 600 "$(stat -c %a pmusamp.data)"
		chmod 644 pmusamp.data
		assert_equal "$(summary_total)" "$(pmusamp export --format jsonl | rows_total)"
		assert_at_least 1000000 "$(summary_total)"
	done
	zstd -qt pmusamp.data
	assert_equal "pmusamp.data pmusamp.data.old" "$(files)"
}

test_rows_come_with_their_provenance() {
	assert_status 0 pmusamp record "${clock[@]}" -o run.JSONL --fields +dso -- "${spin[@]}"
	assert_equal "run.JSONL run.JSONL.json" "$(files)"
	assert_equal "$(summary_total)" "$(rows_total <run.JSONL)"
	assert_matches '"dso":"(dash|bash|libc)' "$(<run.JSONL)"
	assert_equal "sh perf jsonl $(summary_total)" \
		"$(jq -r '[.command[0], .source, .rows.format, ([.outcome.totals[].counts[0]] | add)] | join(" ")' \
			run.JSONL.json)"
}

test_one_row_for_each_tick() {
	assert_status 0 pmusamp record --source perf -e task-clock -I 100ms --bin 100ms \
		--fields interval,elapsed_ns sleep 0.35
	assert_equal "interval,elapsed_ns 1,100000000 2,200000000 3,300000000" "$(head -n 4 <<<"$stdout" | xargs)"
}

test_exit_statuses() {
	assert_status 7 pmusamp record "${clock[@]}" -o run.csv sh -c 'echo out; exit 7'
	assert_equal out "$stdout"
	assert_matches '^time_ns,' "$(<run.csv)"
	# shellcheck disable=SC2016 # for the shell that is measured
	assert_status 137 pmusamp record "${clock[@]}" sh -c 'kill -9 $$'
	assert_status 0 pmusamp record "${clock[@]}" -q true
	assert_equal "" "$stderr"
}

test_a_failed_start_touches_nothing() {
	local file

	echo new | tee pmusamp.data >run.csv
	echo old | tee pmusamp.data.old >run.csv.old
	for file in pmusamp.data run.csv; do
		assert_status 127 pmusamp record "${clock[@]}" -o $file no-such-command
		assert_status 126 pmusamp record "${clock[@]}" -o $file ./run.csv
		run pmusamp record "${clock[@]}" -o $file -p 4194303
		assert_between 1 2 "$status"
		assert_equal "new old" "$(cat $file $file.old | xargs)"
	done
	assert_status 1 pmusamp record "${clock[@]}" -o nowhere/run.csv touch ran
	assert_matches "cannot write 'nowhere/run.csv'" "$stderr"
	assert_status 1 pmusamp record "${clock[@]}" -o . touch ran
	assert_status 2 pmusamp record "${clock[@]}" -o run.csv --bin branches=5 touch ran
	assert_status 2 pmusamp record "${clock[@]}" -o run.csv --fields nope touch ran
	assert_status 2 pmusamp record "${clock[@]}" -o other.data --bin 1s touch ran
	assert_equal "pmusamp.data pmusamp.data.old run.csv run.csv.old" "$(files)"
}

test_pipes_and_devices_are_written_as_they_are() {
	pmusamp record "${clock[@]}" -z -o - echo noise 2>said | pmusamp export -i - >rows 2>warned
	assert_matches ',exit,' "$(<rows)"
	assert_matches '^noise$' "$(<said)"
	assert_equal "" "$(<warned)"

	mkfifo fifo.csv
	cat fifo.csv >rows &
	pmusamp record "${clock[@]}" -o fifo.csv true
	wait $!
	assert_matches '^time_ns,' "$(<rows)"
	pmusamp record "${clock[@]}" -o /dev/null true
	[[ -p fifo.csv && -c /dev/null ]] || fail "a special file was replaced"
	assert_equal "fifo.csv rows said warned" "$(files)"
}

test_no_file_takes_the_place_of_a_closed_stream() {
	pmusamp record "${clock[@]}" true 2>&-
	assert_matches ',exit,' "$(pmusamp export)"
	pmusamp record "${clock[@]}" -o run.csv sh -c '[ ! -e /proc/self/fd/1 ]' >&-
	assert_matches '^time_ns,' "$(head -n 1 run.csv)"
	assert_status 1 sh -c 'pmusamp export >&-'
}

test_under_sudo_files_are_the_callers() {
	((!EUID)) || skip "only root can give a file away"
	SUDO_UID=1234 SUDO_GID=567 pmusamp record "${clock[@]}" -o run.csv true
	SUDO_UID=1234 SUDO_GID=567 pmusamp record "${clock[@]}" true
	assert_equal 1234:567 "$(stat -c %u:%g run.csv run.csv.json pmusamp.data | sort -u)"
}

test_the_trace_is_kept_if_its_rows_cannot_be_written() {
	assert_status 1 prlimit --fsize=400000 pmusamp record "${clock[@]}" --bin 1us -o run.csv sleep 0.1
	assert_matches "kept as '(run.csv.[0-9]+.data)'" "$stderr"
	assert_equal "${BASH_REMATCH[1]}" "$(files)"
	assert_matches ',exit,' "$(pmusamp export run.csv.*.data)"
}

test_a_full_disk_is_an_error() {
	assert_status 1 pmusamp record "${clock[@]}" -o /dev/full true
	assert_matches 'No space left' "$stderr"
}

has_rows() {
	pmusamp export "$1" 2>/dev/null | grep -q ',timer,'
}

test_sigterm_leaves_a_whole_file_and_sigkill_a_readable_one() {
	local busy signal

	sh -c 'while :; do :; done' &
	busy=$!
	defer kill $busy
	for signal in TERM KILL; do
		pmusamp record "${clock[@]}" -z -o $signal -p $busy &
		wait_until has_rows $signal
		kill -$signal $!
		wait $! || true
	done
	assert_status 0 pmusamp export TERM
	assert_equal "" "$stderr"
	assert_status 0 pmusamp export KILL
	assert_matches 'cut short' "$stderr"
	assert_matches ',timer,' "$stdout"
}

test_drain_is_live_and_leaves_itself_out() {
	local drain

	need_whole_cpus
	pmusamp drain "${clock[@]}" --format jsonl >rows 2>said &
	drain=$!
	wait_until test -s rows
	kill -INT $drain
	wait $drain
	stderr=$(<said)
	assert_equal "$(summary_total)" "$(rows_total <rows)"
	assert_equal 0 "$(jq -s "map(select(.pid == $drain)) | length" rows)"
}

test_drain_ends_quietly_with_its_reader() {
	need_whole_cpus
	assert_status 0 bash -o pipefail -c "pmusamp drain -q ${clock[*]} | head -n 1"
	assert_matches '^time_ns,' "$stdout"
	assert_equal "" "$stderr"
	assert_status 2 pmusamp drain ls
}

test_a_capture_with_no_pmu_says_so_once() {
	local opening

	if perf stat -x, -e cycles:u true 2>&1 | grep -q '^[0-9]'; then
		skip "this machine has a PMU"
	fi
	assert_status 0 pmusamp record sh -c 'echo running >&2'
	opening=$(sed '/^running$/,$d; /user mode only/d; /children get no samples/d' <<<"$stderr")
	assert_matches '^pmusamp: perf source, a sample every' "$opening"
	assert_matches '^pmusamp: this machine has no PMU' "$opening"
	assert_equal 2 "$(wc -l <<<"$opening")" "the opening notices"

	assert_status 0 pmusamp record -e task-clock -I 1ms true
	assert_no_match 'PMU|taking the perf source' "$stderr"
}
