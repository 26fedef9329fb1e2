# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# Regions, with tests/programs/marked.c. Its loop of N turns has 2N + 1 instructions.

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	load_module
}

# counted OPTION... COMMAND...: stat's fields go to run.csv, under headings.
counted() {
	labctl zero
	assert_status 0 "${as[@]}" pmusamp stat --regions -x, -o - "$@"
	printf '%s\n' value,unit,event,time,share,metric,of,region,calls,self,least,median,p99 "$stdout" >run.csv
}

# figure REGION FIELD [EVENT]
figure() {
	cells "$2" "row[\"region\"] == \"$1\" && row[\"event\"] == \"${3:-instructions:u}\""
}

test_a_region_is_exact() {
	local event

	counted -e cycles:u,cycles:k,instructions:u,instructions:k marked nested
	assert_equal "100 100 1" "$(figure empty calls) $(figure inner calls) $(figure outer calls)" "the calls"
	assert_equal "0 0" "$(figure empty value) $(figure empty p99)" "an empty region"
	for event in instructions:k cycles:k cycles:u; do
		assert_between 0 2 "$(figure empty median $event)" "an empty region's $event"
	done
	assert_equal "1010100 201 10001 19801" \
		"$(figure inner value) $(figure inner least) $(figure inner median) $(figure inner p99)" "the inner region"
	# Its loop of 100 turns has three to five instructions of its own in each.
	assert_between 1000301 1000521 "$(figure outer self)" "the outer region alone"
	assert_equal $(($(figure outer self) + 1010100 + 21)) "$(figure outer value)" "the outer region"
	assert_between 5000 60000 "$(figure kernel value instructions:k)" "a hundred system calls"
	read_truth
	assert_equal $((truth[watched_instructions] - 406 * 7)) "$(figure "" value)" "all but the markers"
}

test_an_event_in_both_modes_is_exact_too() {
	counted -e branches,instructions marked pairs 100
	assert_equal "0 0" "$(figure empty median branches) $(figure empty median instructions)"
	counted -e branches,instructions -M 'half=branches/2' marked family 1
	assert_equal "100000 200001" "$(figure step least branches) $(figure step least instructions)" "with threads"
	assert_near $(($(figure step value branches) / 2)) "$(figure step self half)" 1 "a metric"
}

test_sampling_goes_on_inside() {
	local options sums=() inside='row["region"] == "recursive"'

	for options in "-c 10000" "-g -I 14us" "-a -c 10000" "--every instructions:u=10000"; do
		# shellcheck disable=SC2086 # several words
		assert_status 0 pmusamp record --regions $options -o run.csv --fields +region marked recursive 100
		assert_no_match 'warning: (the region|no marker)' "$stderr"
		assert_equal "100 100" "$(count_rows 'row["reason"] == "begin"') $(count_rows 'row["reason"] == "end"')"
		sums+=("$(total instructions_u "$inside")")
		# Each level has a few instructions of its own.
		assert_between $((100 * 2001)) $((100 * 2015)) "${sums[-1]}" "with $options"
		assert_equal "${sums[0]}" "${sums[-1]}" "with $options"
		assert_matches 'regions +200 markers' "$stderr"
		if [[ $options != *-I* ]]; then
			# In either mode, as a period that ends on the way into a marker is sampled there.
			assert_between 19 $((($(total cycles_u "$inside") + $(total cycles_k "$inside")) / 10000 + 2)) \
				"$(count_rows "$inside"' && row["reason"] == "period"')" "the samples with $options"
		elif ((LAB_CPUS == 1)); then
			# Most ticks land in the markers. Several CPUs share one clock, so there ticks may pass unseen.
			assert_between 30 55 "$(count_rows "$inside"' && row["reason"] == "timer"')" "the timer's samples"
		fi
	done
	# The markers are no part of the period.
	assert_equal $(($(total instructions_u) / 10000)) "$(count_rows 'row["reason"] == "period"')" "the samples"
}

test_views_of_regions() {
	assert_status 0 pmusamp record --only-regions marked nested
	assert_matches 'a marker costs .* instructions' "$stderr"
	pmusamp export --fields +region -o run.csv
	assert_equal 0 "$(count_rows 'row["region"] == ""')" "the rows outside any region"
	assert_equal 1010100 "$(total instructions_u 'row["region"] == "inner"')"
	pmusamp export --region inner,empty --bin 1s --by region -o run.csv
	assert_equal "empty inner" "$(distinct region)"
	assert_equal 1010100 "$(total instructions_u)"
	pmusamp report --sort region --csv >run.csv
	assert_equal 1010100 "$(total instructions_u 'row["region"] == "inner"')"
	pmusamp plot --region inner -e kernel -o inner.gp
	assert_status 1 pmusamp plot --region nowhere -o nowhere.gp
	assert_matches 'no rows to plot' "$stderr"
}

