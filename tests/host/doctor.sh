# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# doctor on the build machine. The lab's tests have the counts.
# shellcheck disable=SC2154 # run sets stdout and stderr

# With a PMU, doctor would load an installed module, and that is for guests alone.
need_no_pmu() {
	[[ $(ls /sys/bus/event_source/devices) != *@(cpu|armv)* ]] || skip "this machine has a PMU"
}

test_no_pmu_is_told_and_is_no_wrong_count() {
	need_no_pmu
	assert_status 0 pmusamp doctor --quick
	assert_matches '^PMU: +none$' "$stdout"
	assert_matches '^ +-> .*have the hypervisor pass a PMU through' "$stdout"
	assert_matches 'switch takes [1-9][0-9,]* ns' "$stdout"
	assert_matches '^result: +no count could be checked' "$stdout"
}

test_json_has_null_for_what_was_not_measured() {
	need_no_pmu
	assert_status 0 pmusamp doctor --quick --json
	assert_equal '["unchecked",null,null,[],true]' \
		"$(jq -c '[.verdict, .source, .sources.perf.sample_ns, .sources.module.checks, .switch_ns > 0]' <<<"$stdout")"
	assert_equal "$(uname -r) on $(uname -m)" "$(jq -r .machine.kernel.state <<<"$stdout")"
}

test_a_wrong_cpu_is_refused() {
	assert_status 2 pmusamp doctor -C 8000
	assert_matches "-C: '8000' is not one online CPU; give one of [0-9]" "$stderr"
	assert_status 2 pmusamp doctor -C 0-1
	assert_equal "" "$stdout"
}

test_a_wrong_call_with_a_command_is_refused() {
	assert_status 2 pmusamp doctor -r 9
	assert_matches 'are for a command' "$stderr"
	assert_status 2 pmusamp doctor -r 1 touch ran
	assert_status 2 pmusamp doctor -c 10,000 touch ran
	assert_matches "'10' is not a period" "$stderr"
	need_no_pmu
	assert_status 1 pmusamp doctor touch ran
	assert_matches 'no PMU' "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}
