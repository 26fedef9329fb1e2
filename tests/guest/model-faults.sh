# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# Each knob and fault of the model does what Documentation/internals/lab.md says.
# For skylake and zen4, with two CPUs.

setup() {
	echo 0 >/proc/sys/kernel/nmi_watchdog
	if [[ $LAB_CHIP == zen* ]]; then
		select=0xc0010200 counter=0xc0010201 status_msr=0xc0000300 enable=0xc0000301
	else
		select=0x186 counter=0x4c1 status_msr=0x38e enable=0x38f
	fi
	defer labctl poke 0 "$enable" "$(labctl peek 0 "$enable")"
	defer labctl poke 0 $((status_msr + 2)) 1
	defer labctl poke 0 "$select" 0
	labctl poke 0 "$enable" 1
}

# count_by_hand [FLAGS]: user instructions on counter 0 of CPU 0.
count_by_hand() {
	labctl poke 0 "$select" $((0x4100c0 | ${1:-0}))
}

# overflow_once: one PMI that no driver expects, which Linux reports.
overflow_once() {
	allow_kernel_message "Uhhuh"
	labctl poke 0 0x834 "${1:-0x400}"
	labctl poke 0 "$counter" $((2 ** 48 - 500000))
	count_by_hand 0x100000
	taskset 1 neighbour loop 1M
}

# perf can write samples twice if they come while it empties its ring, so it does that at the end.
sample() {
	labctl zero
	taskset 1 perf record -qB --no-bpf-event --synth=no --mmap-flush=64K --no-inherit -o perf.data "$@"
	read_truth
}

test_reserved_bits_and_absent_registers_fault() {
	assert_status 1 labctl poke 0 "$select" $((1 << 50))
	assert_status 1 labctl poke 0 "$status_msr" 0
	assert_status 1 labctl peek 0 0x1900
	if [[ $LAB_CHIP == skylake ]]; then
		assert_status 1 labctl poke 0 "$enable" $((1 << 4))
		assert_status 1 labctl poke 0 0x38d $((1 << 12))
		assert_status 1 labctl poke 0 "$counter" $((1 << 48))
		labctl poke 0 0xc1 0x80000000
		assert_equal 0xffff80000000 "$(labctl peek 0 "$counter")" "a legacy write"
	fi

	# And through the instruction itself.
	modprobe msr
	assert_status 1 dd if=/dev/cpu/0/msr bs=8 count=1 iflag=skip_bytes skip=$((0x1900))
	assert_equal 1 "$(labctl get faults)" faults
}

test_intel_masks_the_lvt_and_amd_does_not() {
	overflow_once
	assert_equal 1 "$(labctl get nmis)" NMIs
	assert_equal 0x1 "$(labctl peek 0 "$status_msr")" "the status"
	if [[ $LAB_CHIP == zen* ]]; then
		assert_equal 0x400 "$(labctl peek 0 0x834)" LVTPC
	else
		assert_equal 0x10400 "$(labctl peek 0 0x834)" LVTPC
	fi
}

test_an_overflow_under_a_masked_lvt_is_lost() {
	overflow_once 0x10400
	labctl poke 0 0x834 0x400
	read_truth
	assert_equal "1 0" "${truth[lost_pmis]} ${truth[nmis]}" "lost PMIs and NMIs"
}

test_pmis_can_be_dropped() {
	labctl set drop_pmis 1
	overflow_once
	assert_equal 0 "$(labctl get nmis)" "NMIs after a drop"
	overflow_once
	assert_equal 1 "$(labctl get nmis)" "NMIs after the next overflow"
	labctl set no_interrupt 1
	overflow_once
	assert_equal 1 "$(labctl get nmis)" "NMIs from a PMU that never interrupts"
}

test_a_late_pmi_lands_after_the_stop() {
	labctl set pmi_delay 1000000000
	overflow_once
	labctl poke 0 "$select" 0
	labctl poke 0 0x834 0x10400
	assert_equal 0 "$(labctl get nmis)" "NMIs at the stop"
	pause 1
	assert_equal 1 "$(labctl get nmis)" "NMIs a second later"
}

test_a_foreign_nmi_is_reported() {
	expect_kernel_message "Uhhuh. NMI received for unknown reason .* on CPU 1"
	# AMD's perf driver claims any NMI for 100 ms after one of its own.
	pause 0.2
	labctl nmi 1
	pause 0.1
	assert_equal 1 "$(labctl get nmis 1)" NMIs
}