test_threads_and_children_have_their_own() {
	counted -e instructions:u marked family "$LAB_CPUS"
	assert_equal "3 12 1" "$(figure roaming calls) $(figure step calls) $(figure parent calls)" "the calls"
	assert_equal "200001 200001" "$(figure step least) $(figure step p99)"
	assert_between 100 100000 "$(figure parent value)" "the parent's own work"
	assert_no_match ',warning,' "$stdout"
	assert_status 0 pmusamp stat --regions --per-thread -e instructions:u marked-openmp openmp
	assert_equal 3 "$(grep -c "^Region 'parallel' in marked-openmp-[0-9]*, 1 call:" <<<"$stderr")"
	assert_equal 3 "$(grep -cE '^instructions:u( +200,001){5}$' <<<"$stderr")"
}

test_repeated_runs_and_json() {
	# The region's time would otherwise hold the turns of other threads, on any CPU.
	assert_status 0 taskset 1 pmusamp stat --regions -r 2 -j -o run.json -e instructions:u chrt -f 1 marked recursive 10
	assert_matches '"regions":\[\{"region":"recursive","calls":10.000000,"elapsed_ms":\{"total":0\.0' "$(<run.json)"
	# The total has the outermost call alone, which is the longest.
	assert_matches '"counter-value":(20[01][0-9][0-9]),.*"self":\1,"least":200[0-9],"median":100[0-9][0-9],"p99":\1' "$(<run.json)"
}

test_each_misuse_gets_one_warning() {
	assert_status 0 pmusamp stat --regions -e instructions:u marked wrong
	assert_equal 3 "$(grep -c "the region '" <<<"$stderr")" "the number of warnings"
	assert_matches "'never begun' had an end with no begin.*first of 2 " "$stderr"
	assert_matches "'x{63}' has a name that was cut short" "$stderr"
	assert_matches "'=a,\"b\".x0a.x1b\\[2J.xff' was still open" "$stderr"
	assert_matches "^Region '\\[no name\\]', 1 call" "$stderr"
	assert_no_match $'\033' "$stderr"
	assert_status 0 pmusamp stat --regions workload loop 1000
	assert_matches 'no marker came' "$stderr"
}

test_a_small_ring_loses_no_call_and_no_row() {
	counted --ring-kb 8 -e instructions:u marked pairs 500
	assert_matches '[0-9]+ markers waited' "$stderr"
	assert_no_match 'lost' "$stderr"
	assert_equal "500 0" "$(figure empty calls) $(figure empty value)"
}

test_rows_that_samples_crowd_out_may_be_in_any_region() {
	assert_status 0 taskset 1 pmusamp record --regions --ring-kb 8 -c 10000 \
		chrt -f 1 sh -c 'workload loop 5M; marked pairs 1'
	assert_matches 'warning: the counts of the lost rows may be in the wrong region' "$stderr"
	truncate -s -8 pmusamp.data
	assert_status 0 pmusamp export -o run.csv
	assert_matches 'cut short' "$stderr"
	assert_matches 'may be in the wrong region' "$stderr"
}

test_a_running_program_with_the_variable() {
	PMUSAMP_REGIONS=1:module marked forever &
	wait_until test -e /proc/$!/fd/100
	counted -e instructions:u -p $! --timeout 20ms
	assert_equal 2001 "$(figure step median)"
}

test_markers_are_cheap_and_unseen_without_the_option() {
	local mode cost=()

	for mode in bare pairs; do
		labctl zero
		marked $mode 10000
		cost+=("$(labctl get watched_instructions)")
	done
	assert_equal 5 $(((cost[1] - cost[0] + 10000) / 20000)) "the instructions of a marker that is off"
	# shellcheck disable=SC2016 # for the inner shell
	assert_status 0 pmusamp stat sh -c 'echo "${PMUSAMP_REGIONS-unset}"'
	assert_equal unset "$stdout"
	PMUSAMP_REGIONS=1:module assert_status 0 pmusamp record -o run.csv marked pairs 10
	assert_equal 0 "$(count_rows 'row["reason"] == "begin"')"
	assert_status 2 pmusamp record -o run.csv --fields +region true
	assert_matches 'has no regions; record with --regions' "$stderr"
}

test_on_the_perf_source() {
	counted --source perf -e instructions:u marked family "$LAB_CPUS"
	assert_equal "3 12" "$(figure roaming calls) $(figure step calls)" "the calls"
	assert_between 200001 200061 "$(figure step median)" "a region with one marker's work in it"
}

test_on_the_perf_source_without_privilege() {
	local as=(setpriv --bounding-set=-all --inh-caps=-all taskset 1)

	echo 2 >/proc/sys/kernel/perf_event_paranoid
	counted -e instructions:u marked nested
	assert_equal 100 "$(figure inner calls)"
	assert_between 201 261 "$(figure inner least)" "a region with one marker's work in it"
}
