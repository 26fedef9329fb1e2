# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

# decode FILE: runs protoc, and prints "TRACK|MICROSECONDS|VALUE" for each counter's
# value and "TRACK|FROM-TO|NAME ARGUMENT..." for each slice. It fails on what Perfetto would
# drop: an unknown track, an event of the wrong kind for its track, or slices that overlap.
decode() {
	protoc -I "$TOP/tests/host" --decode=Trace perfetto.proto <"$1" | awk '
		function die(why) { print why " at line " NR >"/dev/stderr"; exit 1 }
		{ value = $0; sub(/^[^:]*: "?/, "", value); sub(/"$/, "", value) }
		/^packet/ { delete f; arguments = "" }
		/^ *[0-9]+[: ]/ { die("an unknown field") }
		/^      uint_value/ { arguments = arguments " " value }
		!/^      name/ { f[$1] = value }
		/^}/ && "uuid:" in f {
			name = "tid:" in f ? "thread " f["tid:"] " " f["thread_name:"] : f["name:"]
			tracks[f["uuid:"]] = "parent_uuid:" in f ? tracks[f["parent_uuid:"]] "/" name : name
			counters[f["uuid:"]] = "counter" in f
		}
		/^}/ && "type:" in f {
			id = f["track_uuid:"]
			us = f["timestamp:"] / 1000 - 1000000
			if (!(id in tracks) || counters[id] != (f["type:"] == "TYPE_COUNTER"))
				die("the wrong track")
			if (us < last[id] || (id in open) != (f["type:"] == "TYPE_SLICE_END"))
				die("an overlap")
			if (counters[id]) {
				print tracks[id] "|" us "|" f["double_counter_value:"]
			} else if (id in open) {
				print tracks[id] "|" last[id] "-" us "|" open[id]
				delete open[id]
			} else {
				open[id] = f["name:"] arguments
			}
			last[id] = us
		}'
}

# on TRACK: the events of one track, from the file "events".
on() {
	grep -F "$1|" events | cut -d'|' -f2- | paste -sd';'
}

test_counters_and_slices_are_as_planted() {
	plant a.data 99x20000 switch 1x20000 thread=0,101,worker 100x5000+2500 sleep=1000000 \
		thread=1,100,main 50x10000 throttled 30x10000 lost 20x10000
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
