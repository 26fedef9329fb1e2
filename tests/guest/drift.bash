# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# For captures in which an interrupt does not cost what it did in calibration.
# Variables pass to and from the helpers, and the module needs no parameters.
# shellcheck disable=SC2154,SC2034,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	load_module
	stay_on_one_cpu
}

# column_sums ARRAY [OPTION...]: sets it to the sums of the columns that "export" makes of the trace.
column_sums() {
	local -n sums=$1
	local names values i

	pmusamp export -i trace --bin 1000s --fields events "${@:2}" >sums 2>export.err
	{ IFS=, read -ra names && IFS=, read -ra values; } <sums
	for i in "${!names[@]}"; do
		sums["${names[i]}"]=${values[i]}
	done
}

# drift KNOBS COMMAND [OPTION...]: sets the KNOBS, such as "stall 2000 jitter 500", between
# calibration and the COMMAND. Leaves the summary in $stderr, and by column the rows' sums
# in ${rows[]}, the summary's in ${stated[]} and ${bound[]}, and what is true in ${right[]}.
drift() {
	local name value sign margin turn="labctl zero"
	local -A raw

	declare -gA rows=() stated=() bound=() right=()
	while read -r name value; do
		turn+="; labctl set $name $value"
	done < <(xargs -rn2 <<<"$1")
	# Counting starts during the sleep, so the tallies have just the capture's NMIs.
	assert_status 0 pmusamp record --source module -o trace --delay 150ms "${@:3}" -- \
		sh -c "$turn; sleep 0.3; exec $2 >/dev/null"
	read_truth
	assert_no_match "rows will be raw" "$stderr"
	while read -r name value sign margin _; do
		[[ $sign == +/- ]] || continue
		stated[$name]=${value//,/}
		bound[$name]=${margin//[,;]/}
	done <<<"$stderr"
	column_sums raw --raw
	column_sums rows
	right[cycles_k]=$((raw[cycles_k] - truth[nmi_cycles]))
	right[cycles_u]=$((raw[cycles_u] - truth[nmi_cycles_u]))
	right[cache_misses]=$((raw[cache_misses] - truth[nmi_cache_misses]))
	all_cycles=$((right[cycles_u] + right[cycles_k]))
}

# of_all COUNT: in parts per million of all the program's cycles.
of_all() {
	parts_per_million "$1" "$all_cycles"
}

# is_within_bound COLUMN: both the summary's total and the rows'.
is_within_bound() {
	local total

	for total in "${stated[$1]}" "${rows[$1]}"; do
		((total - bound[$1] <= right[$1] && right[$1] <= total + bound[$1])) || return 1
	done
}

assert_within_bound() {
	is_within_bound "$1" ||
		fail "$1 is ${right[$1]}, not ${stated[$1]} (in the rows, ${rows[$1]}) +/- ${bound[$1]}"
}

# assert_kernel_cycles PPM WHAT: they are right to PPM of all cycles, and both modes' bounds are true.
assert_kernel_cycles() {
	local in_rows in_summary

	in_rows=$(of_all $((rows[cycles_k] - right[cycles_k])))
	in_summary=$(of_all $((stated[cycles_k] - right[cycles_k])))
	note "$2: cycles_k is off by $in_rows ppm of all cycles, and $in_summary in the summary; +/- $(of_all "${bound[cycles_k]}")"
	assert_between "-$1" "$1" "$in_rows" "the rows' error in ppm"
	assert_between "-$1" "$1" "$in_summary" "the summary's error in ppm"
	assert_within_bound cycles_k
	assert_within_bound cycles_u
}
