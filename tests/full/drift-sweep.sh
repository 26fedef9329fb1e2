# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Over many programs and knobs, the truth lies within the stated bounds.
# Variables pass to and from the helpers.
# shellcheck disable=SC2154

# shellcheck source=tests/guest/drift.bash
. "$TOP/tests/guest/drift.bash"

test_the_bounds_hold() {
	local programs=("loop 100M" "phases 10M" "syscalls 60k" "faults 1500") runs=20 held=0
	local run program before cost after jitter error

	time_limit 300
	RANDOM=$(cksum <<<"$LAB_CHIP $LAB_KERNEL" | cut -c1-4)
	for ((run = 0; run < runs; run++)); do
		program=${programs[run % 4]}
		# The handler takes about 1,000 cycles beside the stall. The sum moves by -50% to +100%.
		before=$((200 + RANDOM % 1200))
		cost=$((1000 + before))
		after=$((cost * (50 + RANDOM % 151) / 100 - 1000))
		jitter=$((RANDOM % cost))
		labctl reset
		labctl set stall $before
		labctl set skid $((RANDOM % 300))
		drift "stall $((after > 0 ? after : 0)) jitter $jitter" "workload $program"
		if is_within_bound cycles_k && is_within_bound cycles_u; then
			held=$((held + 1))
		else
			note "$program, stall $before to $after, jitter $jitter: outside the bound"
		fi
		error=$(of_all $((rows[cycles_k] - right[cycles_k])))
		note "$program: cycles_k is off by $error +/- $(of_all "${bound[cycles_k]}") ppm"
		[[ $program != phases* ]] || assert_between -10000 10000 "$error" "the error in ppm"
		[[ $program == loop* ]] || continue
		assert_between -5000 5000 "$error" "the error in ppm"
		assert_between 500 10000 "$(of_all "${bound[cycles_k]}")" "the bound in ppm"
	done
	assert_between $((runs * 95 / 100)) $runs $held "the count of runs within their bounds"
}
