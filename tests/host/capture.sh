# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Targets, the command and the end of a capture, on the perf source's software events.
# shellcheck disable=SC2154,SC2016 # run sets variables; commands expand their own

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

record=(pmusamp record --source perf -e "task-clock,page-faults" -I 1ms -o run.csv)

setup() {
	perf stat -e task-clock:u true 2>/dev/null || skip "this user may not open perf events"
}

# in_background ARG...: starts a capture as $capture, and waits for it to count.
in_background() {
	"${record[@]}" "$@" 2>messages &
	capture=$!
	defer kill -KILL "$capture"
	wait_until compgen -G 'run.csv.*.data' >/dev/null
}

assert_ends_with() {
	local status=0

	wait "$capture" || status=$?
	assert_equal "$1" "$status" "the exit status"
	assert_at_least 1 "$(count_rows)" "the number of rows"
}

is_gone() {
	[[ ! -e /proc/$1 ]]
}

test_the_status_is_the_commands() {
	assert_status 7 "${record[@]}" sh -c 'echo out; exit 7'
	assert_equal out "$stdout"
	assert_matches 'perf source, a sample every 1 ms' "$stderr"
	assert_status 139 "${record[@]}" sh -c 'kill -SEGV $$'
	assert_status 7 env --ignore-signal=CHLD "${record[@]}" sh -c 'exit 7'
}

test_a_command_that_cannot_run_is_explained() {
	assert_status 127 "${record[@]}" no-such-program
	assert_matches 'no-such-program: command not found' "$stderr"
	echo '#!/no/such/shell' >script
	assert_status 127 "${record[@]}" ./absent
	assert_status 126 "${record[@]}" ./script
	assert_matches "cannot run './script': Permission denied" "$stderr"
	chmod +x script
	assert_status 127 "${record[@]}" ./script
	assert_matches 'its interpreter was not found' "$stderr"
}

test_the_command_inherits_nothing_of_ours() {
	local look='grep -E "^(Sig(Blk|Ign)|Cpus_allowed):" /proc/self/status; ls /proc/self/fd; nice; ulimit -n; env -u _'

	ulimit -Sn 30
	assert_equal "$(sh -c "$look")" "$("${record[@]}" -q sh -c "$look")"
}

test_a_failed_start_runs_nothing() {
	assert_status 2 "${record[@]}" -C 8000 touch ran
	assert_matches 'there is no CPU 8000: this machine has 0' "$stderr"
	assert_status 1 "${record[@]}" -p 4194304 touch ran
	assert_matches 'there is no process 4194304' "$stderr"
	assert_status 1 "${record[@]}" -t 4194304 touch ran
	assert_matches 'there is no thread 4194304' "$stderr"
	# This fails after the fork.
	assert_status 1 pmusamp record --source module -e page-faults -I 1ms touch ran
	[[ ! -e ran ]] || fail "the command ran"
}

test_a_signal_reaches_the_command_and_leaves_the_rows() {
	local signal

	for signal in TERM HUP; do
		rm -f started
		in_background sh -c "trap 'exit 5' $signal; touch started; while :; do sleep 0.05; done"
		wait_until test -e started
		kill -"$signal" "$capture"
		assert_ends_with 5
	done
}

test_a_command_that_ignores_signals_is_killed_in_the_end() {
	in_background sh -c 'trap "" TERM; echo $$ >pid; exec sleep 100'
	wait_until test -s pid
	kill -TERM "$capture"
	assert_ends_with 137
	assert_matches 'so it was killed' "$(<messages)"
	is_gone "$(<pid)" || fail "the command still runs"
}

test_nohup_keeps_a_capture_going() {
	trap '' HUP
	in_background sh -c 'until [ -e enough ]; do sleep 0.02; done; exit 4'
	kill -HUP "$capture"
	pause 0.1
	touch enough
	assert_ends_with 4
}

test_the_timeout_ends_the_command() {
	assert_status 143 "${record[@]}" --timeout 50ms sleep 100
	# Here it only set the length.
	assert_status 0 "${record[@]}" --timeout 50ms -p $$ sleep 100
}

test_a_capture_ends_when_all_its_targets_have() {
	local first second

	mkfifo go
	sh -c 'read -r _ <go' &
	first=$!
	sh -c "while [ -e /proc/$first/fd/0 ]; do :; done" &
	second=$!
	defer kill "$first" "$second"
	in_background --no-inherit -p "$first" -t "$second"
	echo >go
	assert_ends_with 0
	assert_equal 2 "$(count_rows 'row["reason"] == "exit"')" "the number of exits"
	assert_equal 0 "$(count_rows "row[\"tid\"] != $first && row[\"tid\"] != $second")" "others' rows"
}

test_a_delay_past_the_end_counts_nothing() {
	assert_status 3 "${record[@]}" -D 100s sh -c 'exit 3'
	assert_matches 'ended before its delay did' "$stderr"
	assert_equal 0 "$(total page_faults)"
}

test_rows_sum_to_what_perf_counts() {
	local work=(sh -c 'workload faults 2000; workload faults 3000') expected

	expected=$(perf stat -x, -e page-faults:u "${work[@]}" 2>&1)
	assert_status 0 pmusamp record --source perf -e page-faults:u -c 100 -o run.csv "${work[@]}"
	assert_near "${expected%%,*}" "$(total page_faults_u)" 30 "page faults"
	assert_at_least 190 "$(count_rows 'row["reason"] == "period"')" "the number of samples"
}

test_the_drainer_leaves_the_measured_cpu() {
	local cpus

	cpus=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	[[ $cpus =~ ^0-[0-9]+$ ]] || skip "this needs CPUs 0 and 1"
	taskset -c 0 sleep 100 &
	defer kill $!
	wait_until grep -qx sleep /proc/$!/comm
	assert_status 0 "${record[@]}" -p $! sh -c 'grep -h Cpus_allowed_list /proc/$PPID/status /proc/$$/status'
	assert_matches '^Cpus_allowed_list:.1(-[0-9]+)?$' "${stdout%%$'\n'*}" "the drainer's CPUs"
	assert_matches "^Cpus_allowed_list:.$cpus\$" "${stdout##*$'\n'}" "the command's CPUs"
}

test_real_counters_count_a_loop() {
	[[ $(perf stat -x, -e instructions:u true 2>&1) =~ ^[1-9] ]] ||
		skip "perf counts no instructions on this machine"
	assert_status 0 pmusamp record --source perf -e instructions:u -c 1M -o run.csv workload loop 200M
	assert_near 200000000 "$(total instructions_u)" 0.1% "user instructions"
}
