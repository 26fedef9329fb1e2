# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# report and top on the module's samples, where the kernel has symbols too.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	load_module
}

test_functions_of_a_program_the_kernel_and_a_module() {
	local light

	modprobe zram
	defer modprobe -r zram
	echo 4M >/sys/block/zram0/disksize
	assert_status 0 pmusamp record --source module -c 50000 sh -c "$PROGRAMS/hot split 20
		dd if=/dev/zero of=/dev/zram0 bs=4k count=500 oflag=direct"
	assert_status 0 pmusamp report --csv --sort dso,symbol
	assert_equal "" "$stderr"
	assert_matches '^\[kernel\],_*(entry_SYSCALL_64|do_syscall_64|vfs_|read_zero|blkdev_|bio_)' "$stdout"
	assert_matches '^\[zram\],_*zram_' "$stdout"
	assert_matches '^hot,light,[0-9.]+,[0-9]+,([0-9]+),' "$stdout"
	light=${BASH_REMATCH[1]}
	assert_matches '^hot,heavy,[0-9.]+,[0-9]+,([0-9]+),' "$stdout"
	assert_near $((3 * light)) "${BASH_REMATCH[1]}" 10% "the cycles in heavy()"
}

test_root_is_not_told_to_be_root() {
	local setting=/proc/sys/kernel/kptr_restrict

	assert_status 0 pmusamp record --source module --no-names workload syscalls 2000
	defer sh -c "echo $(<$setting) >$setting"
	echo 2 >$setting
	assert_status 0 pmusamp report --csv --sort dso,symbol
	assert_matches 'kallsyms hides its addresses.*; set kernel.kptr_restrict below 2' "$stderr"
	assert_no_match 'as root' "$stderr"
}

test_top_gives_each_line_its_ipc_and_kernel_share() {
	assert_status 0 pmusamp top --source module "$PROGRAMS/hot" split 40
	assert_matches '^ *share +cycles +user +kernel .* IPC +comm +dso +symbol$' "$stdout"
	assert_matches '^ *[0-9.]+% +[0-9.]+M +[0-9.]+% +[0-9.]+% .* (0\.9.|1\.00) +hot +hot +heavy$' \
		"$stdout"
}

test_a_program_that_starts_on_a_cpu_that_came_online() {
	local online=/sys/devices/system/cpu/cpu1/online

	((LAB_CPUS > 1)) || skip "it takes two CPUs"
	echo 0 >"$online"
	assert_status 0 pmusamp record --source module -c 50000 \
		sh -c "echo 1 >$online; sleep 1; taskset -c 1 $PROGRAMS/hot cxx 10"
	assert_status 0 pmusamp report --csv --sort cpu,symbol
	assert_matches '^1,space::Thing::work,' "$stdout"
}

test_a_program_that_starts_on_a_cpu_that_was_briefly_offline() {
	local online=/sys/devices/system/cpu/cpu1/online

	((LAB_CPUS > 1)) || skip "it takes two CPUs"
	# The tool stands still meanwhile, as it does in a suspend.
	assert_status 0 pmusamp record --source module -c 50000 sh -c "kill -STOP \$PPID
		echo 0 >$online; echo 1 >$online; kill -CONT \$PPID
		sleep 1; taskset -c 1 $PROGRAMS/hot cxx 10"
	assert_status 0 pmusamp report --csv --sort cpu,symbol
	assert_matches '^1,space::Thing::work,' "$stdout"
}

# ranks_first FUNCTION LEAST EVENT ROUNDS: by the default trigger spin() wins, and the advice cures that.
ranks_first() {
	local advice

	assert_status 0 pmusamp record -e "$3" "$PROGRAMS/hot" causes "$4"
	assert_matches "by $3 is blurred, as that was not the trigger.* run: pmusamp record -e $3 -c" "$stderr"
	assert_status 0 pmusamp report --sort symbol
	assert_matches "^# Not the trigger, .*: $3$" "$stdout"
	assert_matches 'blurred.* run: (pmusamp record .*)$' "$stderr"
	advice=${BASH_REMATCH[1]}

	assert_status 0 bash -c "$advice"
	assert_no_match blurred "$stderr"
	assert_status 0 pmusamp report --csv --sort symbol
	note "$advice: $(sed -n 2,5p <<<"$stdout" | xargs)"
	assert_no_match blurred "$stderr"
	assert_share "$2" 100 "$1"
	assert_share 0 2 spin
}

test_the_advised_trigger_finds_the_loads() {
	ranks_first loads 70 L1-dcache-load-misses 200
}

test_the_advised_trigger_finds_the_faults() {
	ranks_first touch 70 page-faults 300
}

# shellcheck disable=SC2016 # awk's
cycles_by_function() {
	over_rows '{ sum[row["dso"] " " row["symbol"]] += row["cycles_u"] + row["cycles_k"] }
		END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' | sort
}

test_a_ping_pong_is_charged_by_mode() {
	local csv=report.csv

	assert_status 0 pmusamp record --source module taskset -c 0 "$PROGRAMS/hot" pingpong 2000
	pmusamp report --csv --sort dso,symbol >report.csv
	assert_equal 0 "$(total cycles_k 'row["dso"] ~ /^(hot|libc)/')" "the kernel's cycles in user code"
	assert_equal 0 "$(total cycles_u 'row["dso"] == "[kernel]"')" "the user's cycles in the kernel"
	assert_equal 0 "$(total cycles 'row["dso"] == "[pmusamp]" || row["symbol"] == "[sampler]"')"
	assert_between 0 $(($(total cycles) / 50)) "$(total cycles 'row["dso"] == "[none]" || row["symbol"] == "[unsampled]"')"
	# Each side runs it 2,000 times, for 400 turns of five instructions on average. Some 800 samples
	# divide the user's 8.5M among its functions, which leaves a standard deviation of 1%.
	assert_near 8000000 "$(total instructions 'row["symbol"] == "light"')" 5% "the instructions in light()"

	pmusamp export --by symbol -o run.csv
	assert_equal "$(cycles_by_function)" "$(csv=run.csv cycles_by_function)"
}

test_time_in_the_kernel_that_a_user_cannot_sample() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups) setting=/proc/sys/kernel/perf_event_paranoid
	local in_read in_light

	defer sh -c "echo $(<$setting) >$setting"
	echo 2 >$setting
	chmod 777 .
	assert_status 0 "${nobody[@]}" pmusamp record --source perf -e task-clock -I 250us "$PROGRAMS/hot" reads 12
	read -r in_read in_light <<<"$stdout"
	assert_status 0 pmusamp report --csv --sort dso,symbol
	note "$in_read% in read and $in_light% in light: $(sed -n 2,4p <<<"$stdout" | xargs)"
	assert_share $((in_read - 3)) $((in_read + 3)) "[kernel],[unsampled]"
	assert_share $((in_light - 2)) $((in_light + 2)) hot,light
	assert_status 0 pmusamp report --csv --sort mode
	assert_share $((in_read - 3)) $((in_read + 3)) kernel
}
