# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# export to a smaller trace.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"
# shellcheck source=tests/guest/cut.bash
. "$TOP/tests/guest/cut.bash"

test_a_released_trace() {
	local v1=$TOP/tests/traces/v1

	pmusamp export "$v1-zstd.data" --format trace -o copy
	pmusamp export copy | cmp - "$v1.csv"
	pmusamp export copy --raw | cmp - "$v1-raw.csv"
	assert_equal "$(pmusamp info "$v1.data" --json | jq 'del(.outcome)')" "$(pmusamp info copy --json | jq 'del(.outcome)')"
	assert_cut "$v1.data" symbol,dso --from 5us -C 1
	assert_cut "$v1.data" symbol,dso --comm app --to 24us
}

test_a_busy_trace() {
	local filter

	mktrace 40k whole.data
	for filter in '--from 10ms --to 12ms' '-C 2' '-t 1003 --from 30ms'; do
		# shellcheck disable=SC2086 # each is several words
		{
			assert_cut whole.data '' $filter
			assert_corrected_alike whole.data $filter
		}
		assert_near $((32 * $(wc -l <cut.csv))) "$(stat -c %s cut.data)" 4000 "the size with $filter"
	done
	pmusamp export whole.data -C 2 -z --format trace | pmusamp export - --raw |
		cmp - <(pmusamp export whole.data -C 2 --raw)
}

test_a_negative_difference_is_made_up_as_before() {
	plant whole.data 1x1+-300 2x1+200 1x1+-300 thread=1,100,main 1x1+1000 thread=0,100,main 1x1+1000
	assert_cut whole.data '' --from 10us
	assert_equal '0 100 0 700 1000' "$(pmusamp export cut.data -F cycles_k | tail -n +2 | xargs)"
	assert_cut whole.data '' -C 0
}

test_rows_keep_their_regions() {
	local filter

	plant whole.data 1x1 begin=outer 2x10 begin=inner 3x100 thread=1,100,main end=inner begin=inner 1x100 end=inner \
		thread=0,100,main 1x5 end=outer 1x1 end=stray thread=1,101,worker begin=a 1x1 begin=b 1x2 end=a 1x4 end=b
	for filter in '--from 35us' '--to 45us' '-C 0' '-C 1' '--region inner' '--region outer,b' '--from 35us --to 55us' \
		'--from 65us --to 95us'; do
		# shellcheck disable=SC2086 # each is several words
		assert_cut whole.data region $filter
		assert_matches "in the original trace, the region 'stray' had an end" "$stderr"
		assert_no_match "still open|no marker came|region '[^s]" "$stderr"
	done
	mv cut.data first.data
	assert_cut first.data region --region outer
}

test_a_marker_is_paid_for_by_the_row_after_it() {
	plant whole.data marker=7 1x50 begin=a 2x100 end=a 1x50 begin=b 1x200 end=b 2x50
	assert_cut whole.data region --region a,b
	assert_equal '93 100 0 193 0' "$(pmusamp export cut.data -F instructions_u | tail -n +2 | xargs)"
	plant whole.data marker=7 begin=a thread=1,100,main 1x100 thread=0,100,main 1x100 end=a
	assert_cut whole.data region -C 0
	assert_equal '0 100 0' "$(pmusamp export cut.data -F instructions_u | tail -n +2 | xargs)"
}

test_samples_keep_their_data() {
	plant whole.data load=1000,5 1x1 load=2040,130 2x1
	assert_cut whole.data page --from 10us
	assert_matches ',0x2040,130,RAM,' "$(<cut.csv)"
}

test_warnings_are_kept() {
	plant whole.data raw 5x1 lost 2x1 5x1 throttled 1x1 lost 1x1
	pmusamp export whole.data --from 80us -o cut.data
	assert_status 0 pmusamp info cut.data
	assert_matches '^warning: the cost of a sample could not be measured' "$stdout"
	assert_matches '^warning: a ring was full and 1 rows' "$stdout"
	assert_matches '^warning: in the original trace, a ring was full and 3 rows' "$stdout"
	assert_no_match 'original trace, the cost' "$stdout"

	head -c -200 whole.data >short.data
	assert_cut short.data '' --to 30us
	assert_matches 'in the original trace, the trace was cut short' "$stderr"
}

test_names_are_kept() {
	need_perf_events
	cp "$PROGRAMS/hot" app
	record -g sh -c './app named 50; ./app split 50'
	rm app
	assert_cut pmusamp.data symbol,dso,file_address --comm app
	assert_matches ',heavy,app,' "$(<cut.csv)"
	assert_equal "$(pmusamp report --folded --comm app)" "$(pmusamp report --folded cut.data)"
	assert_status 0 pmusamp export <(cat pmusamp.data) --comm app -o cut.data
	assert_matches 'the new trace stores none' "$stderr"
}

test_no_trace_is_lost() {
	plant pmusamp.data 5x1
	plant other.data 3x2
	cp pmusamp.data first
	cp other.data second
	assert_status 2 pmusamp export --to 20us -o pmusamp.data
	assert_matches 'same file as the input' "$stderr"
	assert_status 2 pmusamp export -o other.data
	assert_status 0 pmusamp export --to 20us -o other.data
	assert_equal 600 "$(stat -c %a other.data)"
	assert_status 2 pmusamp export other.data.old --to 20us -o other.data
	assert_matches 'which is the input' "$stderr"
	cmp pmusamp.data first
	cmp other.data.old second
	assert_status 1 pmusamp export --format trace -o /dev/full
	assert_status 2 pmusamp record --format trace true

	assert_status 0 pmusamp export -t 5 -o none.data
	assert_matches "none of the trace's 5 rows" "$stderr"
	assert_matches '^rows +none$' "$(pmusamp info none.data)"
}
