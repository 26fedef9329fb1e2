# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# report and top on the module's samples, where the kernel has symbols too.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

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

	assert_status 0 pmusamp record --source module workload syscalls 2000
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
