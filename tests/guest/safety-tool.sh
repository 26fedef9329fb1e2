# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets status, stdout and stderr
# However the tool ends, the machine is left as it was. These run with the watchdog on.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

readonly record=(pmusamp record --source module --ring-kb 64 -c 50000)

setup() {
	load_module
}

# begin_record: a capture of a target that has run, and now idles. Sets $tool.
begin_record() {
	mkfifo ready
	"${record[@]}" -- sh -c 'workload loop 2M; echo >ready; exec sleep 100' 2>messages &
	tool=$!
	read -r <ready
	rm ready
	assert_equal 0 "$(<"$WATCHDOG")" "the watchdog during a capture"
}

guardian() {
	pgrep -P "$tool" -x pmusamp-guard
}

assert_all_given_back() {
	wait_until module_is_idle
	wait_until test ! -s /run/pmusamp.watchdog
	assert_watchdog_runs
	assert_perf_counts
}

# The user instructions in the rows of pmusamp.data.
recorded_instructions() {
	pmusamp export --raw --fields instructions_u | awk '{ sum += $1 } END { printf "%.0f\n", sum }'
}

test_a_normal_end() {
	assert_status 0 "${record[@]}" workload loop 1M
	assert_watchdog_runs
	assert_perf_counts
}

test_kill_9() {
	begin_record
	# In vain, as the PMU is taken. It must not leave the watchdog dead.
	echo 1 >"$WATCHDOG"
	kill -KILL "$tool"
	assert_all_given_back
}

test_a_crashed_reader() {
	begin_record
	kill -SEGV "$tool"
	assert_all_given_back
}

test_a_failed_start() {
	assert_status 127 "${record[@]}" no-such-program
	assert_all_given_back
	labctl set read_zero 1
	assert_status 1 "${record[@]}" true
	assert_matches "the PMU does not work" "$stderr"
	labctl set read_zero 0
	assert_all_given_back
}

test_a_killed_guardian() {
	begin_record
	kill -KILL "$(guardian)"
	kill -TERM "$tool"
	wait "$tool" || true
	assert_all_given_back
}

test_the_next_run_repairs_after_both_are_killed() {
	begin_record
	kill -KILL "$(guardian)" "$tool"
	wait_until module_is_idle
	assert_equal 0 "$(<"$WATCHDOG")" "the watchdog with nobody to restart it"
	assert_status 0 pmusamp status
	assert_matches "restarted the NMI watchdog" "$stderr"
	assert_all_given_back
}

test_a_watchdog_that_was_off_stays_off() {
	echo 0 >"$WATCHDOG"
	assert_status 0 "${record[@]}" true
	assert_equal 0 "$(<"$WATCHDOG")" "the watchdog"
}

test_keep_watchdog_takes_the_perf_source() {
	assert_status 0 pmusamp record --keep-watchdog -c 1000000 cat "$WATCHDOG"
	assert_matches "perf source" "$stderr"
	assert_equal 1 "$stdout" "the watchdog during the capture"
}

test_perf_is_named_as_the_holder() {
	! uses_placeholders || skip "a sleeping task's event cannot be seen there; safety-v6 has the rest"
	local holder

	mkfifo ready
	perf stat -e instructions -- sh -c 'echo >ready; exec sleep 100' 2>/dev/null &
	holder=$!
	read -r <ready
	assert_status 1 "${record[@]}" true
	assert_matches "by perf \(pid $holder\)" "$stderr"
	assert_watchdog_runs
}

test_a_capture_is_shown_and_named_as_the_holder() {
	begin_record
	assert_status 0 pmusamp status
	assert_matches "^capture: +by pmusamp \(pid $tool\)" "$stdout"
	assert_status 1 "${record[@]}" -o second.data true
	assert_matches "another capture has the PMU, by pmusamp \(pid $tool\)" "$stderr"
	assert_equal 0 "$(<"$WATCHDOG")" "the watchdog after the refusal"
	kill -TERM "$tool"
	assert_all_given_back
}

test_firmware_is_named_as_the_holder() {
	echo 0 >"$WATCHDOG"
	labctl poke 0 "$LAST_SELECT" 0x5300c0
	defer labctl poke 0 "$LAST_SELECT" 0
	assert_status 1 "${record[@]}" true
	if uses_placeholders; then
		assert_matches "interrupts is in use \(MSR $LAST_SELECT of CPU 0\).* firmware.*--force" "$stderr"
	else
		assert_matches "firmware.* MSR $LAST_SELECT of CPU 0 is 0x5300c0.*--force" "$stderr"
	fi
	assert_status 0 "${record[@]}" --force true
	assert_equal 0x5300c0 "$(labctl peek 0 "$LAST_SELECT")" "its register after --force"
}

