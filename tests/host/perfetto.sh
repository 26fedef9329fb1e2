# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

as_text() {
	protoc -I "$TOP/tests/host" --decode=Trace perfetto.proto <"$1"
}

# decode FILE: runs protoc, and prints "TRACK|MICROSECONDS|VALUE" for each counter's value,
# "TRACK|FROM-TO|NAME ARGUMENT..." for each slice, and "samples TID|MICROSECONDS|FILE:FUNCTION..."
# for each sample. It fails on what Perfetto would drop: an unknown track or id, an event of the
# wrong kind for its track, or slices that overlap. Only those of regions may nest.
decode() {
	as_text "$1" | awk -v CONVFMT=%.3f '
		function die(why) { print why " at line " NR >"/dev/stderr"; failed = 1; exit 1 }
		function find(table, id) { if (!((table, id) in known)) die("an unknown id"); return known[table, id] }
		{ value = $0; sub(/^[^:]*: "?/, "", value); sub(/"$/, "", value) }
		/^packet/ { delete f; arguments = stack = "" }
		/^ *[0-9]+[: ]/ { die("an unknown field") }
		/^      uint_value/ { arguments = arguments " " value }
		/^      frame_ids/ { stack = stack (stack ? " " : "") find("frames", value) }
		/^    [a-z_]+ {/ { table = $1 }
		!/^      name/ { f[$1] = value }
		/^    }/ && "interned_data" in f {
			if (table == "mappings")
				f["str:"] = find("mapping_paths", f["path_string_ids:"])
			if (table == "frames")
				f["str:"] = find("mappings", f["mapping_id:"]) ":" find("function_names", f["function_name_id:"])
			known[table, f["iid:"]] = table == "callstacks" ? stack : f["str:"]
		}
		/^}/ { us = f["timestamp:"] / 1000 - 1000000 }
		/^}/ && "perf_sample" in f { print "samples " f["tid:"] "|" us "|" find("callstacks", f["callstack_iid:"]) }
		/^}/ && "uuid:" in f {
			name = "tid:" in f ? "thread " f["tid:"] " " f["thread_name:"] : f["name:"]
			tracks[f["uuid:"]] = "parent_uuid:" in f ? tracks[f["parent_uuid:"]] "/" name : name
			counters[f["uuid:"]] = "counter" in f
		}
		/^}/ && "type:" in f {
			id = f["track_uuid:"]
			ends = f["type:"] == "TYPE_SLICE_END"
			if (!(id in tracks) || counters[id] != (f["type:"] == "TYPE_COUNTER"))
				die("the wrong track")
			if ((id in last && us < last[id]) || (ends ? !depth[id] : depth[id] && tracks[id] !~ /Regions$/))
				die("an overlap")
			if (counters[id]) {
				print tracks[id] "|" us "|" f["double_counter_value:"]
			} else if (ends) {
				print tracks[id] "|" began[id, depth[id]] "-" us "|" open[id, depth[id]] arguments
				depth[id]--
			} else {
				began[id, ++depth[id]] = us
				open[id, depth[id]] = f["name:"] arguments
			}
			last[id] = us
		}
		END { for (id in depth) if (depth[id] && !failed) die("a slice with no end") }'
}

# on TRACK: the events of one track, from the file "events".
on() {
	grep -F "$1|" events | cut -d'|' -f2- | paste -sd';'
}

plant_two_threads() {
	plant a.data 99x20000 switch 1x20000 thread=0,101,worker 100x5000+2500 sleep=1000000 \
		thread=1,100,main 50x10000 throttled 30x10000 lost 20x10000
}

test_counters_and_slices_are_as_planted() {
	plant_two_threads
	assert_status 0 pmusamp export a.data -o a.pftrace
	decode a.pftrace >events
	assert_equal '0|2;1000|0.5;2000|0' "$(on 'CPU 0/IPC')"
	assert_equal '0|0;1000|25;2000|0' "$(on "CPU 0/Kernel\\'s share of cycles (%)")"
	assert_equal '3000|1000000000;4000|0' "$(on 'CPU 1/instructions:u per second')"
	assert_equal '0-1000|main 1000000 0 2000000 0;1000-2000|worker 750000 250000 500000 0' \
		"$(on 'CPU 0/Threads')"
	assert_equal '0-1000|CPU 0;3000-4000|CPU 1' "$(on 'thread 100 main')"
	assert_equal '3500-3800|throttled;3800-4000|lost' "$(on 'CPU 1/Sampling')"
}

test_phases_are_a_track_with_bins_too() {
	local options

	plant a.data in=/none/parse 100x20000 in=/none/solve 100x5000
	for options in '' --bin=300us; do
		assert_status 0 pmusamp export a.data -o a.pftrace ${options:+"$options"}
		decode a.pftrace >events
		assert_equal '0-1000|1 A: parse 1000000 0 2000000 0;1000-2000|2 B: solve 1000000 0 500000 0' "$(on Phases)"
	done
}

