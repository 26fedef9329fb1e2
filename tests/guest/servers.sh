# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The tool beside firmware, for skylake with --ghes. Its handler costs nothing until a test says so.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	labctl set ghes 0
	# perf would write over firmware's fields as the watchdog stops.
	echo 0 >/proc/sys/kernel/nmi_watchdog
}

# firmware_holds MSR VALUE...
firmware_holds() {
	while (($#)); do
		labctl poke 0 "$1" "$2"
		defer labctl poke 0 "$1" 0
		shift 2
	done
}

test_the_main_job_beside_firmwares_counters() {
	firmware_holds 0x38d 0x330
	main_job
	assert_sampled_every 10000
	assert_equal 0x330 "$(labctl peek 0 0x38d)" "firmware's fields"
}

test_stat_leaves_out_defaults_that_do_not_fit_beside_firmware() {
	load_module
	firmware_holds 0x38d 0x30 0x186 0x4300c0
	labctl zero
	assert_status 0 pmusamp stat -x, -- workload loop 1M
	assert_no_match "perf source" "$stderr"
	assert_matches "^$(labctl get watched_instructions),,instructions:u," "$stderr"
	assert_equal "0x30 0x4300c0" "$(labctl peek 0 0x38d) $(labctl peek 0 0x186)" "firmware's registers"
}

test_auto_falls_back_and_names_firmware() {
	load_module
	firmware_holds 0x38d 0x300
	assert_status 0 pmusamp record -e ref-cycles,instructions:u -o run.csv -- workload loop 1M
	assert_matches "taking the perf source: firmware .* MSR 0x38d of CPU 0 is 0x300" "$stderr"
}

test_auto_falls_back_whatever_stops_the_module() {
	load_module ring_kb=1048576
	assert_status 0 pmusamp record -o run.csv -- workload loop 1M
	assert_matches "taking the perf source: the rings would take more than a quarter of RAM" "$stderr"
	# What the user asked for is refused, and not replaced.
	assert_status 1 pmusamp record --ring-kb 1048576 -o run.csv -- workload loop 1M
	assert_no_match "perf" "$stderr"

	echo 4096 >/sys/module/pmusamp/parameters/ring_kb
	echo 1 >/proc/sys/kernel/nmi_watchdog
	assert_status 0 unshare --mount sh -c 'mount -t tmpfs -o ro none /run &&
		exec pmusamp record -o run.csv -- workload loop 1M'
	assert_matches "taking the perf source: cannot pause the NMI watchdog.*Read-only" "$stderr"
}

test_the_main_job_under_a_slow_nmi_handler() {
	labctl set ghes 15000
	main_job 30M
	assert_matches "a sample takes 1[67](\.[0-9]+)? us, so fewer will be taken" "$stderr"
	# The limit is 50%, and up to two of the governor's windows of 256 samples are over it, at 62%.
	assert_between 2500 5300 "$(said 'overhead +([0-9.]+)%')" "the overhead"
	# None of firmware's cycles, which are half as many as the program's, is left in its kernel work.
	assert_between 0 $((sum[cycles_u] / 4)) "${sum[cycles_k]}" "cycles_k"
}

test_doctor_names_the_slow_handler_and_the_held_counters() {
	load_module
	labctl set ghes 15000
	# Each of perf's NMIs would set off the next at the shortest period, too slowly for its usual limit.
	echo 25000 >/proc/sys/kernel/perf_event_max_sample_rate
	firmware_holds 0x38d 0x300
	assert_status 0 pmusamp doctor --quick
	assert_matches '^firmware: +holds fixed counter 2$' "$stdout"
	assert_matches '^NMIs: +ghes_notify_nmi adds 15\.[0-9] us to every sample$' "$stdout"
	assert_matches ' -> .*GHES.*boot with ghes.disable=1.*at the price that Linux then logs and handles none' "$stdout"
}
