# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# export --format perf, as perf itself reads it.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"
# shellcheck source=tests/guest/perf-data.bash
. "$TOP/tests/guest/perf-data.bash"

setup() {
	# No settings of the user's, and no cache of builds.
	export HOME=$PWD PERF_CONFIG=/dev/null DEBUGINFOD_URLS=
}

export_perf() {
	assert_status 0 pmusamp export -o perf.data "$@"
}

test_counts_of_no_function_are_named_and_in_the_totals() {
	plant pmusamp.data in=/none/parse 10x100+2500 lost 3x7 in=/none/solve 4x10 switch 1x5 thread=1,101,worker 2x1
	export_perf
	assert_same comm,dso .
	assert_same_totals
	assert_matches '^instructions:u main \[lost\] 21$' "$(by_perf comm,dso)"
	assert_equal 'cycles:u cycles:k instructions:u instructions:k' "$(perf evlist | xargs)"
	assert_matches 'LOST events: +3 ' "$(perf report --stats)"
	assert_equal '100/101 [001] 1.000200000:' "$(perf script --ns -F pid,tid,cpu,time --tid 101 | tail -n 1 | xargs)"
}

test_corrected_raw_and_filtered_counts() {
	local options

	mktrace 3k pmusamp.data
	for options in '' --raw '--from 1ms --to 2ms -C 1,2' '--comm worker'; do
		# shellcheck disable=SC2086 # each is several words
		{
			export_perf $options
			assert_same_totals $options
			[[ $options == --raw ]] || assert_same comm . $options
		}
	done
}

# It has two core types, rows of no thread and no CPU, and a name that would forge a line.
test_a_released_trace() {
	cp "$TOP/tests/traces/v1.data" pmusamp.data
	export_perf
	assert_same_totals
	assert_status 0 perf script -F comm
	assert_matches '^ *=a,"b"\\x0a\\x1b\\xff *$' "$stdout"
}

test_functions_across_forks_execs_and_libraries() {
	need_perf_events
	cp "$PROGRAMS"/{hot,libhot.so} .
	cp "$PROGRAMS/hot-fixed" fixed
	cp "$PROGRAMS/hot-anonymous" anonymous
	record -e page-faults -g sh -c './hot exec 50 ./fixed; ./anonymous named 50; ./hot dlopen 50 ./libhot.so'
	export_perf
	assert_same_totals
	assert_same comm,dso,symbol ' (heavy|light|in_library) '
	assert_same comm,dso ' (hot|fixed|anonymous|libhot.so|libc.so.6) [0-9]+$'
	assert_equal 'anonymous fixed hot libhot.so' "$(by_perf dso | grep -owE 'anonymous|fixed|hot|libhot.so' | sort -u | xargs)"
	assert_matches "^$(readelf -n hot | awk '/Build ID/ { print $3 }') .*/hot$" "$(perf buildid-list)"
	assert_equal "$(perf script)" "$(pmusamp export --format perf | perf script -i -)" "what comes through a pipe"

	# perf has no stored names, and must not take those of another build.
	cp "$PROGRAMS/hot-anonymous" fixed
	touch -d yesterday anonymous
	export_perf
	assert_no_match ' (fixed|anonymous) [a-z]' "$(by_perf dso,symbol)"
}

# As stackcollapse-perf.pl reads them: a line that ends in the count and the event, and then a line for each frame.
test_stacks_fold_as_reports_do() {
	need_perf_events
	record -g "$PROGRAMS/hot" split 100
	export_perf
	assert_equal "$(pmusamp report --folded | sed -n 's/.*;main;\(.*;heavy \)/\1/p' | sort)" "$(perf script | awk '
		/^[^ \t].* [0-9]+ +\[[0-9]+\] +[0-9.]+: +[0-9]+ +task-clock(:u)?: *$/ { count = $(NF - 1); stack = ""; next }
		/^\t *[0-9a-f]+ .+ \(.*\)$/ { sub(/\+0x.*/, "", $2); stack = ";" $2 stack; next }
		/^$/ { if (sub(/.*;main;/, "", stack) && stack ~ /;heavy$/) sum[stack] += count; next }
		{ print "unknown line: " $0 }
		END { for (stack in sum) printf "%s %.0f\n", stack, sum[stack] }' | sort)"
	assert_matches ';outer;heavy ' "$(pmusamp report --folded)"

	assert_status 0 pmusamp script
	assert_matches "no stacks.*report --folded.*--format perf" "$stderr"
	assert_status 0 pmusamp export
	assert_no_match stacks "$stderr"
}

test_annotate_has_a_functions_whole_count() {
	need_perf_events
	record "$PROGRAMS/hot" split 100
	export_perf
	assert_status 0 perf annotate --stdio --show-total-period -s heavy
	assert_equal "$(by_report dso,symbol | awk '$3 == "heavy" { print $4 }')" \
		"$(awk '$1 ~ /^[0-9]+$/ && $2 == ":" && $3 ~ /^[0-9a-f]+:$/ { sum += $1 } END { printf "%.0f", sum }' <<<"$stdout")"
}

test_data_addresses() {
	need_perf_events
	assert_status 0 pmusamp record --source perf -d -e page-faults "$PROGRAMS/causes" data
	export_perf
	assert_at_least 256 "$(perf script -F addr | wc -l)" "the number of samples"
	assert_equal "$(pmusamp export -F addr | sed -n 's/^0x//p')" "$(perf script -F addr | awk '$1 != "0" { print $1 }')"
}

test_loads_have_their_latency_and_level() {
	plant pmusamp.data in=/none/solve load=2040,130 1x0
	export_perf
	assert_matches '^ *2040 .*OP LOAD.LVL (Local )?RAM hit.* 130 *$' "$(perf script -F addr,data_src,weight)"
}

test_names_of_files() {
	local name

	plant pmusamp.data 1x1
	echo earlier >perf.data
	for name in perf.data run.PERF.data; do
		pmusamp export -o $name
		assert_equal 'PERFILE2 600' "$(head -c 8 $name) $(stat -c %a $name)"
	done
	assert_equal earlier "$(<perf.data.old)"
	assert_status 2 pmusamp export -o myperf.data
	pmusamp export -o perf.data --format csv
	assert_matches ^time_ns, "$(<perf.data)"

	need_perf_events
	record -o perf.data true
	assert_status 0 pmusamp info perf.data
	record --format perf -o direct "$PROGRAMS/hot" split 50
	assert_matches ' heavy ' "$(by_perf symbol -i direct)"
}
