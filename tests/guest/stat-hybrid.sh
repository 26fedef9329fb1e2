# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Events and stat on alderlake, whose CPU 0 is a P-core and CPU 1 an E-core.
# shellcheck disable=SC2154 # run sets stdout and stderr

setup() {
	load_module
}

test_every_core_type_counts() {
	local source

	for source in module perf; do
		labctl zero
		assert_status 0 pmusamp stat --source $source -x, \
			-e instructions:u,r0c4:u,cpu_atom/instructions/u workload family 1M
		assert_matches "^$(labctl get watched_instructions),,instructions:u,[0-9]+,100.00" "$stderr"
		assert_matches "^$(labctl get watched_branches),,r0c4:u," "$stderr"
		assert_matches "^$(labctl get watched_instructions 1),,cpu_atom/instructions/u," "$stderr"
	done
}

test_an_absent_event_is_not_counted_on_its_cpu() {
	local source

	for source in module perf; do
		assert_status 0 pmusamp stat --source $source -aA -x, -e cpu_core/cycles/,faults sleep 0.01
		assert_matches '^CPU0,[1-9][0-9]*,,cpu_core/cycles/,' "$stderr"
		assert_matches '^CPU1,<not counted>,,cpu_core/cycles/,' "$stderr"
		assert_matches '^CPU1,[0-9]+,,faults,' "$stderr"
	done
}

test_threads_are_given_apart() {
	labctl zero
	assert_status 0 pmusamp stat --per-thread --json -o - workload family 1M
	assert_equal "[20,$(labctl get watched_instructions)]" \
		"$(jq -c '[.counters[] | select(.event == "instructions:u")."counter-value"] |
			[length, add]' <<<"$stdout")"
}

test_migrations_and_elapsed_time_agree_between_the_sources() {
	local source figures=()

	for source in module perf; do
		assert_status 0 taskset -c 0 pmusamp stat --source $source -j -o - -e migrations,cycles \
			taskset -c 1 taskset -c 0 taskset -c 1 sleep 0.2
		assert_equal 3 "$(jq '.counters[0]."counter-value"' <<<"$stdout")" "migrations by $source"
		figures+=("$(jq .elapsed_ns <<<"$stdout")")
	done
	assert_near "${figures[1]}" "${figures[0]}" 5% "the time elapsed"
}

test_list_says_which_type_has_an_event() {
	assert_status 0 pmusamp list cache pmu
	assert_matches '^  L1-dcache-load-misses .*\[cpu_core only\]$' "$stdout"
	assert_matches '^  cpu_atom/mem-loads/ +event=' "$stdout"
}
