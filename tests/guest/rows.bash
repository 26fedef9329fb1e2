# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that hold the module's rows against the model's truth.
# Variables pass between the tests, these and lib.sh, and awk has its own.
# shellcheck disable=SC2034,SC2154,SC2016,SC2120,SC2119

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

# Pins the test to the last CPU, which on the hybrid chip is an E-core.
stay_on_one_cpu() {
	taskset -pc $((LAB_CPUS - 1)) "$BASHPID" >/dev/null
}

# capture ARG...: records with the module into run.csv, and reads the truth.
capture() {
	labctl zero
	assert_status 0 "${wrapper[@]}" pmusamp record --source module -o run.csv "$@"
	read_truth
	assert_no_match "rows will be raw" "$stderr"
}

# add_up [CONDITION]: sets ${sum[COLUMN]}, and the rows by reason and flags as
# ${sum[period]}, ${sum[throttled]} and so on, over the rows that meet the awk CONDITION.
add_up() {
	local name value

	declare -gA sum=([period]=0 [timer]=0 [lost]=0 [switch]=0 [exit]=0 [throttled]=0)
	over_rows "${1:-1}"' {
			for (i = 11; i <= NF; i++) total[heading[i]] += $i
			total[row["reason"]]++
			if (row["flags"]) total[row["flags"]]++
		}
		END { for (name in total) printf "%s %.0f\n", name, total[name] }' >sums
	while read -r name value; do
		sum[$name]=$value
	done <sums
}

assert_user_instructions_exact() {
	add_up "$@"
	assert_equal "${truth[watched_instructions]}" "${sum[instructions_u]}" "the sum of instructions_u"
}

# parts_per_million PART WHOLE
parts_per_million() {
	echo $(($1 * 1000000 / $2))
}
