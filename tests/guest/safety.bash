# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout and truth
#
# What the safety tests share. "The capture" is a run of minicap, whose findings
# are left in ${got[NAME]}.

declare -gA got=()
export WATCHDOG=/proc/sys/kernel/nmi_watchdog

# Counter 0's event select and the last one's, and a register that holds an enable bit of every capture.
# shellcheck disable=SC2034 # for the tests
case $LAB_CHIP in
zen*) FIRST_SELECT=0xc0010200 LAST_SELECT=0xc001020a ENABLES=0xc0010200 ;;
icelake | v6 | lunarlake) FIRST_SELECT=0x186 LAST_SELECT=0x18d ENABLES=0x38f ;;
*) FIRST_SELECT=0x186 LAST_SELECT=0x189 ENABLES=0x38f ;;
esac

# Options with which minicap takes all the general counters. AMD has none for its own two events.
EVERY_COUNTER=(-e cycles=100000)
for ((i = FIRST_SELECT; i <= LAST_SELECT; i++)); do
	[[ $LAB_CHIP == zen* ]] && ((i % 2 || i < FIRST_SELECT + 4)) || EVERY_COUNTER+=(-e branches)
done

# The tool pauses the watchdog itself. Other clients need this.
load_without_watchdog() {
	load_module
	echo 0 >"$WATCHDOG"
}

read_findings() {
	local name value

	while read -r name value; do
		got[$name]=$value
	done
}

# capture ARG...: from start to end.
capture() {
	got=()
	labctl zero
	assert_status 0 minicap "$@"
	read_findings <<<"$stdout"
}

# assert_refused CAUSE ARG...
assert_refused() {
	assert_status 1 minicap "${@:2}"
	assert_matches "^cause $1\$" "$stdout"
}

# begin_capture ARG...: returns once it runs.
begin_capture() {
	local line

	got=()
	labctl zero
	exec {capture_fd}< <(exec minicap "$@")
	capture_pid=$!
	read -r -u "$capture_fd" line
	assert_matches '^target ([0-9]+)$' "$line"
	got[target]=${BASH_REMATCH[1]}
}

await_capture() {
	read_findings <&"$capture_fd"
	exec {capture_fd}<&-
	wait "$capture_pid" || fail "minicap failed"
}

end_capture() {
	kill "$capture_pid"
	await_capture
}

# The capture ended as usual, and its rows hold each instruction that the workload ran.
assert_whole() {
	assert_equal none "${got[cause]}" "the cause of the end"
	assert_equal "$(labctl get watched_instructions)" "${got[instructions]}" "the rows' instructions"
}

# An endless workload takes real time, so it stands still except within run_target.
begin_held_capture() {
	begin_capture "$@" workload loop 0
	wait_until target_has_run
	kill -STOP "${got[target]}"
}

target_has_run() {
	(($(labctl get watched_instructions) > 100000))
}

# run_target SECONDS [CPU]
run_target() {
	[[ ! ${2-} ]] || taskset -cp "$2" "${got[target]}" >/dev/null
	kill -CONT "${got[target]}"
	pause "$1"
	kill -STOP "${got[target]}"
}

# On CPU 0 alone, or perf would scale a hybrid's counts by each core type's share.
assert_perf_counts() {
	labctl zero
	assert_status 0 taskset 1 perf stat -x, -e instructions:u workload loop 1M
	assert_matches "^$(labctl get watched_instructions)," "$stderr" "perf's count"
}

module_is_idle() {
	[[ $(</sys/module/pmusamp/refcnt) == 0 ]]
}

# set_online CPU 0|1
set_online() {
	echo "$2" >"/sys/devices/system/cpu/cpu$1/online"
}

# suspend_to LEVEL: of /sys/power/pm_test.
suspend_to() {
	echo "$1" >/sys/power/pm_test
	echo mem >/sys/power/state
}

need_cpus() {
	((LAB_CPUS >= $1)) || skip "it needs $1 CPUs"
}
