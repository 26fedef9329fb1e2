# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

setup() {
	v1=$TOP/tests/traces/v1
}

test_a_planted_trace() {
	plant pmusamp.data $'command=./app it\'s \e[2J' 99x20 sleep=10000 thread=3,101,worker 100x5+2500 lost 1x7
	assert_status 0 pmusamp info
	assert_matches "^command +./app 'it'\\\\''s' '\\\\x1b\\[2J'$" "$stdout"
	assert_matches '^trigger +cycles, every 10,000$' "$stdout"
	assert_matches '^events +cycles:u, cycles:k, instructions:u, instructions:k$' "$stdout"
	assert_matches '^length +2.01 ms$' "$stdout"
	assert_matches '^rows +200, ' "$stdout"
	assert_matches '^samples +199$' "$stdout"
	assert_matches '^threads +2, of 1 process$' "$stdout"
	assert_matches '^ran on CPUs +0,3$' "$stdout"
	assert_matches '^instructions_u +2,487$' "$stdout"
	assert_matches '^warning: a ring was full' "$stdout"
	assert_equal "" "$stderr"
	assert_equal '[200,199,2,[0,3],250000,2010000,1]' "$(pmusamp info --json |
		jq -c '[(.rows | .count, .samples, .threads, .cpus, .totals.cycles_k), .length_ns, .outcome.dropped]')"
}

test_released_traces_and_pipes() {
	local whole

	assert_status 0 pmusamp export "$v1.data"
	assert_equal "$stderr" "$(pmusamp info "$v1.data" --json | jq -r '"pmusamp: warning: " + .warnings[]')"
	assert_equal '[10,7000085400]' "$(pmusamp info -i "$v1.data" --json | jq -c '.rows | [.count, .totals.instructions_u]')"
	whole=$(pmusamp info "$v1.data")
	assert_matches '^names +none are stored' "$whole"
	assert_equal "$whole" "$(pmusamp info "$v1-zstd.data")"
	assert_status 0 pmusamp info <(cat "$v1.data")
	assert_matches '^names +unknown' "$stdout"
	assert_equal "$(grep -v ^names <<<"$whole")" "$(grep -v ^names <<<"$stdout")"
}

test_cut_short_and_damaged_traces() {
	head -c -500 "$v1.data" >short.data
	assert_status 0 pmusamp info short.data
	assert_matches '^length +at least ' "$stdout"
	assert_matches '^warning: the trace was cut short' "$stdout"
	assert_equal null "$(pmusamp info short.data --json | jq .outcome)"

	{ head -c -1 "$v1-zstd.data"; tail -c 1 "$v1-zstd.data" | tr '\0-\377' '\1-\377\0'; } >bad.data
	assert_status 1 pmusamp info bad.data
	assert_matches '^source +module$' "$stdout"
	assert_matches damaged "$stderr"
	assert_status 1 pmusamp info "$v1.csv"
	assert_status 2 pmusamp info short.data bad.data
}

test_a_real_trace() {
	local before=$EPOCHSECONDS

	need_perf_events
	record -g "$PROGRAMS/hot" split 50
	assert_status 0 pmusamp info
	assert_matches "^machine +$(uname -n)$" "$stdout"
	assert_matches '^trigger +a timer, every 250 us$' "$stdout"
	assert_matches '^also has +call chains$' "$stdout"
	assert_matches '^names +[1-9][0-9,]* functions of [1-9]' "$stdout"
	assert_matches '^date +(.*)$' "$stdout"
	assert_between "$before" $((EPOCHSECONDS + 1)) "$(date -d "${BASH_REMATCH[1]}" +%s)" "the date"
}
