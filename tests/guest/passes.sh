# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154,SC2016 # run and read_truth set variables; awk's and sh's own dollars
#
# stat --passes and record --passes. These need a chip with four general counters and Intel's codes.

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

twelve=branches:u,L1-dcache-loads:u,cache-references:u,dTLB-load-misses:u,L1-dcache-stores:u,r2d4:u
twelve+=,branch-misses:u,L1-dcache-load-misses:u,cache-misses:u,iTLB-loads:u,iTLB-load-misses:u,r0c4:u
# The last is in a second pass.
five=L1-dcache-loads:u,r1:u,r2:u,r3:u,branches:u

setup() {
	load_module
	fix_addresses
}

# count_of EVENT [FIELD]: from the file "counts".
count_of() {
	awk -F, -v event="$1" -v field="${2:-1}" '$3 == event { print $field }' counts
}

test_stat_counts_twelve_events_exactly() {
	labctl zero
	assert_status 0 pmusamp stat --passes -r 2 -x, -o counts -e $twelve workload phases 300k
	read_truth
	assert_matches 'pass 1 of 3: branches:u, .*branch-misses:u' "$stderr"
	assert_matches 'module source' "$stderr"
	assert_equal $((truth[watched_instructions] / 6)) "$(count_of instructions:u)" instructions
	assert_equal $((truth[watched_branches] / 6)) "$(count_of branches:u)" branches
	assert_equal $((truth[watched_branches] / 6)) "$(count_of r0c4:u)" "branches, in another pass"
	assert_equal $((truth[watched_loads] / 6)) "$(count_of L1-dcache-loads:u)" loads
	assert_equal "$twelve,instructions:u" "$(cut -d, -f3 counts | grep -v sampler | paste -sd,)"
	assert_equal "0.00% 100.00" "$(count_of r0c4:u 4) $(count_of r0c4:u 6)" "the error and the share of time"
	assert_watchdog_runs
}

test_stat_on_the_perf_source() {
	labctl zero
	assert_status 0 pmusamp stat --passes --source perf -x, -o counts -e $five workload loop 1M
	assert_matches 'pass 2 of 2' "$stderr"
	assert_equal $(($(labctl get watched_branches) / 2)) "$(count_of branches:u)" branches

	assert_status 0 pmusamp stat -r 2 -x, -o counts -e $five,r4:u workload loop 10M
	assert_matches 'scaled estimates, and --passes' "$stderr"
	assert_matches '^[0-9]+,,branches:u,,' "$(<counts)" "a scaled count, with no error bar"
}

test_stat_matches_threads() {
	assert_status 0 pmusamp stat --passes --per-thread -x, -o counts -e $five \
		sh -c 'workload loop 1M; workload loop 2M; true'
	assert_equal "1 2" "$(awk -F, '/^workload.*branches/ { print int($2 / 100000) }' counts | paste -sd' ')"
}

test_a_failed_pass_keeps_those_before_it() {
	local once='workload loop 300k; mkdir ran 2>/dev/null || exit 5'

	assert_status 5 pmusamp stat --passes -x, -o counts -e $five sh -c "$once"
	assert_matches 'pass 2 of 2 failed, which leaves branches:u not counted: .* was 5, and 0' "$stderr"
	assert_equal '<not counted>' "$(count_of branches:u)"
	assert_between 54000 400000 "$(count_of L1-dcache-loads:u)" loads

	rmdir ran
	assert_status 5 pmusamp record --passes -o run.csv -e $five sh -c "$once"
	assert_matches 'warning: pass 2 of 2 failed' "$stderr"
	assert_equal 0 "$(count_rows 'row["branches_u"] != ""')" "rows with branches"
	assert_between 54000 400000 "$(total l1_dcache_loads_u)" loads

	assert_status 127 pmusamp record --passes -o run.csv -e $five no-such-program
	[[ -s run.csv && ! -e run.csv.old ]] || fail "the last good file was pushed aside"
}

