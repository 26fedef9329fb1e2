# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# Names, where privileges change between the start of a capture and its report.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups)

setup() {
	load_module
	chmod 777 .
}

test_a_setuid_program_and_its_children_are_named_for_any_reader() {
	mount -t tmpfs none /mnt
	defer umount /mnt
	install -o 65534 -m 4755 "$PROGRAMS/hot" /mnt/app
	assert_status 0 pmusamp record --source module -c 50000 /mnt/app exec 20 "$PROGRAMS/hot-fixed"
	rm /mnt/app
	chown 65534 pmusamp.data
	assert_status 0 "${nobody[@]}" pmusamp report --csv --sort dso,symbol
	assert_equal "" "$stderr"
	assert_share 20 60 app,light
	assert_share 20 60 hot-fixed,space::Thing::work
	assert_matches '^\[kernel\],[a-z_]' "$stdout"
}

test_cap_perfmon_alone_is_told_the_cure() {
	local setting=/proc/sys/kernel/perf_event_paranoid
	local record=("${nobody[@]}" --inh-caps=+perfmon --ambient-caps=+perfmon
		pmusamp record --source module -c 50000 "$PROGRAMS/hot" cxx 20)

	defer sh -c "echo $(<$setting) >$setting"
	echo 0 >/proc/sys/kernel/nmi_watchdog
	chmod 666 /dev/pmusamp
	echo 3 >$setting
	assert_status 0 "${record[@]}"
	assert_matches "no symbols: .*'sudo sysctl kernel.perf_event_paranoid=2'" "$stderr"
	echo 2 >$setting
	assert_status 0 "${record[@]}"
	assert_status 0 "${nobody[@]}" pmusamp report --csv --sort dso,symbol
	assert_share 60 100 hot,space::Thing::work
}