test_regions_nest_on_their_threads() {
	local track='thread 100 main/Regions'

	plant a.data 1x1 begin=outer 2x10 begin=inner 3x100 end=inner begin=inner 1x100 end=inner end=outer 1x1 \
		thread=1,101,worker begin=a 1x1 begin=b 1x2 end=a 1x4 end=b
	assert_status 0 pmusamp export a.data -o a.pftrace
	decode a.pftrace >events
	assert_equal '30-60|inner 30000 0 300 0;60-70|inner 10000 0 100 0;10-70|outer 60000 0 420 0' "$(on "$track")"
	assert_equal '90-100|b 10000 0 2 0;80-100|a 20000 0 3 0;100-110|b 10000 0 4 0' "$(on 'thread 101 worker/Regions')"

	pmusamp export a.data --from 45us --to 65us -o cut.data
	pmusamp export cut.data -o a.pftrace
	decode a.pftrace >events
	assert_equal '40-60|inner 20000 0 200 0;40-60|outer 20000 0 200 0' "$(on "$track")"
}

test_a_sample_stands_for_each_window() {
	plant a.data in=/none/parse 25x1 in=/none/solve 15x1
	assert_status 0 pmusamp export a.data -o a.pftrace
	decode a.pftrace >events
	assert_equal '100|parse:[parse];200|parse:[parse];300|solve:[solve];400|solve:[solve]' "$(on 'samples 100')"
}

test_stacks_have_their_names_and_times_their_date() {
	need_perf_events
	record -g "$PROGRAMS/hot" split 100
	assert_status 0 pmusamp export -o a.pftrace
	assert_matches '^samples [0-9]+\|.* hot:main hot:split hot:outer hot:heavy$' "$(decode a.pftrace)"
	pmusamp info --json >trace.json
	assert_matches "MONOTONIC timestamp: $(grep -Po '"epoch_ns": \K\d+' trace.json) " "$(as_text a.pftrace | tr -s '\n ' ' ')"
	assert_matches "REALTIME timestamp: $(grep -Po '"realtime_ns": \K\d+' trace.json) " "$(as_text a.pftrace | tr -s '\n ' ' ')"
}

test_bins_are_kept_as_they_are() {
	plant a.data 2x10000 2x30000 2x20000
	pmusamp export a.data --format perfetto --bin 20us --by cpu >a.bin
	decode a.bin >events
	assert_equal '0|1;20|3;40|2;60|0' "$(on 'CPU 0/IPC')"
}

test_a_busy_trace_is_sound_and_small() {
	mktrace 200k busy.data
	assert_status 0 pmusamp export busy.data -o busy.pftrace
	decode busy.pftrace >events
	assert_equal "$(pmusamp export busy.data --fields instructions_u | awk '{ n += $1 } END { printf "%.0f", n }')" \
		"$(awk '/Threads\|/ { n += $(NF - 1) } END { printf "%.0f", n }' events)" "the instructions"
	assert_at_most $((200000 * 10)) "$(stat -c %s busy.pftrace)" "the size"
}

test_a_hostile_name_is_valid_text() {
	plant a.data thread=0,100,$'a"\n\xff' 1x10000
	assert_status 0 pmusamp export a.data -o a.pftrace
	decode a.pftrace >events
	assert_matches '^0-10\|a\\"\\n\\\\xff ' "$(on 'CPU 0/Threads')"
}

test_a_name_stays_out_of_the_bytes_that_tell_the_format() {
	plant a.data 'thread=0,100,# tracer' 1x10000
	assert_status 0 pmusamp export a.data -o a.pftrace
	assert_matches '^([0-9]+):' "$(grep -abom1 '# tracer' a.pftrace)"
	assert_at_least 512 "${BASH_REMATCH[1]}" "the name's offset"
}

# assert_imported OPTION...: Perfetto finds in this export of a.data just what decode does,
# and counts no error or loss.
assert_imported() {
	assert_status 0 pmusamp export a.data -o a.pftrace "$@"
	decode a.pftrace | grep -v '^samples' | tr -d "\\\\" |
		awk -F'|' -v OFS='|' '$2 !~ /-/ { $3 = sprintf("%.9g", $3) } 1' | sort >written
	trace_processor_shell -q "$TOP/tests/host/perfetto.sql" a.pftrace | tr -d '"' |
		awk -F'|' -v CONVFMT=%.3f '
			function us(ns) { return ns / 1000 - 1000000 }
			NF == 2
			NF == 3 { print $1 "|" us($2) "|" sprintf("%.9g", $3) }
			NF == 4 { print $1 "|" us($2) "-" us($3) "|" $4 }' | sort >imported
	assert_at_least 1 "$(wc -l <written)" "the number of events"
	assert_equal '' "$(diff written imported | head)"
	echo 'SELECT count(callsite_id) FROM perf_sample' >samples.sql
	assert_equal "$(decode a.pftrace | grep -c '^samples')" \
		"$(trace_processor_shell -q samples.sql a.pftrace | grep -x '[0-9][0-9]*')" "the number of samples"
}

test_perfetto_imports_every_event() {
	command -v trace_processor_shell >/dev/null ||
		skip "Perfetto's trace_processor_shell is not on PATH, and Debian has no package of it"
	time_limit 180
	plant_two_threads
	assert_imported
	assert_imported --bin 200us
	assert_imported --bin 200us --by tid
	plant a.data 'thread=0,100,# tracer' 1x10000 'thread=0,101,<b>%s' 1x10000
	assert_imported
	mktrace 50k a.data
	assert_imported
	assert_imported --bin instructions:u=1M --by cpu
}