test_a_mediated_kvm_pmu_is_refused() {
	local vendor

	mount -t tmpfs none /sys/module
	defer umount /sys/module
	for vendor in intel amd; do
		mkdir -p /sys/module/{pmusamp,kvm_$vendor/parameters}
		echo Y >/sys/module/kvm_$vendor/parameters/enable_mediated_pmu
		assert_status 1 "${record[@]}" true
		assert_matches "kvm_$vendor with enable_mediated_pmu=N" "$stderr"
		echo N >/sys/module/kvm_$vendor/parameters/enable_mediated_pmu
	done
	assert_status 0 "${record[@]}" true
}

test_overwritten_registers_end_it_and_the_rows_are_kept() {
	begin_record
	pause 0.01
	labctl poke 0 "$ENABLES" 0
	wait_until module_is_idle
	! wait "$tool" || fail "the tool exited with 0"
	assert_matches "overwrote the PMU's registers \(MSR $ENABLES of CPU 0\)" "$(<messages)"
	assert_at_least "$(labctl get watched_instructions)" "$(recorded_instructions)" \
		"the instructions of the workload and its shell"
	assert_all_given_back
}

test_rows_sum_to_the_truth_through_hotplug_and_suspend() {
	need_cpus 2
	labctl set lose_state 1
	mkfifo gate said
	"${record[@]}" workload threads 2M gate >said 2>messages &
	tool=$!
	read -r <said
	set_online 1 0
	set_online 1 1
	suspend_to core
	: >gate
	set_online 1 0
	wait "$tool" || fail "$(<messages)"
	# Counting resumes just after the thaw, at which each of the four threads restarts its call.
	assert_between 0 4 $(($(labctl get watched_instructions) - $(recorded_instructions))) \
		"the count of missing instructions"
	set_online 1 1
	assert_all_given_back
}

test_a_full_disk() {
	mkdir disk
	mount -t tmpfs -o size=32k none disk
	defer umount disk
	assert_status 1 pmusamp record --source module --ring-kb 64 -o disk/trace workload loop 30M
	assert_matches "No space left" "$stderr"
	assert_between 30000000 30100000 "$(labctl get watched_instructions)" "the instructions that the job ran"
	run pmusamp export -i disk/trace
	assert_matches "cut short" "$stderr"
	assert_matches "^[0-9]+,.*,period," "$stdout" "the rows before the cut"
	assert_all_given_back
}

watchdog_is() {
	[[ $(<"$WATCHDOG") == "$1" ]]
}

# A pipe that is full, and that nobody reads.
stall() {
	mkfifo stalled
	exec {held}<>stalled
	dd if=/dev/zero of=stalled bs=4k oflag=nonblock 2>/dev/null || true
}

test_a_stalled_output_does_not_keep_the_pmu() {
	local status=0

	stall
	pmusamp drain --source module --ring-kb 64 -c 1M --timeout 1s >stalled 2>messages &
	tool=$!
	wait_until watchdog_is 0
	wait_until watchdog_is 1
	assert_perf_counts
	kill -TERM "$tool"
	wait "$tool" || status=$?
	assert_equal 143 "$status" "the exit status"
	assert_matches 'before all the output was written' "$(<messages)"

	# Here it is the opening notice that cannot be printed.
	pmusamp stat --source module -a 2>stalled &
	tool=$!
	wait_until watchdog_is 0
	kill -INT "$tool"
	wait_until watchdog_is 1
	exec {held}>&-
	wait "$tool" || true
	assert_all_given_back
}

test_the_governor_holds_with_the_calibrated_cost() {
	local spent share

	need_exact_time
	assert_status 0 pmusamp record --source module --max-overhead 10 -c 2000 workload loop 10M
	read_truth
	spent=${truth[watched_nmi_cycles]}
	share=$((100 * spent / (spent + truth[watched_cycles])))
	note "the sampler took $share% against a limit of 10%"
	assert_at_most 12 "$share" "the sampler's share in percent"
	assert_matches "throttled" "$stderr"
	assert_equal "${truth[watched_instructions]}" "$(recorded_instructions)" instructions
}
