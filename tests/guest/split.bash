# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# For the tests of what is taken off the kernel's counts.
# Variables pass to and from the helpers, and the module needs no parameters.
# shellcheck disable=SC2154,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

setup() {
	load_module
	stay_on_one_cpu
}

# With no preemption on wake-up, a program takes the same way through the scheduler each time.
window=(chrt -f 1 workload --window)

# assert_split PPM USER KERNEL WHAT [EVENT]: the rows' kernel count of EVENT is right to PPM of all.
assert_split() {
	local event=${5:-instructions} error

	add_up 'row["comm"] == "window"'
	error=$(parts_per_million $((sum[${event}_k] - $3)) $(($2 + $3)))
	note "$4: ${event}_k is off by $error ppm of all $event"
	assert_between "-$1" "$1" "$error" "the error in ppm"
}

# run_bare MODE N: its tallies go to the file "bare". The model cannot tell probes or timers apart.
run_bare() {
	# The first run pays for what the tests before it left to do.
	"${window[@]}" "$@" >bare
	until_undisturbed run "${window[@]}" "$@"
	echo "$stdout" >bare
}

# split_holds_beside_a_bare_run PPM MODE N [OPTION...]
split_holds_beside_a_bare_run() {
	local user kernel

	run_bare "$2" "$3"
	read -r user kernel _ <bare
	until_undisturbed capture "${@:4}" -- "${window[@]}" "$2" "$3"
	assert_split "$1" "$user" "$kernel" "${*:2}"
}
