# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
# export, on committed and synthetic traces.

setup() {
	v1=$TOP/tests/traces/v1
}

# The raw rows never change. The corrected ones may, when the correction gets better.
test_version_1_still_reads() {
	pmusamp export --raw -i "$v1.data" | cmp - "$v1-raw.csv"
	pmusamp export -i "$v1.data" | cmp - "$v1.csv"
	pmusamp script -i "$v1-zstd.data" | cmp - "$v1.csv"
}

test_pipes_and_zstd() {
	zstd -c "$v1.data" | pmusamp export -i - -o - | cmp - "$v1.csv"
	zstd -dc "$v1-zstd.data" | pmusamp export - | cmp - "$v1.csv"
	dd if="$v1-zstd.data" bs=1 status=none | pmusamp export -i - | cmp - "$v1.csv"
}

test_a_locale_with_a_decimal_comma_changes_nothing() {
	local german=(env "LOCPATH=$PWD" LC_ALL=de_DE)

	localedef -f ISO-8859-1 -i de_DE "$PWD/de_DE"
	assert_equal , "$("${german[@]}" locale decimal_point)" "the locale's decimal point"
	"${german[@]}" pmusamp export "$v1.data" | cmp - "$v1.csv"
	"${german[@]}" pmusamp report "$v1.data" --csv | cmp - <(pmusamp report "$v1.data" --csv)
}

test_pandas_and_jq_read_the_same_rows() {
	cp "$v1.data" pmusamp.data
	pmusamp export -o rows.CSV
	pmusamp export -o rows.JsonL
	assert_equal 7000085400 "$(jq -s 'map(.instructions_u) | add' rows.JsonL)"
	assert_equal $'=a,"b"\n\e\\xff' "$(jq -rs '.[1].comm' rows.JsonL)"
	/usr/bin/python3 - <<-'END'
		import pandas
		rows = pandas.read_csv("rows.CSV")
		assert rows.shape == (10, 16), rows.shape
		assert rows.time_ns.dtype == "int64" and rows.time_ns.is_monotonic_increasing
		assert rows.instructions_u.sum() == 7000085400
		assert rows.instructions_k.isna().sum() == 4
		assert rows.comm[1] == "'=a,\"b\"\n\\x1b\\xff", rows.comm[1]
	END
}

test_a_terminal_gets_a_table() {
	run script -qec "pmusamp export '$v1.data'" /dev/null
	assert_matches '^ +time_ns +dur_ns +cpu' "$stdout"
	assert_matches ' =a,"b"\\x0a\\x1b\\xff ' "$stdout"
	assert_no_match $'\e' "$stdout"
}

test_a_terminal_gets_no_binary_format() {
	local format

	for format in perfetto perf trace; do
		assert_status 2 script -qec "pmusamp export '$v1.data' --format $format" /dev/null
		assert_matches "the $format format is binary" "$stdout"
	done
}

ends() {
	pmusamp export "$v1.data" --fields elapsed_ns "$@" | tail -n +2 | xargs
}

test_filters() {
	assert_equal "8100 11000 12000" "$(ends --from 4us --to '12 US')"
	assert_equal "25000 2000000000" "$(ends --from @1000023600)"
	assert_equal "4000 11000 12000" "$(ends -p 200)"
	assert_equal "4000 11000 12000" "$(ends -t 201,300)"
	assert_equal "11000 12000 2000000000" "$(ends -C 1 --from 5us)"
	assert_equal "13600 23600 25000" "$(ends --comm 'swapper/0, app' --from 13us)"
	assert_status 0 pmusamp export "$v1.data" -t 5
	assert_matches "none of the trace's 10 rows" "$stderr"
}

test_lists_as_people_type_them() {
	assert_equal "$(ends --comm app)" "$(ends --comm app,)"
	assert_equal "$(pmusamp export "$v1.data" -F +mode,-ip)" "$(pmusamp export "$v1.data" -F +mode --fields -ip)"
}