test_each_pass_reads_a_file_from_the_same_place() {
	printf '%s\n' skipped line >input
	{
		read -r _
		assert_status 3 pmusamp stat --passes -e $five sh -c 'read -r x; echo $x; exit 3'
	} <input
	assert_equal $'line\nline' "$stdout"
	assert_matches '2 passes, whose user instructions differ by [0-9]+ ' "$stderr"

	assert_status 0 pmusamp stat --passes -e $five head -c 300k < <(yes | head -c 300k)
	assert_matches 'standard input is a pipe' "$stderr"
}

# most_apart COLUMN A B: the greatest difference between two files' cells, by period.
most_apart() {
	paste <(csv=$2 by_period "$1") <(csv=$3 by_period "$1") |
		awk '{ d = $1 > $2 ? $1 - $2 : $2 - $1; if (d > most) most = d } END { print most + 0 }'
}

by_period() {
	over_rows "{ sum[row[\"interval\"]] += row[\"$1\"] } END { for (i = 1; i in sum; i++) print sum[i] }"
}

test_a_joined_cell_is_what_one_run_gives() {
	local skid=100 apart

	labctl set skid $skid
	assert_status 0 pmusamp record -o one.csv --every instructions:u=20k -e branches:u,L1-dcache-loads:u \
		workload phases 1M
	labctl zero
	assert_status 0 pmusamp record --passes -c 20k -o run.data -e $twelve workload phases 1M
	read_truth
	assert_matches 'passes +3, whose user instructions differ by 0 ' "$stderr"
	assert_no_match warning "$stderr"
	pmusamp export -i run.data -o run.csv
	assert_equal $((truth[watched_instructions] / 3)) "$(total instructions_u)" instructions
	assert_equal $((truth[watched_branches] / 3)) "$(total r0c4_u)" branches
	assert_equal $((truth[watched_instructions] / 3 / 20000 + 1)) "$(count_rows)" "the number of rows"
	assert_equal "period exit" "$(distinct reason)"
	assert_equal 0 "$(count_rows 'row["flags"] != ""')" "flagged rows"
	sed -i '1s/branches_u/other/; 1s/r0c4_u/branches_u/' run.csv
	apart=$(most_apart branches_u one.csv run.csv)
	assert_between 0 $((2 * skid)) "$apart" "the most by which a cell of branches differs"
	note "with a skid of $skid cycles, joined cells of branches are within $apart of one run's"
	assert_between 0 $((2 * skid)) "$(most_apart l1_dcache_loads_u one.csv run.csv)" "likewise of loads"

	assert_status 0 pmusamp report -i run.data --stdio
	assert_matches '9[0-9]\.[0-9]+%.* user_loop' "$stdout"
	assert_status 0 pmusamp plot -i run.data -o run.txt -e r0c4_u/instructions_u
	assert_status 2 pmusamp export -i run.data --raw
	assert_matches 'only corrected counts' "$stderr"
}

test_kernel_counts_are_corrected_in_every_pass() {
	local alone bound

	assert_status 0 pmusamp stat -x, -o counts -e branches:k workload loop 4M
	alone=$(count_of branches:k)
	assert_status 0 pmusamp record --passes -c 10k -o run.csv -e r1:u,r2:u,r3:u,r4:u,branches:k workload loop 4M
	assert_matches 'pass 2 of 2: branches:k' "$stderr"
	assert_matches '^ +branches_k +([0-9]+) +\+/- ([0-9]+)' "${stderr//,/}"
	bound=${BASH_REMATCH[2]}
	assert_equal "${BASH_REMATCH[1]}" "$(total branches_k)" "the summary's total"
	assert_between 1 20000 "$bound" "the uncertainty"
	assert_near "$alone" "$(total branches_k)" $((bound + alone / 5)) "the kernel's branches"
	assert_at_least 350 "$(count_rows 'row["branches_k"] == 0')" "rows with no kernel work"
}

