# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# -G, and the field and key "cgroup", on both sources. For two CPUs.
# Variables pass to and from the helpers, awk has its own, and the module needs no parameters.
# shellcheck disable=SC2154,SC2016,SC2119

# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

export CGROUPS=/sys/fs/cgroup

setup() {
	mount -t cgroup2 none $CGROUPS
	defer umount -l $CGROUPS
	fix_rate_limit
	# As an init system does. Until then, perf knows no cgroup but the root.
	echo +pids >$CGROUPS/cgroup.subtree_control
	mkdir -p $CGROUPS/box/inner
	defer remove_cgroups
	load_module
	# enter CGROUP COMMAND...
	echo 'echo 0 >"$CGROUPS/$1/cgroup.procs" && shift && exec "$@"' >enter
}

remove_cgroups() {
	local pid

	for pid in $(jobs -p); do
		kill "$pid" && wait "$pid"
	done 2>/dev/null
	find $CGROUPS -mindepth 1 -depth -type d -delete
}

# measure COMMAND...: runs it, and reads the truth of that alone.
measure() {
	labctl zero
	assert_status 0 "$@"
	read_truth
	assert_no_match "rows will be raw" "$stderr"
}

# The two loops share a CPU, so they take turns on it. So does the tool: on another CPU, its
# work would pass on the lab's one clock as the loop's time.
beside_a_neighbour() {
	measure taskset -c 1 pmusamp record --source "$1" -o run.csv --fields +cgroup "${@:2}" -- sh -c \
		'neighbour loop 8M & sh enter box workload loop 4M; sh enter box/inner workload family 2M; wait'
	assert_equal "${truth[watched_instructions]}" "$(total instructions_u 'row["comm"] == "workload"')" \
		"the sum of user instructions on the $1 source"
	assert_equal 0 "$(count_rows 'row["comm"] == "neighbour" || row["pid"] == "0"')" "the count of strangers' rows"
	assert_equal "/box /box/inner" "$(distinct cgroup 'row["comm"] == "workload"')" "the cgroups"
	# An instruction takes a nanosecond, and the kernel adds up to 2 ms. The neighbour's turns would double that.
	assert_between 4000000 7500000 "$(total dur_ns 'row["comm"] == "workload" && row["cgroup"] == "/box"')" \
		"the loop's time"
}

# The cgroup runs in a few dozen turns, each of which may have a sample more or less than its share.
assert_sampled_every_200us() {
	assert_near $(($(total dur_ns) / 200000)) "$(count_rows 'row["reason"] == "timer"')" 10 "the count of samples"
}

test_a_cgroup_and_those_below_it_with_the_module() {
	beside_a_neighbour module -G box --every instructions:u=100000
	assert_near $(($(total instructions_u) / 100000)) "$(count_rows 'row["reason"] == "period"')" 2 "the count of samples"
	beside_a_neighbour module -G /box/ -I 200us -C 1
	assert_sampled_every_200us
}

test_a_cgroup_and_those_below_it_with_perf() {
	beside_a_neighbour perf -G box --every instructions:u=100000 -g
	assert_near $(($(total instructions_u) / 100000)) "$(count_rows 'row["reason"] == "period"')" 2 "the count of samples"
	beside_a_neighbour perf -G $CGROUPS/box -I 200us -C 1
	assert_sampled_every_200us
}

# move_a_running_loop COMMAND...: measures a loop that has a CPU to itself, and is moved into
# the cgroup and out again. It ran between $least and $most instructions there.
move_a_running_loop() {
	local before_joining joined before_leaving left

	cat >mover <<-'END'
		taskset -c 1 workload loop 0 &
		for to in box/inner .; do
			sleep 0.01
			labctl get watched_instructions
			echo $! >"$CGROUPS/$to/cgroup.procs"
			labctl get watched_instructions
		done >moments
		sleep 0.01
		kill $!
	END
	measure taskset -c 0 "$@" -- sh mover
	read -r -d "" before_joining joined before_leaving left <moments || true
	least=$((before_leaving - joined))
	most=$((left - before_joining))
	assert_between 1000000 "$most" "$least" "the stretch between the moves"
}

test_a_running_task_joins_late_and_leaves_early() {
	local source count

	for source in module perf; do
		move_a_running_loop pmusamp stat --source $source -x, -e instructions:u,cycles:u -G box,box
		assert_matches '^([0-9]+),,instructions:u' "$stderr"
		count=${BASH_REMATCH[1]}
		note "$source: $count of ${truth[watched_instructions]} instructions, between $least and $most"
		assert_between "$least" "$most" "$count" "the count on the $source source"
	done
}

