# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2016 # run sets $stdout and $stderr; the measured shell expands
# record --keep-last, with a software event, which needs no PMU.

record=(pmusamp record --source perf -e task-clock -I 1ms --keep-last 100ms)
spin='i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done'

setup() {
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2 || !EUID)) || skip "perf events are not allowed here"
}

files() {
	find . -mindepth 1 -printf '%P\n' | LC_ALL=C sort | xargs
}

# start OPTION...: records a busy process in the background, as $recorder. It talks into $SCRATCH.said.
start() {
	sh -c 'while :; do :; done' &
	defer kill $!
	"${limit[@]}" "${record[@]}" "$@" -p $! 2> >(cat >"$SCRATCH.said") &
	recorder=$!
	defer kill $recorder
	wait_until said 1 "'kill -USR2 $recorder'"
}

# said COUNT TEXT
said() {
	[[ $(grep -cF "$2" "$SCRATCH.said") == "$1" ]]
}

stop() {
	kill -TERM "$recorder"
	wait "$recorder"
}

test_the_summary_is_of_what_was_kept() {
	assert_status 0 "${record[@]}" sh -c "$spin; sleep 0.3; $spin"
	assert_matches '^ +kept +the last 100 ms of ' "$stderr"
	assert_matches '^ +samples +[0-9]+ in 100 ms' "$stderr"
	assert_matches '^ +task_clock +([0-9,]+)  ns$' "$stderr"
	assert_equal "${BASH_REMATCH[1]//,/}" "$(pmusamp export --format jsonl | jq -s 'map(.task_clock) | add // 0')"
	assert_equal "600 pmusamp.data" "$(stat -c %a pmusamp.data) $(files)"
}

test_a_run_that_is_shorter_is_kept_whole() {
	assert_status 3 "${record[@]}" --keep-last 10min sh -c 'exit 3'
	assert_no_match '^ +kept' "$stderr"
	assert_matches ',exit,' "$(pmusamp export)"
}

test_signals_write_numbered_files_up_to_the_limit() {
	local file

	echo old | tee run.data >run.data.2
	start -z --keep-files 2 -o run.data
	assert_equal "run.data run.data.2" "$(files)"
	for file in run.data.1 run.data.3; do
		kill -USR2 "$recorder"
		wait_until said 1 "wrote '$file'"
	done
	kill -USR2 "$recorder"
	wait_until said 1 'the limit of --keep-files is 2'
	assert_equal "old old" "$(cat run.data run.data.2 | xargs)"
	stop
	assert_equal "run.data run.data.1 run.data.2 run.data.3 run.data.old" "$(files)"
	for file in run.data.1 run.data.3 run.data; do
		zstd -qt $file
		assert_status 0 pmusamp export $file
		assert_equal "" "$stderr"
	done
}

test_a_signal_just_before_the_end_is_served() {
	assert_status 0 "${record[@]}" --keep-last 1min -o run.csv --fields +dso sh -c "$spin; kill -USR2 \$PPID"
	assert_equal "run.csv run.csv.1.data run.csv.json" "$(files)"
	assert_matches ',exit,' "$(<run.csv)"
	assert_matches '^(dash|bash|libc)' "$(pmusamp export --fields dso run.csv.1.data)"
}

test_a_failed_write_ends_nothing_and_loses_no_file() {
	local limit=(prlimit --fsize=100:unlimited)

	echo old >pmusamp.data
	start
	kill -USR2 "$recorder"
	wait_until said 1 "the capture goes on: cannot write 'pmusamp.data.1': File too large"
	assert_equal pmusamp.data "$(files)"
	prlimit --pid "$recorder" --fsize=unlimited
	kill -USR2 "$recorder"
	wait_until said 1 "wrote 'pmusamp.data.1'"
	prlimit --pid "$recorder" --fsize=100
	stop && fail "a trace that could not be written is no error"
	assert_equal "old pmusamp.data pmusamp.data.1" "$(<pmusamp.data) $(files)"
}

test_the_command_inherits_nothing_of_the_signal() {
	local show=(grep '^Sig[BI]' /proc/self/status) how

	for how in --default-signal=USR2 --ignore-signal=USR2 --block-signal=USR2; do
		assert_equal "$(env $how "${show[@]}")" "$(env $how "${record[@]}" -q "${show[@]}")" "with $how, the signals"
	done
}

test_without_it_the_signal_is_fatal() {
	assert_status 140 pmusamp record --source perf -e task-clock sh -c 'kill -USR2 $PPID'
}

test_what_cannot_work_is_refused_before_the_command_runs() {
	assert_status 2 "${record[@]}" --keep-last 10min --keep-memory 1 touch ran
	assert_matches 'would not fit in the limit of 1 MiB; keep 4[0-9.]+ s at most' "$stderr"
	assert_status 2 "${record[@]}" --keep-last 0 touch ran
	assert_status 2 "${record[@]}" --keep-memory 1000000G touch ran
	assert_status 2 "${record[@]}" --keep-files 0 touch ran
	assert_status 2 pmusamp record --keep-files 3 touch ran
	assert_status 2 pmusamp record --keep-last 1s --control fd:0 touch ran
	assert_matches "pauses of --control" "$stderr"
	assert_status 2 pmusamp record --keep-last 1s --passes touch ran
	assert_status 2 "${record[@]}" -o /dev/null touch ran
	assert_matches 'no regular file' "$stderr"
	assert_status 1 "${record[@]}" -o nowhere/run.data touch ran
	assert_status 127 "${record[@]}" no-such-command
	assert_equal "" "$(files)"
}
