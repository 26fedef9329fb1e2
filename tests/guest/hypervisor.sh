# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The module in a virtual machine: a guest of real KVM (--kvm guest), or a boot
# with the hypervisor bit, which gets the model's likeness of KVM. For one CPU.
# Variables pass to and from the helpers, and awk has its own.
# shellcheck disable=SC2154,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	[[ ${LAB_KVM-} ]] || labctl set arm_late 1 exit_ns 15000
}

# record_after_a_neighbour NEIGHBOUR WORKLOAD OPTION...: the command waits while a
# process that is not followed runs so many instructions, and then runs its own.
record_after_a_neighbour() {
	rm -f go over
	mkfifo go over
	(read -r _ <go && neighbour loop "$1" && echo >over) &
	capture "${@:3}" -- sh -c "echo >go; read line <over; exec workload loop $2"
	wait $!
	assert_user_instructions_exact 'row["comm"] == "workload"'
}

test_samples_come_after_another_process_has_run() {
	load_module
	record_after_a_neighbour 40M 40M -c 500000
	assert_sampled_every 500000
	assert_matches "lost +nothing" "$stderr"
}

test_samples_come_in_20_runs_of_20() {
	local run due shares=()

	time_limit 600
	load_module
	for ((run = 0; run < 20; run++)); do
		# 300 ms of the neighbour.
		record_after_a_neighbour 250M 100M -c 500000
		assert_sampled_every 500000
		due=$(((sum[cycles_u] + sum[cycles_k]) / 500000))
		shares+=("${sum[period]}/$due")
	done
	note "samples taken and due: ${shares[*]}"
}

# Each trigger is written at the other's interrupt, with no overflow of its own.
test_two_triggers_both_keep_their_periods() {
	load_module
	record_after_a_neighbour 10M 30M --every instructions:u=1M --every branches:u=70001
	# The loop has a branch in ten instructions: 30 and 42 grid points, and any that the shell left.
	assert_between 71 74 "${sum[period]}" "the count of samples"
	assert_matches "lost +nothing" "$stderr"
}

# Each switch loads the trigger, half-way through its period.
test_a_whole_cpu_keeps_its_period_across_switches() {
	load_module
	capture -a -c 1M -- sh -c 'neighbour loop 20M & workload loop 20M; wait'
	add_up
	assert_sampled_every 1000000
	assert_matches "lost +nothing" "$stderr"
}

# In hundredths of a percent. All but the samples' time is a nanosecond for each corrected cycle,
# and the exits of the kernel's ticks.
true_overhead() {
	local ns

	ns=$(total dur_ns "$1")
	echo $((10000 * (ns - sum[cycles_u] - sum[cycles_k]) / ns))
}

test_overhead_is_stated_by_time() {
	local stated counted expected measured

	load_module
	capture -c 500000 -- workload loop 60M
	add_up
	stated=$(said 'overhead +([0-9.]+)% of the time')
	counted=$(said 'the counters saw ([0-9.]+)% of all cycles')
	expected=$(said 'expected overhead ([0-9.]+)%')
	measured=$(true_overhead 1)
	note "in 0.01%: $stated stated, $measured by the clock, $counted by the counters"
	assert_between 10 40 "$counted" "the counters' share"
	assert_between 1000 2500 "$stated" "the stated share"
	# The ticks' exits are in the clock's figure, and are not the sampler's.
	assert_between -50 400 $((measured - stated)) "what the clock has more"
	# The first line gives what samples add, and the summary their share of the whole.
	assert_near "$stated" $((10000 * expected / (1000 + expected))) 10% "the share that was expected"
}

test_the_main_job_is_governed_by_time() {
	local share

	main_job 100M
	assert_matches "a sample takes [0-9.]+ us, so fewer will be taken, to keep the overhead under 50%" "$stderr"
	share=$(true_overhead 'row["comm"] == "workload"')
	note "sampling and ticks took $share/10,000 of the time"
	assert_between 2000 6000 "$share" "the share"
}

test_a_lower_limit_holds_by_time() {
	load_module
	capture --max-overhead 10 -- workload loop 100M
	add_up
	# The governor halves the rate, so it lands between half the limit and the limit.
	assert_between 450 1200 "$(said 'overhead +([0-9.]+)% of the time')" "the stated share"
	assert_between 450 1600 "$(true_overhead 1)" "the share by the clock"
}

test_the_timer_is_calibrated() {
	load_module
	capture -I 1ms -- workload loop 20M
	assert_user_instructions_exact
	assert_near $(($(total dur_ns) / 1000000)) "${sum[timer]}" 3 "the count of ticks"
}

test_starting_has_a_deadline() {
	local began=${EPOCHREALTIME/./}

	[[ ! ${LAB_KVM-} ]] || skip "only the model's exits can be made this slow"
	load_module
	labctl set exit_ns 1000000 no_interrupt 1
	assert_status 0 pmusamp record --source module -c 10M -o run.csv -- true
	assert_matches "rows will be raw.*it took over 5 s" "$stderr"
	# The deadline is looked at between batches of rounds, and a batch, like the capture itself, is slow here.
	assert_between 5000 8000 $(((${EPOCHREALTIME/./} - began) / 1000)) "the milliseconds that it took"
}

test_doctor_finds_the_arming_sound() {
	time_limit 300
	load_module
	assert_status 0 pmusamp doctor --quick
	assert_matches '^  module, after another process .* ok$' "$stdout"
	assert_matches '^module: +counts right' "$stdout"
}