test_rows_follow_a_running_task_that_moves() {
	local source loop='row["comm"] == "workload"'

	for source in module perf; do
		move_a_running_loop pmusamp record --source $source -a -c 200000 -o run.csv --fields +cgroup
		if [[ $source == module ]]; then
			# A move may find the loop preempted by a kernel thread. On a real-time kernel, half do.
			[[ $LAB_KERNEL == *-rt ]] ||
				assert_between 1 2 "$(count_rows "$loop && row[\"reason\"] == \"cgroup\"")" \
					"the count of rows that a move ended"
			assert_equal 0 "$(count_rows 'row["cgroup"] == "[unknown]"')" "the count of unknown rows"
		else
			assert_equal 2 "$(count_rows "$loop && row[\"cgroup\"] == \"[unknown]\"")" "the count of rows that span a move"
			least=$((least - 2 * 200000))
		fi
		assert_between "$least" "$most" "$(total instructions_u "$loop && row[\"cgroup\"] == \"/box/inner\"")" \
			"the count on the $source source"
	done
}

# usual_turn OPTION...: the median of the kernel's instructions from one of a ping-pong's switches
# to the next. A total would also have the ticks and the waits for files, which vary.
usual_turn() {
	measure pmusamp record -c 100000 -o run.csv "$@" -- sh enter box chrt -f 1 taskset -c 1 workload pingpong 300
	cells instructions_k 'row["comm"] == "workload" && row["reason"] == "switch"' | sort -n | sed -n 300p
}

# The same switches, counted by following the program and as its cgroup.
test_the_modules_work_is_taken_off_a_cgroups_switches() {
	local program all cgroup

	# Each switch is dearer until a second after the last use of the perf source.
	pause 1.2
	program=$(usual_turn)
	all=$(usual_turn -a)
	cgroup=$(usual_turn -G box)
	note "kernel instructions a turn: $program as a program, $all with -a, and $cgroup as a cgroup"
	assert_near "$program" "$all" 0.5% "the count of kernel instructions with -a"
	assert_near "$program" "$cgroup" 0.5% "the count of kernel instructions with -G"
}

# assert_share CGROUP INSTRUCTIONS: in run.csv, of three loops of 6M in all. Each takes as many more to start.
assert_share() {
	assert_near $(($2 + (truth[watched_instructions] - 6000000) / 3)) \
		"$(total instructions_u "row[\"cgroup\"] == \"$1\"")" 500 "the share of $1"
}

test_the_key_shows_who_used_the_machine() {
	local source

	cat >job <<-'END'
		brief=$(printf 'brief \033\377')
		mkdir "$CGROUPS/$brief"
		sh enter box workload loop 3M &
		sh enter "$brief" workload loop 2M
		rmdir "$CGROUPS/$brief"
		sh enter box/inner workload loop 1M
		wait
	END
	for source in module perf; do
		measure pmusamp record --source $source -a -c 100000 -o $source.data -- sh job
		assert_status 0 pmusamp export --bin 1min --by cgroup --comm workload -o run.csv $source.data
		assert_equal "${truth[watched_instructions]}" "$(total instructions_u)" "the sum on the $source source"
		assert_equal 3 "$(count_rows)" "the count of cgroups"
		assert_share /box 3000000
		assert_share '/brief \\x1b\\xff' 2000000
		assert_share /box/inner 1000000
	done
	assert_status 0 pmusamp report --sort cgroup --comm workload module.data
	assert_matches ' /brief \\x1b\\xff$' "$stdout"
	assert_status 0 pmusamp diff --sort cgroup module.data perf.data
	assert_matches ' /box/inner$' "$stdout"
}

test_samples_with_addresses_have_their_cgroup() {
	measure pmusamp record -G box -d -e page-faults -o run.csv --fields +cgroup -- sh enter box/inner workload loop 1k
	assert_equal /box/inner "$(distinct cgroup 'row["comm"] == "workload"')"
	assert_between 10 200 "$(count_distinct addr 'row["comm"] == "workload"')" "the count of addresses"
}

test_a_cgroup_is_followed_onto_a_cpu_that_comes_and_goes() {
	local source online=/sys/devices/system/cpu/cpu1/online

	for source in module perf; do
		echo 0 >$online
		# The pause is for the perf source to notice the CPU.
		measure pmusamp record --source $source -G box -c 200k -o run.csv -- sh -c "for turn in 1 2; do
			echo 1 >$online; sleep 0.2
			taskset -c 1 neighbour loop 1M; sh enter box taskset -c 1 workload loop 2M
			echo 0 >$online; done"
		assert_equal "${truth[watched_instructions]}" "$(total instructions_u 'row["comm"] == "workload"')" \
			"the sum of user instructions on the $source source"
		assert_equal 0 "$(count_rows 'row["comm"] == "neighbour"')" "the count of strangers' rows"
	done
}

# A round of toggled has two loops of 200,001 instructions, and a dozen system calls.
test_a_cgroup_is_counted_only_while_enabled() {
	local source

	mkfifo ctl ack
	for source in module perf; do
		measure pmusamp record --source $source -G box -c 50k -D -1 --control fifo:ctl,ack -o run.csv -- \
			sh enter box toggled ctl ack 5
		assert_between $((5 * 400002)) $((5 * 400502)) "$(total instructions_u)" "the sum on the $source source"
	done
}

