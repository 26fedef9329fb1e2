# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth
# Late, lost and foreign interrupts. An "unknown NMI" that a test does not expect fails it.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	load_without_watchdog
}

# Ends a capture while its one PMI is on its way. Stopping waits for RCU, which at times takes longer.
outrun_a_pmi() {
	need_exact_time
	labctl set pmi_delay 90000000
	for _ in 1 2 3; do
		labctl zero
		capture -e instructions:u=3000000 taskset 1 workload loop 4M
		read_truth
		((truth[nmis])) || break
	done
	assert_equal "1 0" "${truth[pmis]} ${truth[nmis]}" "PMIs sent and taken at the end"
}

test_a_late_pmi_after_a_stop() {
	outrun_a_pmi
	pause 0.1
	assert_equal 1 "$(labctl get nmis)" "NMIs a little later"
}

test_a_late_pmi_during_unload() {
	outrun_a_pmi
	rmmod pmusamp
	assert_equal 1 "$(labctl get nmis)" "NMIs after it"
}

# The foreign NMI finds the overflow, and so the PMI finds nothing.
test_a_late_pmi_after_a_foreign_nmi() {
	need_exact_time
	labctl set pmi_delay 60000000
	begin_capture -a -e instructions:u=20000000 sleep 100
	taskset 1 workload loop 20M
	read_truth 0
	assert_equal "1 0" "${truth[pmis]} ${truth[nmis]}" "PMIs sent and taken"
	labctl nmi 0
	pause 0.07
	assert_equal 2 "$(labctl get nmis 0)" NMIs
	end_capture
	assert_equal "none 1" "${got[cause]} ${got[samples_0]}" "the cause and the samples"
}

# Each PMI comes after a switch has dealt with its overflow.
test_late_pmis_among_switches() {
	labctl set pmi_delay 20000
	capture -e cycles=30000 workload pingpong 300
	assert_whole
	assert_at_least 10 "$(labctl get nmis)" NMIs
}

test_a_foreign_nmi_is_reported_outside_a_capture() {
	expect_kernel_message "Uhhuh. NMI received for unknown reason .* on CPU 0"
	capture -e cycles=50000 workload loop 1M
	pause 0.2
	labctl nmi 0
	pause 0.01
}

# On perfmon 6, the module's placeholder keeps perf's handler running.
need_perf_to_pass_nmis_on() {
	[[ $LAB_CHIP != v6 || $LAB_KERNEL != 6.12 ]] ||
		skip "6.12's perf claims every NMI on this chip, which has PEBS and no BTS"
}

test_a_foreign_nmi_is_reported_in_a_quiet_capture() {
	need_perf_to_pass_nmis_on
	expect_kernel_message "Uhhuh. NMI received for unknown reason .* on CPU 0"
	begin_held_capture -e cycles=50000
	pause 0.3
	labctl nmi 0
	run_target 0.002
	end_capture
	assert_whole
}

test_a_foreign_nmi_is_reported_just_after_a_switch() {
	need_perf_to_pass_nmis_on
	expect_kernel_message "Uhhuh. NMI received for unknown reason .* on CPU 0"
	taskset -p 1 "$BASHPID" >/dev/null
	begin_capture -a -e cycles=2000000000 sleep 100
	labctl nmi 0
	end_capture
}

# CPU 1 idles, so its trigger is always a few counts from an overflow that never comes.
test_a_foreign_nmi_is_reported_beside_a_short_period() {
	need_cpus 2
	expect_kernel_message "Uhhuh. NMI received for unknown reason .* on CPU 1"
	taskset -p 1 "$BASHPID" >/dev/null
	begin_capture -a -c 2500 -e branches:u=200 sleep 100
	pause 0.25
	labctl nmi 1
	end_capture
}

test_a_lost_pmi_is_made_good() {
	local before

	begin_held_capture -e cycles=100000
	labctl set drop_pmis 1
	run_target 0.002 0
	pause 0.11
	assert_at_least 1 "$(labctl get lost_pmis)" "lost PMIs"
	before=$(labctl get nmis)
	run_target 0.02
	assert_at_least $((before + 10)) "$(labctl get nmis)" NMIs
	end_capture
	assert_whole
}

# With no switch to arm the trigger again, that is up to the periodic check.
test_a_lost_pmi_is_made_good_in_one_long_turn() {
	labctl set drop_pmis 1
	capture -e cycles:u=1000000 chrt -f 1 workload loop 120M
	assert_at_least 1 "$(labctl get lost_pmis)" "lost PMIs"
	assert_at_least 20 "${got[period]}" samples
}

test_a_lost_pmi_is_made_good_at_a_switch() {
	# A switch makes good only a PMI that is a period late. So no preemption or file read may come first.
	chrt -f -p 1 "$BASHPID"
	sh -c :
	labctl set drop_pmis 1
	capture -e cycles:u=5000 sh -c 'sleep 0.001; workload loop 1M'
	assert_equal 1 "$(labctl get lost_pmis)" "lost PMIs"
	assert_between 200 400 "${got[user_ips]}" "samples with an address"
}

test_rows_of_lost_pmis_are_flagged_and_blame_no_function() {
	local late

	need_exact_time
	# The first period outlasts the exec, where a switch would make the PMI good at once.
	assert_status 0 chrt -f 1 taskset 1 pmusamp record --source module -c 5M -e cycles \
		sh -c 'labctl set drop_pmis 1; exec workload loop 130M'
	pmusamp export --format csv >run.csv
	assert_matches '^ *late +([1-3]) rows' "$stderr"
	assert_equal "${BASH_REMATCH[1]}" "$(count_rows 'row["flags"] == "late"')" "late rows"
	assert_equal 0 "$(count_rows '(row["reason"] == "period" && !row["ip"]) != (row["flags"] == "late")')" \
		"rows that are flagged wrongly"
	late=$((100 * $(total cycles 'row["flags"] == "late"') / $(total cycles)))
	assert_between 5 80 $late "the late row's share in percent"
	assert_status 0 pmusamp report --stdio
	assert_matches '^ *([0-9]+)\.[0-9]+%.*\[late\]' "$stdout"
	assert_near $late "${BASH_REMATCH[1]}" 1 "the share of [late]"
}

test_stray_status_bits_and_skid() {
	labctl set stray_status 1
	labctl set skid 3000
	capture -e cycles=10000 workload phases 2M
	assert_whole
	assert_at_least 200 "${got[period]}" samples
	assert_equal 0 "$(labctl get faults)" "faulting accesses"
}