test_interrupts_make_passes_drift() {
	local drift

	labctl set extra_instruction 1
	labctl set skid 100
	labctl zero
	assert_status 0 pmusamp record --passes -o run.csv -e $five workload loop 40M
	read_truth
	assert_matches 'drift +at most ([0-9]+) in .* within ([0-9]+)' "$stderr"
	drift=${BASH_REMATCH[1]}
	# The model delivers at the end of a basic block, up to 30 instructions after the skid.
	assert_between 1 130 "${BASH_REMATCH[2]}" "the distance between the samples of a row"
	# Both passes take as many samples, so only other interrupts can part them.
	assert_between 0 $((truth[watched_interrupts] / 2)) "$drift" "the drift"
	assert_between 400 $((500 + truth[watched_interrupts])) \
		$(($(total instructions_u) - truth[watched_instructions] / 2)) "the extra instructions"
	assert_equal $((truth[watched_branches] / 2)) "$(total branches_u)" branches
	assert_equal 0 "$(count_rows 'row["interval"] > 1 && row["reason"] == "period" &&
				      (row["branches_u"] < 9980 || row["branches_u"] > 10020)')" "rows that are off"
	note "over 40M instructions and $((truth[watched_interrupts] / 2)) other interrupts, passes drift by $drift"
}

test_threads_are_matched_and_unlike_ones_keep_their_totals() {
	labctl zero
	assert_status 0 pmusamp record --passes -o run.csv -e $five sh -c \
		'workload loop 1M & workload branches 1M & wait; workload loop $(mkdir ran 2>/dev/null && echo 1M || echo 2M)'
	read_truth
	assert_matches 'warning: 1 of [0-9]+ threads differ too much .* from 1,[0-9,]+ to 2,' "$stderr"
	# A tenth of the first child's instructions are branches, and over 8 in 20 of the second's.
	assert_between 8 10 "$(count_rows 'row["branches_u"] > 9950 && row["branches_u"] < 10050')"
	assert_between 8 10 "$(count_rows 'row["branches_u"] > 40000 && row["reason"] == "period"')"
	assert_equal 1 "$(count_rows 'row["branches_u"] > 200000 && row["reason"] == "exit"')" "rows of totals"
}

test_record_on_the_perf_source() {
	labctl zero
	assert_status 0 pmusamp record --passes --source perf --no-inherit -c 200k -o run.csv -e $five workload loop 2M
	read_truth
	assert_no_match warning "$stderr"
	assert_equal $((truth[watched_branches] / 2)) "$(total branches_u)" branches
	assert_equal 9 "$(count_rows 'row["interval"] > 1 && row["branches_u"] > 19950 && row["branches_u"] < 20050')"
	assert_equal raw "$(distinct flags)"
}

test_metrics_take_their_events_from_one_pass() {
	local events=r1:u,r2:u,r3:u

	assert_status 0 pmusamp stat --passes -x, -o counts -e $events -M 'share=100*branches:u/l1_dcache_loads:u' \
		workload loop 10M
	assert_matches 'pass . of 2: .*branches:u, l1.dcache.loads:u' "$stderr"
	# The loop has 10 branches to 18 loads.
	assert_matches '^55\.[5-9]' "$(count_of share)"

	assert_status 0 pmusamp record --passes -o run.data -e $events -M topdown,branch-miss-rate:u workload loop 1M
	pmusamp export -i run.data -M branch-miss-rate:u,retiring -o run.csv
	assert_matches '^3\.1' "$(cells branch_miss_rate_u 'row["interval"] == 5')"
	assert_matches '^[78][0-9]\.' "$(cells retiring 'row["interval"] == 5')"
}

test_sixty_four_columns() {
	assert_status 0 pmusamp record --passes -o run.csv -e "$(printf 'r%x01:u,' {1..62})branches:u" workload loop 200k
	assert_matches 'pass 16 of 16' "$stderr"
	assert_equal 64 "$(head -1 run.csv | grep -o '_u\b' | wc -l)" "the number of columns"
	assert_between 20000 30000 "$(total branches_u)" branches
}