test_only_the_cgroups_own_regions_are_counted() {
	measure pmusamp record --source module -G box --regions -c 100k -o run.csv --fields +region -- \
		sh -c 'marked pairs 7; sh enter box marked nested'
	assert_equal "203 203" "$(count_rows 'row["reason"] == "begin"') $(count_rows 'row["reason"] == "end"')" "the markers"
	assert_equal 1010100 "$(total instructions_u 'row["region"] == "inner"')" "the inner region"
}

test_live_views_have_the_key() {
	sh enter box/inner workload loop 0 &
	assert_status 0 pmusamp top -G box --sort cgroup,comm --timeout 20ms
	assert_matches '100\.00?%.* /box/inner +workload' "$stdout"
	assert_status 0 pmusamp drain -c 1000000 --fields comm,cgroup --timeout 20ms
	assert_matches '^workload,/box/inner$' "$stdout"
}

# In there, the kernel's records of new cgroups have other paths than /proc has.
test_paths_are_those_of_our_namespace() {
	cat >job <<-'END'
		umount "$CGROUPS" && mount -t cgroup2 none "$CGROUPS"
		exec pmusamp record -a -c 100000 -o run.csv --fields +cgroup -- \
			sh -c 'mkdir "$CGROUPS/new"; sh enter new workload loop 1M; sh enter inner neighbour loop 1M'
	END
	measure sh enter box unshare --cgroup --mount sh job
	assert_equal /new "$(distinct cgroup 'row["comm"] == "workload"')"
	assert_equal /inner "$(distinct cgroup 'row["comm"] == "neighbour"')"
	assert_equal "[unknown]" "$(distinct cgroup 'row["pid"] == "0"')" "the cgroup of idle, which is outside"
}

test_with_no_controller_enabled_perf_is_not_believed() {
	echo -pids >$CGROUPS/cgroup.subtree_control
	assert_status 0 pmusamp record --source perf -a -o run.data true
	assert_status 1 pmusamp report --sort cgroup run.data
	assert_matches "does not say which cgroups ran" "$stderr"
	assert_status 1 pmusamp stat --source perf -G box true
	assert_matches "perf cannot measure cgroups here.*subtree_control" "$stderr"
}

test_a_capture_ends_when_its_cgroup_is_removed() {
	local source

	for source in module perf; do
		mkdir $CGROUPS/a,b
		measure pmusamp record --source $source -G " 0::/a,b " -c 100000 -o run.csv -- \
			sh -c 'sh enter a,b workload loop 1M; rmdir "$CGROUPS/a,b"; exec sleep 1000'
		assert_matches "the cgroup '/a,b' was removed, so the capture has ended" "$stderr"
		assert_equal "${truth[watched_instructions]}" "$(total instructions_u 'row["comm"] == "workload"')"
	done
}

# refused STATUS REGEX ARG...
refused() {
	assert_status "$1" pmusamp "${@:3}"
	assert_matches "$2" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"
}

test_bad_input() {
	refused 1 "there is no cgroup 'nothing' below $CGROUPS" stat -G nothing touch ran
	refused 1 "there is no cgroup '/tmp'" stat -G /tmp touch ran
	refused 1 "there is no cgroup 'box/cgroup.procs'" stat -G box/cgroup.procs touch ran
	refused 2 "empty name" stat -G box, touch ran
	refused 2 "one cgroup for all events.*--sort cgroup" stat -G box -G box/inner touch ran
	refused 2 "give one" stat -G box -p 1 touch ran
	refused 2 "drop -a, -C, -G" stat -G box --passes touch ran
	refused 2 "measure with -a or -G" record -o run.csv --fields +cgroup touch ran
	refused 1 "does not say which cgroups ran" report --sort cgroup "$TOP/tests/traces/v1.data"

	mkdir v1
	mount -t cgroup -o none,name=old none v1
	defer umount v1
	mkdir v1/old
	defer rmdir v1/old
	refused 1 "'old' is a cgroup of v1" stat -G old touch ran
	refused 1 "is a cgroup of v1" stat -G "$PWD/v1/old" touch ran
	assert_status 1 unshare --mount sh -c 'umount "$CGROUPS" && pmusamp stat -G box touch ran'
	assert_matches "no cgroup2 file system is mounted" "$stderr"
}

test_misuse_of_the_module() {
	echo 0 >/proc/sys/kernel/nmi_watchdog
	mkdir $CGROUPS/misuse
	assert_status 0 env -C $CGROUPS/misuse misuse odd_cgroups
	assert_status 0 env -C $CGROUPS/misuse misuse racing_moves
	# A cgroup that the module still held would stay among these.
	wait_until grep -qx "nr_dying_descendants 0" $CGROUPS/misuse/cgroup.stat
}
