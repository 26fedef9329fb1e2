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

# until_undisturbed COMMAND...: for one that leaves the line of "workload --window" in $stdout.
# An interrupt between a rename and the reading of the truth is in the rows alone, so try again.
until_undisturbed() {
	local try

	for ((try = 0; try < 8; try++)); do
		"$@"
		[[ $stdout != *" 0" ]] || return 0
	done
	fail "an interrupt came at the window's edge each time: $stdout"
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
	local emulated=0

	add_up "$@"
	# KVM emulates the C library's few dozen CPUIDs, and adds them to its guest's counters.
	[[ ${LAB_KVM-} != guest ]] || emulated=$((100 * LAB_CPUS))
	assert_between 0 $emulated $((sum[instructions_u] - truth[watched_instructions])) \
		"the excess of instructions_u over ${truth[watched_instructions]}"
}

# parts_per_million PART WHOLE
parts_per_million() {
	echo $(($1 * 1000000 / $2))
}

# said REGEX: the number that the REGEX's group matches in $stderr, without its commas or point.
said() {
	assert_matches "$1" "$stderr"
	echo $((10#${BASH_REMATCH[1]//[,.]/}))
}

# main_job [N]: insmod, then drain while the workload runs N instructions on each CPU. What
# the drainer said is left in $stderr, and the sums of the workload's rows in ${sum[]}.
main_job() {
	local cpu drainer

	load_module period_cycles=10000
	pmusamp drain >run.csv 2>drainer.err &
	drainer=$!
	wait_until test -s run.csv
	labctl zero
	for ((cpu = 0; cpu < LAB_CPUS; cpu++)); do
		taskset -c $cpu workload loop "${1:-3M}"
	done
	kill -TERM $drainer
	wait $drainer
	stderr=$(<drainer.err)
	assert_matches "module source, a sample every 10,000 cycles" "$stderr"
	assert_no_match "rows will be raw" "$stderr"
	read_truth
	assert_user_instructions_exact 'row["comm"] == "workload"'
}

# assert_sampled_every PERIOD: the rows in ${sum[]} have one sample for each period of cycles.
assert_sampled_every() {
	assert_near $(((sum[cycles_u] + sum[cycles_k]) / $1)) "${sum[period]}" 3% "the count of samples"
}
