# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# The commands of recipes.md and tutorial.md, as they are written. They need Intel's codes.

# shellcheck source=tests/recipe.sh
. "$TOP/tests/recipe.sh"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	load_module
	fix_addresses
	page=recipes.md
	app="workload phases 4M"
}

# follow HEADING [N]: runs that block of $page, with workloads for its programs.
follow() {
	local text

	text=$(snippet "$page" "$@")
	text=${text//sudo /}
	text=${text//.\/app-before/workload loop 4M}
	text=${text//.\/app-after/workload phases 4M}
	labctl zero
	assert_status 0 bash -e -o pipefail -c "${text//.\/app/$app}"
	read_truth
}

test_instructions_every_x_cycles() {
	follow "Instructions every X cycles"
	assert_matches 'module source' "$stderr"
	assert_near "${truth[watched_instructions]}" "$(total instructions_u)" 0.01%
	assert_near $((($(total cycles_u) + $(total cycles_k)) / 10000)) \
		"$(grep -c ,period, run.csv)" 2% "the number of samples"
	follow "Instructions every X cycles" 2
	assert_equal $((truth[watched_instructions] / 100000)) "$(grep -c ,period, work.csv)" "the number of samples"
}

test_a_value_each_second() {
	local values

	# Files that come from the host for the first time would take a part of the first second.
	sh -c 'workload loop 1k; sleep 0'
	app="sh -c 'workload loop 4M; sleep 2; workload loop 8M'"
	follow "A value each second for raw events"
	mapfile -t values < <(csv=seconds.csv cells r0c0_u)
	assert_equal 3 ${#values[@]} "the number of seconds"
	# The shell and sleep add some.
	assert_between 4000000 5000000 "${values[0]}"
	assert_equal 0 "${values[1]}"
	assert_between 8000000 9000000 "${values[2]}"

	follow "A value each second for raw events" 2
	mapfile -t values < <(csv=- cells dur_ns <<<"$stdout")
	assert_equal "1000000000 1000000000 1000000000" "${values[*]:0:3}"
	assert_at_least 1 "$(csv=- total r0c4 <<<"$stdout")" "the count of branches"
}

test_more_events_than_counters() {
	follow "More events than counters"
	assert_matches "^branches +$((truth[watched_branches] / 4))\$" "$(tr -d , <<<"$stderr" | cut -c1-41)"
	assert_equal $((truth[watched_loads] / 4)) "$(total l1_dcache_loads_u)" loads
	assert_equal $((truth[watched_instructions] / 4 / 100000)) "$(count_rows 'row["reason"] == "period"')" \
		"the number of samples"
	assert_near $((truth[watched_loads] / 4 / 32)) "$(total cache_references_u)" 2 "cache references"
}

test_the_operating_systems_share() {
	follow "The operating system's share"
	assert_matches 'instructions +([0-9]+) +([0-9]+)' "${stderr//,/}"
	set -- "${BASH_REMATCH[@]:1}"
	assert_near "${truth[watched_instructions]}" "$1" 0.01% "the user's count"
	assert_near "${truth[watched_instructions_k]}" "$2" 10% "the kernel's count"

	follow "The operating system's share" 2
	assert_matches '^[0-9]+ ms: [01]\.[0-9]%$' "$stdout" "the user's phase"
	assert_matches '^[0-9]+ ms: (99|100)\.[0-9]%$' "$stdout" "the kernel's phase"
}

test_phases() {
	local user

	follow "Phases"
	assert_matches '<svg' "$(<phases.svg)"
	mapfile -t user < <(csv=phases.csv cells instructions_u)
	assert_near 1000000 "${user[2]}" 5% "the user's part of the third million"
	assert_at_most 50000 "${user[6]}" "the user's part of the seventh million"
	follow "Phases" 2
	assert_matches ' user_loop$' "${stdout%%$'\n'*}"
}

test_a_region_of_a_c_program() {
	snippet recipes.md "A region of a C program" >sum.c
	CPATH=$TOP/include follow "A region of a C program" 2
	assert_matches "^Region 'sum', 100 calls" "$stderr"
	assert_matches '^instructions:u +([0-9]+) ' "$(sed -n '/^Region/,$p' <<<"${stderr//,/}")"
	assert_equal "${BASH_REMATCH[1]}" "$(csv=sum.csv total instructions_u)" "the sum of the rows"
	assert_equal 100 "$(csv=sum.csv count_rows 'row["reason"] == "end"')"
}

test_a_region_of_a_python_program() {
	snippet recipes.md "A region of a Python program" >words.py
	LD_LIBRARY_PATH=$TOP/build/lib follow "A region of a Python program" 2
	assert_matches "^Region 'build', 1 call" "$stderr"
	assert_matches '^instructions +([0-9]+) ' "$(sed -n "/^Region 'sort'/,\$p" <<<"${stderr//,/}")"
	assert_between 2000000 100000000 "${BASH_REMATCH[1]}" "the instructions of sorting"
}

test_comparing_two_runs() {
	follow "Comparing two runs"
	assert_no_match 'different work' "$stderr"
	assert_matches '^cycles +[0-9]+ +[0-9]+ +\+([0-9]+)' "${stdout//,/}"
	assert_equal "${BASH_REMATCH[1]}" "$(csv=aligned.csv total change)"
	assert_between 3000000 7000000 "$(csv=aligned.csv total change)" "the kernel's phase"
}

test_the_tutorial() {
	local counted

	page=tutorial.md
	follow "Count"
	assert_matches 'instructions +([0-9]+) +[0-9]+' "${stderr//,/}"
	counted=${BASH_REMATCH[1]}
	follow "Sample"
	assert_matches ',gzip,exit,' "$stdout"
	assert_near "$counted" "$(csv=- total instructions_u <<<"$stdout")" 0.1% "the sum of the rows"
	follow "Look"
	assert_matches 'IPC' "$stdout"
	assert_matches '[5-9][0-9]\.[0-9]+%.* gzip$' "$stdout"
}
