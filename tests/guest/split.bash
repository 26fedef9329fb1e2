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
# For runs that are compared with one another, and so must not pay for what came before them.
settled=(chrt -f 1 workload --settle --window)

# measure_split USER KERNEL WHAT [EVENT]: sets $error to that of the rows' kernel count, in ppm of all.
measure_split() {
	local event=${4:-instructions}

	add_up 'row["comm"] == "window"'
	error=$(parts_per_million $((sum[${event}_k] - $2)) $(($1 + $2)))
	note "$3: ${event}_k is off by $error ppm of all $event"
}

# assert_split PPM USER KERNEL WHAT: PPM bounds the error both ways, or is LEAST:MOST.
assert_split() {
	local error least=-$1

	[[ $1 != *:* ]] || least=${1%:*}
	measure_split "${@:2}"
	assert_between "$least" "${1#*:}" "$error" "the error in ppm"
}

# split_holds PPM MODE N [OPTION...]: the truth is what the kernel ran outside NMIs.
split_holds() {
	local user kernel in_nmis

	until_undisturbed capture "${@:4}" -- "${window[@]}" "$2" "$3"
	read -r user kernel _ _ in_nmis _ <<<"$stdout"
	assert_split "$1" "$user" $((kernel - in_nmis)) "${*:2}"
}

# The window cuts a period at each end. The period goes by calibration, which is within
# half of the model's jitter, or 8 cycles.
assert_rows_average() {
	add_up 'row["comm"] == "window"'
	assert_near "$1" $(((sum[cycles_u] + sum[cycles_k]) / sum[period])) $((8 + ($1 + sum[period] - 1) / sum[period])) "the mean period"
}

# run_bare MODE N: its tallies go to the file "bare". The model cannot tell probes or timers apart.
# Other work only adds to a run, so the least of three counts.
run_bare() {
	for _ in 1 2 3; do
		"${settled[@]}" "$@"
	done >bare
	sort -nk2 -o bare bare
}

# measure_beside_bare MODE N [OPTION...]: after run_bare.
measure_beside_bare() {
	local user kernel

	read -r user kernel _ <bare
	until_undisturbed capture "${@:3}" -- "${settled[@]}" "$1" "$2"
	measure_split "$user" "$kernel" "$*"
}

# On 6.12 the error is larger, even with no samples.
# shellcheck disable=SC2034 # for the tests
case $LAB_KERNEL in
6.1) PING_PONG_PPM=3500 ;;
*) PING_PONG_PPM=6000 ;;
esac

measure_ping_pong() {
	until_undisturbed run "${settled[@]}" pingpong 500
	echo "$stdout" >bare
	measure_beside_bare pingpong 500 "$@"
}

# ping_pong_holds PPM [OPTION...]: the scheduler's own work varies by 0.1% from run to run.
ping_pong_holds() {
	# This brings its pages in from the host.
	"${settled[@]}" pingpong 1 >/dev/null
	assert_median "-$1" "$1" measure_ping_pong "${@:2}"
}
