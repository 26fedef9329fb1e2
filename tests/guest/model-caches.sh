# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# The model's caches and branch predictor, through the stock perf. For a chip with one core type.

setup() {
	# So that four events fit. The driver puts it back.
	echo 0 >/proc/sys/kernel/nmi_watchdog
}

# count EVENTS MODE N: the workload's user counts with caches, as ${n[@]}.
count() {
	labctl zero
	assert_status 0 perf stat -x, --all-user -e "$1" workload --caches "${@:2}"
	read_truth
	mapfile -t n < <(cut -d, -f1 <<<"$stderr")
}

test_each_load_of_a_large_table_misses() {
	count L1-dcache-load-misses,cache-misses,dTLB-load-misses,branch-misses loads 1M
	assert_equal "${truth[watched_l1_misses]} ${truth[watched_cache_misses]}" "${n[*]:0:2}"
	assert_equal "${truth[watched_dtlb_misses]} ${truth[watched_branch_misses]}" "${n[*]:2}"
	assert_near 100000 "${n[0]}" 1% "L1 misses"
	assert_near 100000 "${n[1]}" 2% "LLC misses"
	assert_near 100000 "${n[2]}" 1% "TLB misses"
	assert_between 1 2000 "${n[3]}" mispredictions
	assert_near $((1000000 + 100000 * 132)) "${truth[watched_cycles]}" 2% cycles
}

test_loads_and_stores_are_told_apart() {
	[[ $LAB_CHIP != zen* ]] || skip "Linux has no LLC events for AMD's cores"
	count LLC-load-misses,LLC-store-misses,L1-dcache-stores,dTLB-store-misses stores 1M
	assert_between 1 1000 "${n[0]}" "load misses"
	assert_near 100000 "${n[1]}" 2% "store misses"
	assert_near 100000 "${n[2]}" 5% stores
	assert_near 100000 "${n[3]}" 1% "TLB misses"
	count LLC-loads,LLC-stores loads 1M
	assert_near 100000 "${n[0]}" 1% "LLC loads"
	assert_between 1 500 "${n[1]}" "LLC stores"
}

# topdown MODE: by the vendor's formulas, in percent.
topdown() {
	local slots

	case $LAB_CHIP in
	skylake)
		count cycles,r02c2,r010e,r010d,r019c "$1" 1M
		slots=$((4 * n[0])) retiring=${n[1]} speculation=$((n[2] - n[1] + 4 * n[3])) frontend=${n[4]}
		backend=$((slots - retiring - speculation - frontend)) ;;
	icelake)
		count r01a4,r02c2,r08a4,r019c,r02a4 "$1" 1M
		slots=${n[0]} retiring=${n[1]} speculation=${n[2]} frontend=${n[3]} backend=${n[4]} ;;
	zen4)
		count cycles,r00c1,r07aa,r1000001a0,r100001ea0 "$1" 1M
		slots=$((6 * n[0])) retiring=${n[1]} speculation=$((n[2] - n[1])) frontend=${n[3]} backend=${n[4]} ;;
	*) skip "this test has no formulas for $LAB_CHIP" ;;
	esac
	assert_equal "$slots" $((retiring + speculation + frontend + backend)) "the sum of the parts"
	retiring=$((100 * retiring / slots)) speculation=$((100 * speculation / slots))
	frontend=$((100 * frontend / slots)) backend=$((100 * backend / slots))
}

test_topdown_names_the_bottleneck() {
	local retiring speculation frontend backend

	topdown loop
	assert_between 74 83 "$retiring" "a plain loop's share of retiring"
	topdown loads
	assert_between 91 93 "$backend" "the back end's share, for loads"
	topdown branches
	assert_between 52 56 "$speculation" "bad speculation's share, for branches"
	assert_between 18 21 "$frontend" "the front end's share, for branches"
	assert_between 200000 230000 "${truth[watched_branch_misses]}" "mispredictions of 400,000 tosses"
}

# nmi_misses MODE N: L1 misses for each of perf's NMIs in the workload.
nmi_misses() {
	labctl zero
	perf record -qB --no-bpf-event --synth=no -o perf.data -e cycles:u -c 100000 workload --caches "$@"
	read_truth
	echo $((truth[watched_nmi_l1_misses] / truth[watched_nmis]))
}

test_a_handler_finds_the_cache_as_the_program_left_it() {
	assert_between 0 10 "$(nmi_misses loop 5M)" "a handler's misses in a small loop"
	assert_between 40 200 "$(nmi_misses loads 500k)" "its misses in a program that fills the cache"
}
