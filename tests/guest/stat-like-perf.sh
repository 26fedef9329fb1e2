# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# stat next to the real perf stat, and next to record. These need skylake and one CPU.
# shellcheck disable=SC2154 # run sets stdout and stderr

setup() {
	load_module
}

# field N EVENT: that field of the first such line of "-x," in $stderr, less any fraction.
field() {
	awk -F, -v n="$1" -v event="$2" '$3 == event { sub(/\..*/, "", $n); print $n; exit }' <<<"$stderr"
}

# exported COLUMN: its total in the file "trace".
exported() {
	pmusamp export -i trace --bin 1h --fields "$1" | tail -1
}

test_a_script_gets_only_data() {
	local source

	for source in module perf; do
		assert_status 0 pmusamp stat --source $source -x, true
		assert_equal "" "$(grep -Ev '^[0-9.]+,(msec)?,[a-z:-]+,[0-9]+,100.00,[0-9.]+,[^,]+$' <<<"$stderr")"
		assert_status 0 pmusamp stat --source $source -j true
		assert_matches "^$source source" "$(jq -r '.notices[]' <<<"$stderr")"
	done

	chmod a+rwx .
	sysctl -q kernel.perf_event_paranoid=2
	assert_status 0 as_nobody pmusamp stat -x, --per-thread -e faults true
	assert_matches '^,,,warning,,,,"new threads and children are counted with their parent' "$stderr"
}

test_a_group_is_counted_together() {
	local groups='{L1-dcache-loads,L1-dcache-load-misses}:u,{branches,branch-misses}:u'
	local tool work='for i in 1 2 3 4; do workload loop 3M; workload faults 300; workload phases 1M; done'

	groups+=',{cache-references,cache-misses}:u'
	for tool in perf pmusamp; do
		assert_status 0 $tool stat -x, -e "$groups" sh -c "$work"
		assert_matches '^[0-9]+,,L1-dcache-loads(:u)?,([0-9]+),[1-9][0-9]\.' "$stderr"
		assert_matches "^[0-9]+,,L1-dcache-load-misses(:u)?,${BASH_REMATCH[2]},[0-9.]+,6\\.2[45]" "$stderr"
		assert_matches '^[0-9]+,,branch-misses(:u)?,[0-9]+,[0-9.]+,3\.1[23]' "$stderr"
	done
}

test_an_event_is_counted_in_each_of_its_groups() {
	local tool

	for tool in perf pmusamp; do
		assert_status 0 $tool stat -x, -e '{r1,r2,branches}:u,{r3,r4,branch-misses,branches}:u' \
			workload phases 10M
		assert_equal 2 "$(grep -c ',branches[:,]' <<<"$stderr")" "$tool's lines for branches"
	done
	assert_matches '^[0-9]+,,branch-misses:u,[0-9]+,[1-9][0-9]\.[0-9]+,3\.1[23]' "$stderr"
}

test_a_group_that_cannot_fit_is_refused_unless_it_is_weak() {
	local group='{branches,r1,r2,r3,r4}'

	assert_status 1 pmusamp stat -e "$group:u" touch ran
	assert_matches "the group of 'branches:u' does not fit" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
	labctl zero
	assert_status 0 pmusamp stat -x, -e "$group:uW" workload loop 100M
	assert_near "$(labctl get watched_branches)" "$(field 1 branches:u)" 5% "scaled branches"
}

# With builtins alone, which take next to nothing from the busy thread.
has_an_interval() {
	[[ -e counts && $(<counts) == *task-clock* ]]
}

# stopped SECONDS COMMAND...: it counts a busy thread by intervals, and is stopped from 0.25 s for that long.
stopped() {
	local busy counting

	workload loop 0 &
	busy=$!
	"${@:2}" -I 100 -x, -o counts -e task-clock,instructions:u -p $busy sleep 0.7 &
	counting=$!
	wait_until has_an_interval
	# Not at an interval's end, where perf could be stopped between reading its clock and its counters.
	pause 0.125
	kill -STOP $counting
	pause "$1"
	kill -CONT $counting
	wait $counting
	kill $busy
}

