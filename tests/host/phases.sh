# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

setup() {
	plant pmusamp.data in=/none/parse 300x20000 in=/none/solve 500x5000+2500 in=/none/parse 200x20000
}

# pick COLUMNS: those fields of $stdout's lines, without the headings.
pick() {
	tail -n+2 <<<"$stdout" | cut -d, -f"$1" | xargs
}

test_the_table_and_the_csv() {
	assert_status 0 pmusamp phases
	assert_matches '^ +1 +A +0 ns +3 ms +30\.0% +2\.00 +0\.00% +parse 100%$' "$stdout"
	assert_matches '^ +2 +B +3 ms +5 ms +50\.0% +0\.50 +25\.00% +solve 75%, \[unsampled\] 2[45]%$' "$stdout"
	assert_status 0 pmusamp phases --csv -M cpi -i - < <(cat pmusamp.data)
	assert_matches '^phase,kind,start_ns,end_ns,symbol,dso,share,samples,cycles_u,cycles_k,instructions_u,instructions_k,ipc,kernel,cpi,flags$' "$stdout"
	assert_equal '1,A,1000000000,1003000000,parse,3000000,0.5 2,B,1003000000,1008000000,solve,3750000,2 3,A,1008000000,1010000000,parse,2000000,0.5' \
		"$(pick 1-4,6,9,15)"
}

test_a_phase_as_a_filter_has_exactly_its_counts() {
	local n counts

	mktrace 20k busy.data
	plant two.data 5000x20000 thread=1,101,worker 5000x5000 sleep=100000000 3x5000 lost 10x5000 2000x30000
	assert_status 0 pmusamp phases --csv busy.data
	assert_equal 1,A "$(pick 1,2)"
	assert_status 0 pmusamp phases --csv two.data
	assert_equal 'A, B, C, D,lost' "$(pick 2,15)"
	assert_matches '^3,C,1100000000,1200000000,\[idle\],' "$stdout"
	read -ra counts <<<"$(pick 11)"
	for n in 1 2 3 4; do
		assert_status 0 pmusamp export two.data --phase $n --fields instructions_u
		assert_equal "${counts[n - 1]}" "$(awk '{ n += $1 } END { printf "%.0f", n }' <<<"$stdout")"
	done
}

test_every_view_takes_a_phase() {
	assert_status 0 pmusamp report --phase 3 --sort dso --csv -i - <pmusamp.data
	assert_equal parse,200 "$(pick 1,3)"
	assert_status 0 pmusamp report --phase ' 2' --to 4ms --sort comm --csv
	assert_equal main,100 "$(pick 1,3)"
	assert_status 0 pmusamp plot --phase 2 -o a.gp
	assert_matches '^set xrange \[3:8\]$' "$(<a.gp)"
	plant later.data in=/none/parse 400x20000 in=/none/solve 600x5000
	assert_status 0 pmusamp diff pmusamp.data later.data --phase 2 --sort comm -o -
	assert_matches '^main,5000000,6000000,' "$stdout"
	assert_status 0 pmusamp phases --phase 2
	assert_matches 'counts the phases of the whole' "$stderr"
}

test_wrong_calls_name_the_cause() {
	assert_status 2 pmusamp export --phase 4
	assert_matches 'no phase 4, as the trace has 3' "$stderr"
	assert_status 2 pmusamp export --phase 1 --from 5ms
	assert_matches 'phase 1 lies outside --from' "$stderr"
	assert_status 2 pmusamp export --phase 1 -i - < <(cat pmusamp.data)
	assert_matches 'needs a file and not a pipe' "$stderr"
	assert_status 2 pmusamp export --phase 0
	assert_status 2 pmusamp phases --detail 10
	assert_matches "'10' is not a number from 1 to 9" "$stderr"
	assert_status 1 pmusamp phases --comm nobody
	assert_matches 'no rows to cut' "$stderr"
}

test_a_hostile_name_stays_text() {
	plant a.data in=$'/none/=a,"b\e[2J' 100x10000 in=/none/b 100x10000
	assert_status 0 pmusamp phases a.data
	assert_matches '=a,"b\\x1b\[2J 100%' "$stdout"
	assert_status 0 pmusamp phases a.data --csv
	assert_matches ",\"'=a,\"\"b.*\",50," "$stdout"
	assert_status 0 pmusamp plot a.data
	assert_matches '\|1 =a,"b\\x1b\[2J +\|2 b' "$stdout"
}
