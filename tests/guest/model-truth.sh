# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# The model's tallies, against programs whose counts are known from their source.
# For a chip with a PMU and one core type.

# measure COMMAND...: with fixed addresses, so that libc's start-up takes one path.
measure() {
	labctl zero
	setarch -R "$@" >/dev/null
	read_truth
}

# growth MODE SMALL LARGE: how much more the larger run counts, as ${more[NAME]}.
growth() {
	local name

	declare -gA more=()
	measure workload "$1" "$2"
	for name in "${!truth[@]}"; do
		more[$name]=${truth[$name]}
	done
	measure workload "$1" "$3"
	for name in "${!truth[@]}"; do
		more[$name]=$((${truth[$name]} - ${more[$name]}))
	done
}

test_a_loop_counts_as_written() {
	labctl set stall 0 jitter 0
	growth loop 10M 30M
	assert_equal 20000000 "${more[watched_instructions]}" instructions
	assert_equal 24000000 "${more[watched_cycles]}" cycles
	assert_equal 2000000 "${more[watched_branches]}" branches
	assert_equal 3600000 "${more[watched_loads]}" loads
}

test_faults_and_string_instructions_count_once() {
	growth faults 100 300
	assert_equal 2000 "${more[watched_instructions]}" instructions
	assert_at_least $((800 * 500)) "${more[watched_instructions_k]}" "the faults' kernel work"
}

test_interrupts_and_neighbours_add_nothing() {
	local alone

	measure workload loop 5M
	alone=${truth[watched_instructions]}

	fix_rate_limit
	neighbour loop 0 &
	labctl zero
	perf record -qB --no-bpf-event --synth=no -o perf.data -e cycles -c 20000 \
		setarch -R workload loop 5M
	kill $!
	read_truth
	assert_at_least 200 "${truth[watched_nmis]}" "NMIs in the workload"
	assert_at_least $((truth[watched_nmis] * 500)) "${truth[watched_nmi_instructions]}"
	# The environment differs by perf's variables, and libc looks at each.
	assert_near "$alone" "${truth[watched_instructions]}" 3000 instructions
}

test_a_family_is_counted_whole() {
	assert_status 0 perf stat -x, -e instructions:u workload family 4M
	read_truth
	assert_matches "^${truth[watched_instructions]},,instructions:u" "$stderr"
	assert_between 4000000 4100000 "${truth[watched_instructions]}" instructions
	assert_at_least 500000 "$(labctl get watched_instructions $((LAB_CPUS - 1)))" "the last CPU's share"
}

test_derived_events_are_fixed_shares() {
	local rounding

	assert_status 0 perf stat -x, -e branch-misses:u,L1-dcache-load-misses:u,r2d4:u,cs workload loop 5M
	read_truth
	# A CPU carries the fraction over to whoever runs next, so each turn may round either way.
	assert_matches '^([0-9]+),,cs,' "$stderr"
	rounding=$((2 + BASH_REMATCH[1]))
	assert_matches '^([0-9]+),,branch-misses' "$stderr"
	assert_near $((truth[watched_branches] / 32)) "${BASH_REMATCH[1]}" $rounding "branch misses"
	assert_matches '^([0-9]+),,L1-dcache-load-misses' "$stderr"
	assert_near $((truth[watched_loads] / 16)) "${BASH_REMATCH[1]}" $rounding "L1 misses"
	assert_matches '^([0-9]+),,r2d4' "$stderr"
	assert_near $((truth[watched_loads] / 256)) "${BASH_REMATCH[1]}" $rounding r2d4
}

# On the host's clock no second is idle: a CPU spins while the host holds up one that it waits for.
test_cycles_stop_in_halt() {
	need_exact_time
	labctl zero
	pause 1
	read_truth
	assert_at_most 100000000 $((truth[cycles_u] + truth[cycles_k])) "the cycles of an idle second"
}

test_a_cycle_is_a_nanosecond() {
	local began ended

	((LAB_CPUS == 1 && !LAB_PARALLEL)) || skip "time is exact only on one CPU under icount"
	labctl zero
	began=${EPOCHREALTIME/./}
	workload loop 100M
	ended=${EPOCHREALTIME/./}
	read_truth
	assert_near $((truth[cycles_u] + truth[cycles_k])) $(((ended - began) * 1000)) 3% nanoseconds
}

test_each_workload_does_its_work() {
	measure workload phases 5M
	assert_near 5000000 "${truth[watched_instructions]}" 1% "the user phase"
	# Interrupts are in this tally, and on the host's clock there may be any number of them.
	assert_between 3000000 $((7000000 + 50000 * truth[interrupts])) "${truth[watched_instructions_k]}" \
		"the kernel phase"
	measure workload exec 1M
	assert_near 2000000 "${truth[watched_instructions]}" 5% "both sides of an exec"
	measure workload rename 1M one two
	assert_near 3000000 "${truth[watched_instructions]}" 2% "three names' work"
	measure workload syscalls 1000
	assert_at_least 50000 "${truth[watched_instructions_k]}" "the system calls' work"
	measure workload pingpong 100
	assert_at_least 400000 "${truth[watched_instructions_k]}" "the switches' work"
	measure workload forks 30
	assert_at_least 30000 "${truth[watched_instructions]}" "the children's work"
	measure neighbour loop 1M
	assert_equal 0 "${truth[watched_instructions]}" "a neighbour's watched count"
}

# all_threads_sleep PID
all_threads_sleep() {
	local thread

	for thread in "/proc/$1/task/"*; do
		[[ $(<"$thread/stat") == *") S "* ]] || return 1
	done
}

test_gated_threads_wait_for_the_word() {
	mkfifo go
	workload threads 1M go >said &
	wait_until test -s said
	wait_until all_threads_sleep $!
	labctl zero
	pause 0.1
	assert_equal 0 "$(labctl get watched_instructions)" "the count while waiting"
	: >go
	wait $!
	assert_near 4000000 "$(labctl get watched_instructions)" 1% "four threads' work"
}