# assert_true_intervals LEAST MOST: of the longest, in ms. Each of 50 ms or more used one CPU.
assert_true_intervals() {
	local longest least most

	read -r longest least most < <(awk -F, '$4 == "task-clock" {
			ms = 1000 * ($1 - last); last = $1
			if (ms > longest) longest = ms
			if (ms >= 50 && (!n++ || $2 / ms < least)) least = $2 / ms
			if (ms >= 50 && $2 / ms > most) most = $2 / ms
		} END { printf "%d %d %d\n", longest, 100 * least, 100 * most }' counts)
	assert_between "$1" "$2" "$longest" "the longest interval in $(<counts)"
	assert_between 85 101 "$least" "the least share of a CPU in $(<counts)"
	assert_between 85 101 "$most" "the greatest share of a CPU in $(<counts)"
	rm counts
}

test_intervals_have_true_times_when_the_tool_is_stopped() {
	time_limit 120
	stopped 0.3 perf stat
	assert_true_intervals 300 410
	stopped 0.3 pmusamp stat --source perf
	assert_no_match ',[2-9]\.[0-9]+,CPUs utilized' "$(<counts)"
	assert_true_intervals 300 410
	# Its command ends meanwhile.
	stopped 0.6 pmusamp stat --source perf
	assert_true_intervals 600 710
	# The module takes each tick by itself.
	stopped 0.3 pmusamp stat --source module
	assert_true_intervals 99 101
}

test_an_unsupported_event_leaves_the_rest_counted() {
	local tool

	for tool in perf pmusamp; do
		assert_status 0 $tool stat -x, -e cycles,stalled-cycles-frontend touch $tool
		assert_matches '^[1-9][0-9]*,,cycles,' "$stderr"
		assert_matches '^<not supported>,,stalled-cycles-frontend,0,100.00,,$' "$stderr"
		[[ -e $tool ]] || fail "$tool did not run the command"
		assert_status 0 $tool stat -x, -e stalled-cycles-frontend true
		assert_equal '<not supported>,,stalled-cycles-frontend,0,100.00,,' "$stderr"
	done
}

test_an_event_goes_by_the_name_that_it_was_given() {
	local tool

	for tool in perf pmusamp; do
		labctl zero
		assert_status 0 $tool stat -x, -e cpu/event=0xc0,name=retired/u workload loop 1M
		assert_matches "^$(labctl get watched_instructions),,retired," "$stderr"
	done
	assert_status 0 pmusamp stat -j -e task-clock/name=time/ true
	assert_equal 'time msec' "$(jq -r '.counters[] | .event + " " + .unit' <<<"$stderr")"
}

test_ipc_shows_under_any_name() {
	local events

	for events in inst_retired.any:u,cpu_clk_unhalted.thread:u instructions/name=i/u,cycles/name=c/u; do
		assert_status 0 pmusamp stat -x, -e $events workload loop 1M
		assert_matches ",$(awk -F, 'NR == 1 { n = $1 } END { printf "%.3f", n / $1 }' <<<"$stderr"),insn per cycle$" \
			"$stderr"
	done
}

test_the_run_time_leaves_out_sleep() {
	local source by_perf

	assert_status 0 perf stat -x, -e cycles sleep 0.2
	by_perf=$(field 4 cycles)
	for source in module perf; do
		assert_status 0 pmusamp stat --source $source -x, -e cycles sleep 0.2
		note "run time: perf stat $by_perf ns, $source source $(field 4 cycles) ns"
		# The module follows a thread through more of its exec and its exit, which is 0.25 ms, and
		# either run may have a tick in it.
		assert_near "$by_perf" "$(field 4 cycles)" 400000 "the run time by $source"
		assert_near "$(field 1 cycles)" "$(field 4 cycles)" 5% "nanoseconds at 1 GHz by $source"
	done
}

# With the module, the tool has a second child, which guards the NMI watchdog.
test_user_and_system_time_are_the_commands_alone() {
	local source times=()

	# The first run of a boot reads the program from the host.
	workload loop 1k
	for source in perf module; do
		assert_status 0 pmusamp stat --source $source -j -e instructions:u workload loop 10M
		times+=("$(jq '.user_ns + .system_ns' <<<"$stderr")")
	done
	note "CPU time: ${times[0]} ns by perf, ${times[1]} ns by the module"
	assert_between 12000000 14000000 "${times[0]}" "the CPU time of 12M cycles and a start"
	assert_near "${times[0]}" "${times[1]}" 400000 "the CPU time with the module"
}

