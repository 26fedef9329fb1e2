# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034,SC2154 # $stdout is run's, and $PROGRAMS the tests'
#
# For the tests of report and top, which measure the program hot.

PROGRAMS=$TOP/build/tests/programs
TIMER=(--source perf -e task-clock -I 250us)

need_perf_events() {
	run pmusamp record "${TIMER[@]}" -o probe.data true
	((status == 0 || EUID == 0)) || skip "perf events are closed to this user: $stderr"
}

# record [OPTION...] COMMAND...: to pmusamp.data, by a timer, which needs no PMU.
record() {
	assert_status 0 pmusamp record "${TIMER[@]}" "$@"
}

# start_hot PROGRAM MODE [ARGUMENT]: it runs as $hot until the test ends.
start_hot() {
	"$1" "$2" 100000000 "${@:3}" &
	hot=$!
	defer kill "$hot"
	# In this order, as the shell that forked it has a C library too.
	wait_until test "/proc/$hot/exe" -ef "$1"
	wait_until grep -qs 'r-xp.*libc' "/proc/$hot/maps"
}

# assert_share LEAST MOST LINE [COLUMN]: the percentage on the line of the CSV in
# $stdout that starts with LINE. COLUMN is 2 for the children's.
assert_share() {
	local line cells=(0 0)

	while read -r line; do
		[[ $line != "$3",* ]] || IFS=, read -ra cells <<<"${line#"$3",}"
	done <<<"$stdout"
	line=${cells[${4:-1} - 1]}
	assert_between "$1" "$2" "${line%.*}" "in"$'\n'"$stdout"$'\n'"the share of $3"
}
