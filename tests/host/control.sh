# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# A capture ends when it should, whatever its output does, and spares the command what it can.
# shellcheck disable=SC2154,SC2016 # run sets variables; commands expand their own

readonly clock=(--source perf -e task-clock -I 1ms)

setup() {
	perf stat -e task-clock:u true 2>/dev/null || skip "this user may not open perf events"
}

# A pipe that is full, and that nobody reads.
stall() {
	mkfifo stalled
	exec {held}<>stalled
	dd if=/dev/zero of=stalled bs=4k oflag=nonblock 2>/dev/null || true
}

# begin OUTPUT ARG...: starts pmusamp as $tool. A job of a script would ignore SIGINT and SIGQUIT.
begin() {
	env --default-signal=INT,QUIT pmusamp "${@:2}" >"$1" 2>"${errors:-said}" &
	tool=$!
	defer kill -KILL "$tool"
}

ends_with() {
	local status=0

	wait "$tool" || status=$?
	assert_equal "$1" "$status" "the exit status"
}

is_gone() {
	[[ -s pid && ! -e /proc/$(<pid) ]]
}

readonly job=(sh -c 'echo $$ >pid; exec sleep 100 >/dev/null')

test_the_timeout_does_not_wait_for_the_output() {
	stall
	begin stalled record "${clock[@]}" --timeout 500ms -o - "${job[@]}"
	wait_until is_gone
	# A slow reader still gets it all.
	{ head -c 64k >/dev/null && pmusamp export -i - >rows 2>warned; } <stalled {held}>&- &
	ends_with 143
	exec {held}>&-
	wait $!
	assert_equal "" "$(<warned)"
	assert_matches ',(switch|stop),' "$(<rows)"
}

test_a_signal_ends_a_tool_whose_output_is_stalled() {
	stall
	begin stalled stat --source perf -e task-clock -I 1ms -o - "${job[@]}"
	wait_until test -s pid
	kill -TERM "$tool"
	wait_until is_gone
	wait_until grep -q 'ended by a signal before all the output was written' said
	ends_with 143
}

has_child() {
	pgrep -P "$tool" >/dev/null
}

test_the_opening_notice_holds_nothing_up() {
	stall
	errors=stalled begin /dev/null record "${clock[@]}" --timeout 1ms touch ran
	wait_until has_child
	wait_until eval '! has_child'
	kill -TERM "$tool"
	ends_with 143
	[[ ! -e ran ]] || fail "the command ran after the capture had ended"
}

test_sigquit_leaves_a_whole_trace() {
	begin /dev/null record "${clock[@]}" -z sh -c 'trap "exit 5" QUIT; echo $$ >pid; while :; do sleep 0.05; done'
	wait_until test -s pid
	kill -QUIT "$tool"
	ends_with 5
	assert_status 0 pmusamp export
	assert_equal "" "$stderr"
}

test_a_command_has_time_to_save() {
	begin /dev/null record "${clock[@]}" \
		sh -c 'trap "sleep 10; touch saved; exit 6" INT; echo $$ >pid; while :; do sleep 0.05; done'
	wait_until test -s pid
	kill -INT "$tool"
	ends_with 6
	[[ -e saved ]] || fail "the command was cut short"
	assert_matches "'sh' is still running; counting has stopped" "$(<said)"
}

test_a_second_signal_hurries_the_command() {
	begin /dev/null record "${clock[@]}" sh -c 'trap : INT; echo $$ >pid; while :; do sleep 0.05; done'
	wait_until test -s pid
	kill -INT "$tool"
	wait_until grep -q 'still running' said
	kill -INT "$tool"
	wait_until is_gone
	ends_with 143
}

test_a_command_that_ignores_the_signal_gets_sigterm() {
	begin /dev/null record "${clock[@]}" sh -c 'trap "" INT; echo $$ >pid; exec sleep 100'
	wait_until test -s pid
	kill -INT "$tool"
	wait_until is_gone
	ends_with 143
}

test_a_full_disk_is_told_at_once_and_the_job_finishes() {
	local command

	for command in "record -o /dev/full" "stat -o /dev/full" "top -d 0.1"; do
		rm -f said go finished
		# shellcheck disable=SC2086 # a command and its options
		begin /dev/full $command "${clock[@]}" sh -c 'until [ -e go ]; do sleep 0.02; done; touch finished'
		wait_until grep -qs "counting has stopped; 'sh' runs on" said
		assert_matches 'No space left' "$(<said)"
		touch go
		ends_with 1
		[[ -e finished ]] || fail "$command ended the job"
	done
}

test_a_job_that_ends_with_the_reader_is_named() {
	assert_status 0 bash -o pipefail -c "pmusamp stat ${clock[*]} -o - sleep 100 | head -c 1"
	assert_matches "ending 'sleep', as the capture's output is no longer read" "$stderr"
}
