# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

# In b.data, the instructions from 40 to 50 million take four times as long.
setup() {
	plant a.data in=/none/first 4000x10000 in=/none/middle 1000x10000 in=/none/last 5000x10000
	plant b.data in=/none/first 4000x10000 in=/none/middle 4000x2500 in=/none/last 5000x10000
}

test_the_slower_stretch_is_listed() {
	assert_status 0 pmusamp diff a.data - <b.data
	assert_matches '^cycles +100,000,000 +130,000,000 +\+30,000,000 +\+30\.0%$' "$stdout"
	assert_matches '^ +40(\.0)?M +50(\.0)?M .* \+(29,9|30,0)[0-9,]+ +\+(29[0-9]|300)\..% +middle$' "$stdout"
	assert_equal 1 "$(grep -cE '^ +[0-9.]+M' <<<"$stdout")" "the number of stretches"
	assert_no_match 'different work|is raw' "$stderr"
	assert_status 0 pmusamp diff b.data a.data
	assert_matches ' -7[45]\..% +middle$' "$stdout"
	assert_status 0 pmusamp diff a.data a.data
	assert_matches '^No stretch stands out' "$stdout"
}

test_the_table_sums_to_the_totals() {
	assert_status 0 pmusamp diff a.data b.data -o table.CSV
	assert_equal "100000000 130000000 30000000 30000000" \
		"$(awk -F, 'NR > 1 { a += $3; b += $4; c += $5 } END { print a, b, c, $6 }' table.CSV)"
	assert_equal "symbol_b first middle last" "$(cut -d, -f8 table.CSV | uniq | xargs)"
	assert_status 0 pmusamp diff a.data b.data -o -
	assert_equal "$(<table.CSV)" "$stdout"
}

test_unlike_runs_get_warnings() {
	plant more.data 12000x10000
	assert_status 0 pmusamp diff a.data more.data
	assert_matches 'different work \(100,000,000 and 120,000,000 user' "$stderr"
	assert_matches '^The runs cannot be lined up, so only' "$stdout"
	assert_no_match symbols "$stdout"
	plant raw.data raw 10000x10000
	assert_status 0 pmusamp diff a.data raw.data
	assert_matches 'raw\.data is raw and a\.data is corrected' "$stderr"
	assert_status 0 pmusamp diff --raw a.data raw.data
	assert_no_match 'is raw' "$stderr"
}

test_kernel_work_that_has_only_moved_is_not_listed() {
	plant old.data 5000x10000 700x0+10000 5000x10000 300x0+10000
	plant new.data 5090x10000 700x0+10000 5000x10000 300x0+10000
	assert_status 0 pmusamp diff old.data new.data -o steps.csv
	assert_no_match 'symbols|stands out' "$stdout"
	assert_matches '^The runs cannot be lined up closely enough to compare [0-9] stretches' "$stdout"
	assert_matches 'differ by 900,000 user instructions' "$stderr"
	assert_equal unaligned "$(awk -F, 'NR > 1 && $5 * $5 > 1e12 { print $9 }' steps.csv | uniq)"
}

test_a_stretch_with_lost_rows_says_so() {
	plant lost.data 4000x10000 lost 4000x2500 5000x10000
	assert_status 0 pmusamp diff a.data lost.data
	assert_matches '\(lost\)$' "$stdout"
}

test_an_exit_does_not_flatten_the_plot() {
	plant exit.data 10000x10000 1000x0+10000
	assert_status 0 pmusamp diff b.data exit.data -o exit.gp
	assert_equal 'set yrange [0:8.4]' "$(grep -m1 yrange exit.gp)"
}

# shellcheck disable=SC2016 # none of it is to be expanded
test_hostile_names_stay_text() {
	local file='`touch ran`"<&.data'

	plant "$file" 4000x10000 in=$'/none/=a,"b\e[2J' 4000x2500 in=/none/last 5000x10000
	assert_status 0 pmusamp diff a.data "$file" -o a.svg --title '`touch ran`'
	assert_matches '=a,"b\\x1b\[2J$' "$stdout"
	assert_no_match $'\e' "$stdout$stderr"
	assert_matches 'B: `touch ran`"&lt;&amp;\.data' "$(<a.svg)"
	assert_matches 'B slower' "$(<a.svg)"
	assert_status 0 pmusamp diff a.data "$file" -o -
	assert_matches ",\"'=a,\"\"b\\\\x1b\\[2J\"," "$stdout"
	[[ ! -e ran ]] || fail "text was run as a command"
}

test_counts_are_compared_by_key() {
	plant new.data in=/none/first 1000x10000 in=/none/middle 4000x2500 in=/none/added 500x10000 in=/none/last 5000x10000
	assert_status 0 pmusamp diff --sort dso a.data new.data --csv -e instructions
	assert_matches '^dso,cycles_a,cycles_b,cycles_change,instructions_a,.*,samples_b,noise$' "$stdout"
	assert_equal "first,40000000,10000000,-30000000 added,0,5000000,5000000 last,50000000,50000000,0 middle,10000000,10000000,0" \
		"$(tail -n+2 <<<"$stdout" | cut -d, -f1,5-7 | xargs)"
	assert_matches 'by instructions is blurred' "$stderr"

	assert_status 0 pmusamp diff -s ' DSO' -n 1 a.data - -o all.csv <b.data
	assert_matches '^cycles +100,000,000 +130,000,000 +\+30,000,000 +\+30\.0%$' "$stdout"
	# 1,000 and 4,000 samples of 10,000 cycles: twice the root of 5,000 of them.
	assert_matches '^ +10,000,000 +40,000,000 +\+30,000,000 +\+300\.0% +1\.41M +middle$' "$stdout"
	assert_matches '^ +90,000,000 +90,000,000 +0 +\+0\.0% +\(all others\)$' "$stdout"
	assert_equal "dso middle first last" "$(cut -d, -f1 all.csv | xargs)"

	assert_status 0 pmusamp diff --sort comm a.data b.data
	assert_matches '\+30\.0% +main$' "$stdout"
	assert_no_match noise "$stdout"
}

test_filters_apply_to_both_traces() {
	plant one.data thread=0,101,work 1000x10000 thread=0,102,other 3000x10000
	plant two.data thread=0,201,work 2000x5000 thread=0,202,other 100x10000
	assert_status 0 pmusamp diff one.data two.data --comm work
	assert_matches '^cycles +10,000,000 +20,000,000 ' "$stdout"
	assert_status 0 pmusamp diff one.data two.data --sort comm -t 102,202 --csv
	assert_equal other,30000000,1000000,-29000000 "$(tail -n+2 <<<"$stdout" | cut -d, -f1-4)"
	assert_status 1 pmusamp diff one.data two.data -t 101
	assert_matches 'two\.data has no user instructions to align by; check the filters' "$stderr"
}

test_wrong_calls_name_the_cure() {
	assert_status 2 pmusamp diff a.data
	assert_status 2 pmusamp diff - -
	assert_status 2 pmusamp diff a.data b.data -o table.xls
	assert_matches 'end its name in \.csv, \.png' "$stderr"
	assert_status 2 pmusamp diff a.data b.data --sort symbol -o plot.png
	assert_status 2 pmusamp diff a.data b.data -e cycles
	assert_status 2 pmusamp diff a.data b.data --sort symbol -e branches
	assert_matches 'events that both traces have: cycles, instructions$' "$stderr"
	plant idle.data 10x0
	assert_status 1 pmusamp diff a.data idle.data
	assert_matches 'idle\.data has no user instructions' "$stderr"
}