# The loop takes five branches for each system call. This gives those that are left over.
other_branches() {
	echo $(($(field 1 branches:u) - 5 * $(field 1 raw_syscalls:sys_enter)))
}

test_tracepoints_cover_the_same_span_as_the_hardware() {
	local events=branches:u,raw_syscalls:sys_enter
	local stat=(pmusamp stat --source module '-x,' -e "$events" --timeout 20ms)

	assert_status 143 "${stat[@]}" workload syscalls 1G
	assert_between 0 10000 "$(other_branches)" "the branches of the command's start"

	workload syscalls 1G &
	defer kill $!
	pause 0.01
	# The loop must not keep either tool waiting: perf starts its events one by one, and pmusamp has to stop in time.
	assert_status 0 chrt -f 1 perf stat -x, -e $events -p $! sleep 0.02
	assert_near 0 "$(other_branches)" 5 "by perf stat"
	assert_status 0 chrt -f 1 "${stat[@]}" -p $!
	assert_between 100000 200000 "$(field 1 branches:u)" branches
	assert_near 0 "$(other_branches)" 5 "with -p"
	assert_status 0 chrt -f 1 "${stat[@]}" -a
	assert_between 0 10000 "$(other_branches)" "the tool's own branches, with -a"
}

# Sets $error to the excess of stat's kernel instructions over record's, in ppm.
compare_a_ping_pong() {
	# With no preemption on wake-up, it takes the same way through the scheduler each time.
	local pingpong=(--source module --ring-kb 4096 chrt -f 1 workload pingpong 3000) record stat

	assert_status 0 pmusamp record -c 100M -o trace "${pingpong[@]}"
	assert_status 0 pmusamp stat -x, "${pingpong[@]}"
	record=$(exported instructions_k) stat=$(field 1 instructions:k)
	note "kernel instructions: record $record, stat $stat"
	# shellcheck disable=SC2034 # for assert_median
	error=$((1000000 * (stat - record) / record))
}

test_stat_and_record_agree_on_a_ping_pong() {
	chrt -f 1 workload pingpong 10
	# perf's hooks in the scheduler stay on for a second after the last test's events have gone.
	pause 1.2
	# The scheduler's work and the calibrated cost each vary by about 0.3% between runs. stat is
	# higher by about as much again, since it also has perf count the faults and migrations.
	assert_median -7000 10000 compare_a_ping_pong
}

test_record_has_software_columns_with_the_module() {
	assert_status 0 pmusamp record --source module -e +page-faults -o trace workload faults 200
	assert_status 0 perf stat -x, -e page-faults workload faults 200
	assert_near "$(field 1 page-faults)" "$(exported page_faults)" 5 "page faults"
	assert_status 1 pmusamp record --source module --every page-faults=10 true
	assert_matches "only the perf source can take samples on 'page-faults'" "$stderr"
}

test_a_full_ring_leaves_totals_exact_and_is_owned_up_to() {
	assert_status 0 pmusamp stat -x, --ring-kb 8 -e instructions:u,cs chrt -f 1 workload pingpong 1000
	# Each request to the host while chrt and its libraries load, or while it searches the path, may add one.
	assert_between 2000 2100 "$(field 1 cs)" "context switches"
	assert_matches '^,,warning,,,,"a ring was full' "$stderr"
}

test_rings_are_sized_for_counting() {
	local size range

	for size in 512: 2048:--per-thread 4096:--ring-kb=4096; do
		# shellcheck disable=SC2016,SC2086 # the inner shell's parent; an option or none
		assert_status 0 pmusamp stat ${size#*:} sh -c 'grep /dev/pmusamp /proc/$PPID/maps'
		range=${stdout%% *}
		assert_equal $((${size%:*} + 4)) $(((16#${range#*-} - 16#${range%-*}) / 1024)) "KiB mapped"
	done
}
