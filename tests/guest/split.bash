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

# measure_split USER KERNEL WHAT [EVENT]: sets $error to that of the rows' kernel count, in ppm of all.
measure_split() {
	local event=${4:-instructions}

	add_up 'row["comm"] == "window"'
	error=$(parts_per_million $((sum[${event}_k] - $2)) $(($1 + $2)))
	note "$3: ${event}_k is off by $error ppm of all $event"
}

# assert_split PPM USER KERNEL WHAT [EVENT]: PPM bounds the error both ways, or is LEAST:MOST.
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

# The window cuts a period at each end. The period goes by calibration, which may be 7 cycles off in 1,200.
assert_rows_average() {
	add_up 'row["comm"] == "window"'
	assert_near "$1" $(((sum[cycles_u] + sum[cycles_k]) / sum[period])) $((7 + $1 / sum[period])) "the mean period"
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

# On 6.12 the error is larger, even with no samples.
# shellcheck disable=SC2034 # for the tests
case $LAB_KERNEL in
6.1) PING_PONG_PPM=3500 ;;
*) PING_PONG_PPM=6000 ;;
esac

# ping_pong_holds PPM [OPTION...]: the scheduler's own work varies by 0.2% from run to run, and by
# more while other work is pending. So each run waits for quiet, and most of up to seven have to be within the bound.
ping_pong_holds() {
	local window=(chrt -f 1 sh -c 'sleep 0.1; exec "$@"' sh workload --window)
	local user kernel error within=0 beyond=0

	"${window[@]}" pingpong 1 >/dev/null
	while ((within < 2 || within <= beyond)); do
		until_undisturbed run "${window[@]}" pingpong 500
		read -r user kernel _ <<<"$stdout"
		until_undisturbed capture "${@:2}" -- "${window[@]}" pingpong 500
		measure_split "$user" "$kernel" "pingpong ${*:2}"
		if ((${error#-} <= $1)); then
			within=$((within + 1))
		elif ((++beyond == 4)); then
			fail "the error was over $1 ppm in 4 of $((within + beyond)) runs"
		fi
	done
}
