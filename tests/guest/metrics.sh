# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# -M, against the model's caches. model-caches.sh has the same shares by way of perf.

# shellcheck source=tests/recipe.sh
. "$TOP/tests/recipe.sh"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	load_module
}

# value NAME [FACTOR]: from the lines of "stat -x," in $stderr, rounded.
value() {
	awk -F, -v name="$1" -v factor="${2:-1}" '$3 == name && $1 ~ /^[0-9]/ { printf "%.0f\n", $1 * factor }' <<<"$stderr"
}

# On a hybrid, the last CPU is an E-core.
test_topdown_names_the_bottleneck() {
	assert_status 0 pmusamp stat --source module -x, -M topdown:u \
		taskset -c $(($(nproc) - 1)) workload --caches loads 1M
	assert_between 88 93 "$(value backend-bound:u)" "the back end's share, for loads"
	assert_status 0 pmusamp stat --source module -x, -M topdown:u taskset -c 0 workload --caches branches 1M
	assert_between 49 56 "$(value bad-speculation:u)" "bad speculation's share, for branches"
	assert_between 17 21 "$(value frontend-bound:u)" "the front end's share, for branches"
	assert_near 10000 $(($(value retiring:u 100) + $(value bad-speculation:u 100) +
		$(value frontend-bound:u 100) + $(value backend-bound:u 100))) 5 "the sum of the shares"
}

test_mpki_is_the_models() {
	local name misses

	labctl zero
	assert_status 0 pmusamp stat --source module -x, -M mpki:u workload --caches loads 500k
	read_truth
	for name in l1d:l1_misses llc:cache_misses dtlb:dtlb_misses; do
		misses=${truth[watched_${name#*:}]}
		assert_near $((1000000 * misses / truth[watched_instructions])) \
			"$(value "${name%:*}-mpki:u" 1000)" 0.1% "$name"
	done
	# The model has no L2, so that event counts the misses of a cache next to it.
	assert_near "$(value l1d-mpki:u 1000)" "$(value l2-mpki:u 1000)" 5%
}

test_the_recipe() {
	local text

	text=$(snippet recipes.md "Why IPC is low")
	text=${text//sudo /}
	assert_status 0 bash -e -c "${text//.\/app/workload --caches loads 400k}"
	assert_matches '^backend-bound +[67][0-9]\.[0-9]{2}%' "$stderr"
	assert_matches '^ *share .* retiring +bad-speculation +frontend-bound +backend-bound +symbol' "$stdout"
	assert_matches ' 9[0-3]\.[0-9]{2}% +loads$' "$stdout" "the loop's share of the back end"

	text=$(snippet recipes.md "Why IPC is low" 2)
	text=${text//sudo /}
	assert_status 0 bash -e -c "${text//.\/app/workload --caches loads 400k}"
	assert_between 9 11 "$(csv=misses.csv cells gap 'row["gap"]' | sort -g | sed 1q | xargs printf %.0f)" "instructions between misses"
	assert_between 95 105 "$(csv=misses.csv cells l1d_mpki | sort -gr | sed 1q | xargs printf %.0f)" "their MPKI"
}

test_a_formula_adds_its_events_on_both_sources() {
	local source

	for source in module perf; do
		labctl zero
		assert_status 0 pmusamp stat --source $source -x, -e faults \
			-M 'Per:u = 1e6*branches/instructions, none=branches_u/(faults-faults)' workload loop 100k
		read_truth
		assert_near $((1000000 * truth[watched_branches] / truth[watched_instructions])) "$(value Per:u)" 1
		assert_matches '^,,none,' "$stderr"
	done
	sysctl -q kernel.perf_event_paranoid=2
	assert_status 0 as_nobody pmusamp stat --json -o - -M branch-miss-rate workload loop 100k
	assert_equal '["branch-miss-rate:u"]' "$(jq -c '[.counters[] | select(.unit == "%").event]' <<<"$stdout")"
}

test_defaults_give_way_and_then_it_is_refused() {
	assert_status 0 pmusamp record -c 100k -M topdown -o run.csv workload loop 300k
	assert_matches 'default events that no metric needs are left out' "$stderr"
	assert_equal 0 "$(count_rows 'row["cycles"] > 1000 && row["retiring"] == ""')"
	assert_status 0 pmusamp top --stdio -c 100k -M branch-miss-rate workload loop 300k
	assert_matches ' IPC +branch-miss-rate ' "$stdout"
	assert_status 0 pmusamp drain -I 10ms --timeout 30ms -M cpi:k --fields cpu
	assert_matches '^cpu,cpi_k$' "$stdout"

	assert_status 1 pmusamp record -M topdown,mpki touch ran
	assert_matches 'more events than counters.*--passes' "$stderr"
	assert_status 1 pmusamp stat -M frontend-stall-rate touch ran
	assert_matches "'frontend-stall-rate' needs stalled-cycles-frontend, and this CPU has no such event" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
	assert_status 0 pmusamp list --metrics
	assert_matches '^  retiring +100 \* uops_retired.retire_slots / \(4 \* cycles\)$' "$stdout"
	assert_no_match 'stall-rate' "$stdout"
}

test_metrics_that_take_turns_are_marked() {
	assert_status 0 pmusamp stat -x, -M topdown:u,branch-miss-rate:u,l1d-mpki:u workload loop 30M
	assert_matches '.*--passes' "$(pmusamp stat -M topdown,mpki true 2>&1)"
	assert_between 80 86 "$(value retiring:u)"
	assert_matches '^[0-9.]+,%,retiring:u,[0-9]+,[1-9][0-9]\.' "$stderr"
}

# events [OPTION...]: the names that stat prints.
events() {
	pmusamp stat -x, -o - "$@" workload loop 100k 2>/dev/null | cut -d, -f3 | xargs
}

test_detailed_is_as_in_perf() {
	local one="L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses"
	local two="L1-icache-loads L1-icache-load-misses dTLB-loads dTLB-load-misses iTLB-loads iTLB-load-misses"

	assert_equal "task-clock context-switches cpu-migrations page-faults cycles instructions branches branch-misses $one" \
		"$(events -d)"
	assert_equal "faults $one $two" "$(events -e faults -dd)"
	assert_equal "faults $one $two L1-dcache-prefetches L1-dcache-prefetch-misses" "$(events -e faults -d -d -d)"
}

test_the_trigger_can_share_a_counter_with_a_metric() {
	assert_status 0 pmusamp record -M topdown:u --every cycles:u=100k --bin 1s -o run.csv workload loop 1M
	assert_between 78 86 "$(cells retiring_u | xargs printf %.0f)"
}
