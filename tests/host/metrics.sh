# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# -M in the views of a trace.

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

trace=$TOP/tests/traces/v1.data

# check_ratio COLUMN NUMERATOR DENOMINATOR: in every row of run.csv, and empty just where that is 0.
check_ratio() {
	local cell="row[\"$1\"]" top="row[\"$2\"]" bottom="row[\"$3\"]"

	assert_at_least 1 "$(count_rows "$cell > 0")" "the number of values"
	assert_equal 0 "$(count_rows "$bottom > 0 ? ($cell - $top / $bottom) ^ 2 > (1e-5 * $cell) ^ 2 : $cell != \"\"")"
}

test_rows_bins_and_functions_divide_their_own_sums() {
	local list='ipc:u,cpi:k'

	pmusamp export -i "$trace" -M $list --fields events -o run.csv
	check_ratio ipc_u instructions_u cycles_u
	check_ratio cpi_k cycles_k instructions_k
	pmusamp export -i "$trace" -M $list --bin 10us --to 1ms -o run.csv
	check_ratio ipc_u instructions_u cycles_u
	pmusamp report -i "$trace" -M cpi:u -M 'k=cycles_k/cycles' --sort symbol --csv >run.csv
	check_ratio cpi_u cycles_u instructions_u
	check_ratio k cycles_k cycles
}

heading() {
	pmusamp export -i "$trace" -M ipc,cpi "$@" | sed -n 1p
}

test_fields_place_and_drop_metrics() {
	assert_matches ',sampler_instructions,ipc,cpi$' "$(heading)"
	assert_equal cpu,ipc,cpi "$(heading --fields cpu)"
	assert_equal cpi,cpu "$(heading --fields CPI,cpu)"
	assert_matches ',sampler_instructions$' "$(heading --fields -metrics)"
	assert_status 2 pmusamp export -i "$trace" --fields +ipc
	assert_matches "'ipc' is a metric; ask for it with -M" "$stderr"
}

test_json_has_numbers_and_nulls() {
	assert_equal '["null","number"]' \
		"$(pmusamp export -i "$trace" -M 'x=-1e30*cycles_k/cycles_u' --format jsonl | jq -cs 'map(.x | type) | unique')"
}

test_plot_and_perfetto_have_a_curve_for_each() {
	pmusamp plot -i "$trace" -M 'ipc,cpi:u,mine=max(0,cycles-instructions)/time' -o plot.gp
	assert_matches 'User CPI' "$(<plot.gp)"
	assert_matches mine "$(<plot.gp)"
	assert_status 2 pmusamp plot -i "$trace" -M 'n=cycles-instructions' -o plot.gp
	assert_matches "'n' changes with the span" "$stderr"
	pmusamp export -i "$trace" -M 'my_rate=cycles/time' --to 1ms -o run.pftrace
	grep -q my_rate run.pftrace || fail "the Perfetto trace has no track for the metric"
}
