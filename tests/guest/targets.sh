# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Following threads with the module, and the grid that follows them. For several CPUs.
# Variables pass to and from the helpers, awk has its own, and the module needs no parameters.
# shellcheck disable=SC2154,SC2034,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	# With parallel CPUs the guest's clock is the host's, however busy that is.
	((!LAB_PARALLEL)) || time_limit 300
	load_module
}

test_threads_and_children_that_migrate_beside_a_neighbour() {
	neighbour loop 0 &
	capture -- workload family 10M
	assert_user_instructions_exact
	assert_equal 20 "$(count_distinct tid)" "the count of threads"
	assert_equal 20 "${sum[exit]}" "the count of exits"
	assert_equal "$LAB_CPUS" "$(count_distinct cpu)" "the count of CPUs"
	assert_equal 0 "$(count_distinct tid 'row["comm"] != "workload"')" "the count of strangers"
	over_rows 'row["time_ns"] < last { exit 1 } { last = row["time_ns"] }'
}

test_children_with_short_lives_by_timer() {
	capture -I 100us -- workload forks 50
	assert_user_instructions_exact
	assert_equal 51 "$(count_distinct pid)" "the count of processes"
}

test_rows_of_whole_cpus_hold_one_thread_each() {
	capture -a -- workload family 5M
	assert_user_instructions_exact 'row["comm"] == "workload"'
	assert_at_least 1 "$(count_distinct cpu 'row["pid"] == 0')" "the count of CPUs that were idle"
}

test_the_grid_follows_a_thread() {
	local skid=300 worst

	labctl set skid $skid
	capture --every instructions:u=100000 -- workload family 40M
	assert_user_instructions_exact
	worst=$(over_rows '{ total[row["tid"]] += row["instructions_u"] }
		row["reason"] == "period" {
			off = total[row["tid"]] - row["interval"] * 100000
			if (off < 0 || row["interval"] != ++k[row["tid"]]) off = 1e6
			if (off > worst) worst = off
		}
		END { print worst + 0 }')
	note "the end of an interval is at most $worst instructions late, with a skid of $skid cycles"
	assert_at_least 380 "${sum[period]}" "the count of samples"
	# The model delivers at the end of a basic block.
	assert_at_most $((skid + 30)) "$worst" "the greatest overshoot"
}

# At this period, many interrupts land in the probe. They are early, and give no sample.
test_an_nmi_inside_the_switch_probe() {
	local start end in_module

	labctl set skid 200
	capture -c 2500 --max-overhead 95 -- workload pingpong 500
	assert_user_instructions_exact
	read -r _ end _ _ _ start _ < <(grep ^pmusamp /proc/modules)
	end=$(printf 0x%x $((start + end)))
	in_module=$(count_distinct time_ns "row[\"ip\"] \"\" >= \"$start\" \"\" && row[\"ip\"] \"\" < \"$end\" \"\"")
	note "$in_module of ${sum[period]} samples landed in the module"
	assert_between 0 $((sum[period] / 50)) "$in_module" "the count of samples in the module"
	assert_between 20 300 "$(count_rows 'row["reason"] == "switch" && row["sampler_instructions"] > 800')" \
		"the count of switches with an NMI in them"
	assert_near $(((sum[cycles_u] + sum[cycles_k]) / 2500)) "${sum[period]}" 3% "the count of samples"
}

test_several_triggers() {
	capture -e instructions:u,branches:u,L1-dcache-loads:u -c 100000,7000,2000000 -- workload loop 10M
	assert_user_instructions_exact
	assert_equal "${truth[watched_branches]}" "${sum[branches_u]}" "the sum of branches"
	assert_equal $((sum[instructions_u] / 100000)) "$(count_distinct time_ns 'row["trigger"] ~ /instr/')"
	assert_equal $((sum[branches_u] / 7000)) "$(count_distinct time_ns 'row["trigger"] ~ /branches/')"
}

# attach OPTION [OPTION...]: to four threads that are there first, and then run 1M each.
attach() {
	local ready

	mkfifo gate said
	workload threads 1M gate >said &
	read -r ready <said
	assert_equal ready "$ready"
	capture "$1" $! "${@:2}" -- bash -c ': >gate; sleep 0.5'
	add_up
}

test_a_running_process_with_its_threads() {
	attach -p
	assert_equal 4 "$(count_distinct tid)" "the count of threads"
	assert_near 4000000 "${sum[instructions_u]}" 0.5%
}

test_one_running_thread() {
	attach -t
	assert_equal 1 "$(count_distinct tid)" "the count of threads"
	assert_near 1000000 "${sum[instructions_u]}" 1%
}

test_no_inherit() {
	capture --no-inherit -- workload family 2M
	assert_equal 1 "$(count_distinct tid)" "the count of threads"
}

test_a_late_start_still_knows_the_children() {
	capture -D 300ms -- bash -c '(neighbour loop 5M; sleep 0.6; exec workload loop 2M); :'
	assert_user_instructions_exact 'row["comm"] == "workload"'
	assert_equal 0 "$(count_distinct tid 'row["comm"] == "neighbour"')" "the count of threads before the start"
}

test_names_follow_renames_and_an_exec_from_a_second_thread() {
	capture -- workload exec 1M workload rename 2M second
	assert_user_instructions_exact
	add_up 'row["comm"] == "second"'
	assert_near 2000000 "${sum[instructions_u]}" 0.1%
	assert_equal 0 "$(count_distinct tid 'row["comm"] == "second" && row["tid"] != row["pid"]')"
}

test_ids_are_those_of_the_callers_namespace() {
	local wrapper=(unshare --pid --fork --mount-proc)

	neighbour loop 0 &
	capture -a -- workload loop 2M
	assert_between 2 9 "$(over_rows 'row["comm"] == "workload" { print row["pid"]; exit }')" "the pid"
	assert_equal 1 "$(count_distinct comm 'row["comm"] == "neighbour" && row["pid"] row["tid"] == ""')"
}

test_timers_tick_on_one_grid_on_idle_cpus_too() {
	capture -a -I 1ms --timeout 50ms
	assert_equal "$LAB_CPUS" "$(count_distinct cpu 'row["reason"] == "timer" && row["interval"] == 40')"
	assert_near 49 "$(count_distinct interval 'row["reason"] == "timer"')" 2 "the count of ticks"
	# The CPUs share one clock, so a tick may have to wait while another CPU has its turn.
	assert_between 0 3 "$(over_rows 'row["reason"] == "timer" {
		phase[++n] = row["time_ns"] - row["interval"] * 1e6
		if (n == 1 || phase[n] < least) least = phase[n]
	} END { for (i in phase) late += phase[i] > least + 2e5; print late + 0 }')" "the count of late ticks"
}

test_one_row_a_second() {
	capture -I 1s --bin 1s -- bash -c 'for i in 1 2 3; do workload loop 1M; sleep 0.9; done'
	assert_equal 3 "$(count_rows)" "the count of rows"
}

# A trace's summary comes from the module's totals, and not from its rows.
test_the_summary_of_a_trace_agrees_with_its_rows() {
	local target column

	for target in --no-inherit -a; do
		assert_status 0 pmusamp record $target --raw --ring-kb 8 -- workload phases 3M
		pmusamp export --raw >run.csv
		add_up
		for column in {cycles,instructions}_{u,k}; do
			assert_matches "$column +([0-9,]+)" "$stderr"
			assert_equal "${sum[$column]}" "${BASH_REMATCH[1]//,/}" "the total of $column"
		done
	done
}