test_perf_scripts_habits() {
	local rows

	rows=$(pmusamp script "$v1.data")
	assert_equal "$rows" "$(pmusamp script --ns -f -i "$v1.data")"
	assert_equal "$(ends --comm app)" "$(ends --comms app)"
	assert_equal "$(ends --comm app)" "$(ends -c app)"
	assert_equal "4000 11000 12000" "$(ends --pid 200)"
	assert_equal "8100 11000 12000" "$(ends --time 1.0000081,1.000012)"
	assert_equal "25000 2000000000" "$(ends --time ' 1.000025 , ')"
	assert_equal "$(ends --to 4us)" "$(ends --time ,1.000004)"
	assert_status 2 pmusamp script "$v1.data" --time 10%/2
	assert_matches 'use --from and --to' "$stderr"

	assert_status 0 pmusamp script "$v1.data" -F comm,pid,tid,cpu,time,event,period,ip,sym,dso
	assert_matches '^comm,pid,tid,cpu,time_ns,cycles_u,.*,ip,symbol,dso$' "$stdout"
	assert_equal "$(pmusamp script "$v1.data" -F -events)" "$(pmusamp script "$v1.data" -F ' - Period')"
	assert_status 2 pmusamp script "$v1.data" -F +srcline
	assert_matches 'format perf [|] perf script -i -' "$stderr"
	assert_status 2 pmusamp script "$v1.data" -F addr,brstack
	assert_matches "use 'perf record'" "$stderr"

	assert_status 0 pmusamp script "$v1.data" --header-only
	assert_matches '^# source +module$' "$stdout"
	assert_no_match '^[^#]' "$stdout"
	assert_equal "$stdout"$'\n'"$rows" "$(pmusamp script "$v1.data" --header)"
}

test_wrong_calls() {
	local call

	for call in '--format xml' '--bin 0' '--bin branches=5' '--by tid' '--by pid' '--fields nope' \
		'--from 2s --to 1s' '-o rows.json' '-o rows.CSV.zst' '-o run.data' \
		'--format perfetto --fields cpu' other.data '-o perf.data --bin 1ms' '-o perf.data --by symbol' \
		'-o perf.data -M ipc' '-o cut.data -C 0 -F cpu' '-z' '--format jsonl --header' '--time 2,1'; do
		# shellcheck disable=SC2086 # each is several words
		assert_status 2 pmusamp export "$v1.data" $call
		assert_equal "" "$stdout" "the output of $call"
	done
	assert_equal "" "$(ls -A)"
}

test_a_bin_of_counts_needs_its_event() {
	assert_status 2 pmusamp export "$v1.data" --bin 100M
	assert_matches "'100M' is not a time.*name the event" "$stderr"
}

refused() {
	assert_status 1 pmusamp export -i "$1"
	assert_matches "$2" "$stderr"
}

test_what_is_no_trace_is_named() {
	printf 'PERFILE2\150\0\0\0\0\0\0\0' >perf.data
	printf '\211PMUSAMP\2\0\0\0\0\0\0\0' >newer
	gzip -c "$v1.data" >packed
	touch empty
	refused perf.data 'is a perf.data'
	refused "$v1.csv" 'is CSV'
	refused empty 'is empty'
	refused . 'is a directory'
	refused newer 'version 2.*upgrade'
	refused packed gzip
	refused missing "no file 'missing'"
}

test_cuts_warn_and_damage_fails() {
	head -c -500 "$v1.data" >cut.data
	assert_status 0 pmusamp export cut.data
	assert_matches 'warning.*cut short' "$stderr"
	assert_matches '^1000013600,' "$stdout"

	# The last byte is part of zstd's checksum.
	{ head -c -1 "$v1-zstd.data"; tail -c 1 "$v1-zstd.data" | tr '\0-\377' '\1-\377\0'; } >bad.data
	echo precious >rows.csv
	assert_status 1 pmusamp export bad.data -o rows.csv
	assert_matches damaged "$stderr"
	assert_equal precious "$(<rows.csv)"
	assert_equal "bad.data cut.data rows.csv" "$(find . -type f -printf '%P\n' | sort | xargs)"
}