test_counters_can_lie() {
	local before

	labctl set miscount 10
	labctl poke 0 "$counter" 0
	count_by_hand
	before=$(labctl get instructions_u 0)
	taskset 1 neighbour loop 50M
	assert_near $((($(labctl get instructions_u 0) - before) * 9 / 10)) \
		$(($(labctl peek 0 "$counter"))) 2% "a counter that misses a tenth"
	labctl set read_zero 1 stray_status 1
	assert_equal 0x0 "$(labctl peek 0 "$counter")" "a counter that reads zero"
	assert_matches '^0x[18]0{13}' "$(labctl peek 0 "$status_msr")" "the status"
}

test_perf_samples_in_spite_of_stray_status_bits() {
	labctl set stray_status 1
	[[ $LAB_CHIP != zen* ]] || allow_kernel_message "Reserved PerfCntrGlobalStatus bits"
	sample -e instructions:u -c 100000 workload loop 5M
	assert_at_least 45 "$(perf script -i perf.data -F period | wc -l)" samples
}

test_silicon_counts_an_instruction_for_each_interrupt() {
	labctl set extra_instruction 1
	assert_status 0 perf stat -x, -e instructions:u workload loop 40M
	read_truth
	assert_at_least 5 "${truth[watched_interrupts]}" interrupts
	assert_matches "^$((truth[watched_instructions] + truth[watched_interrupts]))," "$stderr"
}

test_skid_delays_samples() {
	local counts

	labctl set skid 6000
	sample -e '{instructions:u}:S' -c 100000 workload loop 5M
	counts=$(perf script -i perf.data -F period | sort -n | sed -n '1p;$p' | tr -d ' ')
	assert_between 94000 99000 "${counts%$'\n'*}" "the shortest interval"
	assert_between 101000 106000 "${counts#*$'\n'}" "the longest interval"
}

test_an_interrupt_can_cost_more_than_a_period() {
	labctl set stall 40000 jitter 0
	sample -e instructions:u -c 100000 workload loop 2M
	assert_equal $((truth[watched_nmis] * 10000)) "${truth[watched_nmi_cycles_u]}" "the user's part"
	assert_at_least $((truth[watched_nmis] * 30000)) "${truth[watched_nmi_cycles]}" "the kernel's part"
}

test_a_trap_slows_each_access() {
	labctl set trap 100000
	labctl zero
	taskset 1 perf stat -e instructions:u -o /dev/null workload loop 1k
	read_truth
	assert_near $(((truth[rdpmc] + truth[rdmsr] + truth[wrmsr]) * 100000)) \
		$((truth[cycles_k] - truth[instructions_k])) 20% "the kernel's stalls"
}

test_a_leap_wraps_a_counter() {
	labctl poke 0 "$counter" 0
	count_by_hand
	taskset 1 workload wrap 1M
	read_truth
	assert_equal 1 "${truth[wraps]}" wraps
	assert_near $((20 << 44)) "${truth[watched_instructions]}" 1100000 "the truth"
	assert_near $((4 << 44)) $(($(labctl peek 0 "$counter"))) 100000000 "the counter"
}

test_registers_can_be_lost_offline() {
	labctl set lose_state 1
	labctl poke 1 "$counter" 5
	echo 0 >/sys/devices/system/cpu/cpu1/online
	echo 1 >/sys/devices/system/cpu/cpu1/online
	assert_equal 0x0 "$(labctl peek 1 "$counter")" "the counter"
}

test_registers_can_be_lost_in_suspend() {
	labctl set lose_state 1 firmware 1
	labctl poke 0 "$counter" 5
	echo core >/sys/power/pm_test
	echo deep >/sys/power/mem_sleep
	echo mem >/sys/power/state
	assert_equal 0x0 "$(labctl peek 0 "$counter")" "the counter"
	assert_matches '^cpu0 select .* 0x4300' "$(labctl regs)" "the firmware's counter"
	assert_matches GENERAL "$(head -n 1 "$TOP/COPYING")" "a file first read after the suspend"

	labctl set firmware 0
	echo mem >/sys/power/state
	echo none >/sys/power/pm_test
}
