# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets stdout
# Leaks, and a kernel that has no memory to give.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

# In KiB, once what was freed has really gone.
kernel_memory() {
	pause 1
	awk '/^(SUnreclaim|VmallocUsed|Percpu):/ { sum += $2 } END { print sum }' /proc/meminfo
}

test_200_loads_captures_and_unloads() {
	local before grown

	time_limit 600
	echo 0 >"$WATCHDOG"
	misuse load_cycles 8
	before=$(kernel_memory)
	misuse load_cycles 200
	grown=$(($(kernel_memory) - before))
	note "kernel memory grew by $grown KiB"
	# Less than a page a round. KASAN holds freed memory back, and kmemleak is the judge there.
	[[ $LAB_KERNEL == debug ]] || assert_at_most 400 "$grown" "the growth in KiB"
	assert_perf_counts
	echo 1 >"$WATCHDOG"
	assert_watchdog_runs
}

test_every_allocation_may_fail() {
	local knob tried refused

	[[ -e /proc/self/fail-nth ]] || skip "this kernel has no fault injection"
	time_limit 600
	# vmalloc logs its failures with a stack, in which lockdep's functions can stand.
	allow_kernel_message " lockdep_[a-z_]+\+0x"
	for knob in {failslab,fail_page_alloc}/{verbose,ignore-gfp-wait} \
		fail_page_alloc/{ignore-gfp-highmem,min-order}; do
		echo 0 >"/sys/kernel/debug/$knob"
	done
	load_without_watchdog
	assert_status 0 misuse failing_allocations
	read -r tried refused <<<"$stdout"
	note "$tried allocations failed in turn, and $refused of those failed the capture"
	assert_at_least 40 "$refused" "failed captures"
	capture -e cycles=50000 workload loop 1M
	assert_whole
	assert_perf_counts
}

test_the_rings_are_charged_to_the_callers_cgroup() {
	local group=$PWD/cgroup/capture before

	[[ $LAB_KERNEL != debug ]] || skip "this kernel has no memory controller"
	[[ $LAB_KERNEL != 5.10 ]] || skip "before Linux 5.11, charged pages cannot be mapped"
	load_without_watchdog
	mkdir cgroup
	mount -t cgroup2 none cgroup
	defer umount -l "$PWD/cgroup"
	echo +memory >cgroup/cgroup.subtree_control
	mkdir "$group"
	echo "$BASHPID" >"$group/cgroup.procs"
	before=$(<"$group/memory.current")
	begin_capture -r 32768 sleep 100
	# The programs themselves, and their files' pages, take the rest.
	assert_between $((32 * LAB_CPUS)) $((32 * LAB_CPUS + 16)) \
		$((($(<"$group/memory.current") - before) >> 20)) "the MiB charged"
	end_capture

	echo 24M >"$group/memory.max"
	assert_status 1 minicap -r 32768 true
	assert_matches "^refused out of memory" "$stdout"
}