test_the_input_is_never_overwritten() {
	cp "$v1.data" trace
	ln trace link
	assert_status 2 pmusamp export -i trace -o link
	assert_status 2 sh -c 'pmusamp export -i - -o ./trace <trace'
	assert_status 2 sh -c 'pmusamp export -i trace >>trace'
	cmp trace "$v1.data"
}

test_a_failed_write_is_an_error_and_a_closed_pipe_is_not() {
	mktrace 100k trace
	assert_status 1 pmusamp export trace -o /dev/full
	assert_matches 'No space left' "$stderr"
	assert_status 1 prlimit --fsize=100000 pmusamp export trace -o rows.csv
	assert_equal trace "$(ls -A)"
	assert_status 0 bash -o pipefail -c 'pmusamp export trace | head -n 1'
	assert_equal "" "$stderr"
}

test_rows_stream_through_less_memory_than_they_take() {
	assert_equal 2000001 "$(mktrace 2M - | prlimit --data=24000000 pmusamp export -i - | wc -l)"
}

test_progress_shows_on_a_terminal_only() {
	# The first part is more than a pipe holds, so the pause begins once the tool is reading.
	local slowly="{ head -c 2M trace; sleep 0.5; tail -c +$((2 * 1024 * 1024 + 1)) trace; } | pmusamp export - -o a.csv"

	mktrace 100k trace
	assert_matches 'reading the trace' "$(script -qec "$slowly" /dev/null)"
	assert_no_match "reading the trace" "$(sh -c "$slowly" 2>&1)"
}

test_the_example_reader() {
	cc -Wall -Wextra -Werror -I"$TOP/include/uapi" -o read-trace "$TOP/Documentation/examples/read-trace.c"
	assert_matches '^1 -1 3000000000 6250000270$' "$(./read-trace <"$v1.data")"
	zstd -dc "$v1-zstd.data" >packed
	assert_status 1 sh -c './read-trace <packed'
	mktrace 30k trace
	./read-trace <trace | cut -d ' ' -f 1-3 | tr ' ' , | sort >theirs
	pmusamp export trace --fields cpu,tid,time_ns | tail -n +2 | sort | cmp - theirs
}

test_threads_change_no_byte() {
	local format one_cpu

	one_cpu=$(awk -F '[-,\t]' '/^Cpus_allowed_list/ { print $2 }' /proc/self/status)
	"$TOP/build/tests/mktrace" -c 8 60k plain
	"$TOP/build/tests/mktrace" -c 8 -z 60k compressed
	for format in csv jsonl; do
		taskset -c "$one_cpu" pmusamp export --format $format plain >expected
		pmusamp export --format $format compressed | cmp - expected
	done
	assert_equal 60000 "$(wc -l <expected)" "the number of rows"
	assert_status 1 pmusamp export plain -o /dev/full
	assert_matches 'No space left' "$stderr"
}

test_running_out_of_memory_is_an_error() {
	local mib failed=0

	"$TOP/build/tests/mktrace" -c 256 100k trace
	# From too little to load the libraries, up to enough.
	for ((mib = 8; mib < 200; mib++)); do
		run prlimit --as=$((mib << 20)) pmusamp export trace -o rows.csv
		((status)) || break
		((status != 127)) || continue
		assert_equal 1 "$status" "the exit status with $mib MiB"
		assert_matches '^pmusamp: out of memory' "$stderr"
		assert_equal trace "$(ls -A)" "what is left"
		failed=$((failed + 1))
	done
	assert_equal 0 "$status" "the last exit status"
	assert_at_least 1 $failed "the number of runs that ran out"
}
