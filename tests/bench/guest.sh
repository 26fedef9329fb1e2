#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The benchmark's runs in a lab guest. The arithmetic is done on the host.
#
#	tests/bench/guest.sh PART...
#
# A run called NAME leaves in $LAB_OUT its tallies, NAME.tally, and all that
# the tool said, NAME.log.

set -euo pipefail

readonly events=cycles,instructions:u,instructions:k,cycles:u
readonly trace=/tmp/trace results=/tmp/results
# A period that is never reached.
readonly never=2000000000

: "${LAB_OUT:?this runs only in a lab guest}"

# The tools, as prefixes to a command. perf is spared its pass over the finished
# file for build ids, and pmusamp its search for names. Those would count against
# each sample, and vary by more than all samples cost.
readonly pmusamp=(pmusamp record --source module --no-names -o "$trace")
readonly perf=(perf record --no-buildid --no-buildid-cache --no-bpf-event -o "$trace")
readonly group=(-e "{$events}:S")

# Starts the tallies once the tool is ready, so that its start-up is not in them.
readonly from_zero=(sh -c 'labctl zero; exec "$@"' sh)

policy=()

# run NAME COMMAND...
run() {
	rm -f "$trace"
	labctl zero
	"${@:2}" >"$results/$1.log" 2>&1 || { cat "$results/$1.log"; exit 1; }
	labctl dump >"$results/$1.tally"
	[[ ! -e $trace ]] || stat -c 'bytes %s' "$trace" >>"$results/$1.tally"
}

# pair NAME SHORT LONG COMMAND...: the command with each length as its last word.
# Twice, since a first run fetches its files from the host, and now and then a
# run ends with some milliseconds of other work in the kernel.
pair() {
	local try

	for try in 1 2; do
		run "$1.short.$try" "${@:4}" "$2"
	done
	for try in 1 2; do
		run "$1.long.$try" "${@:4}" "$3"
	done
}

# loops NAME LENGTH [TOOL...]
loops() {
	pair "$1" 1M "$2" "${@:3}" "${from_zero[@]}" workload loop
}

# pingpongs NAME PROGRAM [TOOL...]
pingpongs() {
	pair "$1" 10 5010 "${@:3}" "${from_zero[@]}" "${policy[@]}" "$2" pingpong
}

# perf_limits PERCENT RATE. The kernel takes a rate only while it has a percentage.
perf_limits() {
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	echo "$2" >/proc/sys/kernel/perf_event_max_sample_rate
	echo "$1" >/proc/sys/kernel/perf_cpu_time_max_percent
}

# The floor goes first, with pmusamp's handlers and probes out of its way.
part_floor() {
	loops bare 900M
	insmod "$floor"
	loops floor.pmi 300M
	rmmod floor
	insmod "$floor" by_timer=1
	loops floor.timer 100M
	rmmod floor
}

part_perf() {
	loops perf.pmi 100M "${perf[@]}" "${group[@]}" -c 10000
	loops perf.pmi-all 100M "${perf[@]}" "${group[@]}" -c 10000 -a
}

part_pmusamp() {
	# These fill over a quarter of the ring, and so wake the drainer.
	loops pmusamp.pmi 300M "${pmusamp[@]}" -c 10000
	loops pmusamp.pmi-all 300M "${pmusamp[@]}" -c 10000 -a
	loops pmusamp.timer 100M "${pmusamp[@]}" -I 10us
	loops pmusamp.timer-all 100M "${pmusamp[@]}" -I 10us -a
	run check.short "${pmusamp[@]}" -c "$never" -a "${from_zero[@]}" sleep 0.05
	run check.long "${pmusamp[@]}" -c "$never" -a "${from_zero[@]}" sleep 10.05
}

# The loop runs under ten frames. On AMD, perf's interrupt would outlast a period of 10,000.
part_callers() {
	local loop=("${from_zero[@]}" workload frames)

	[[ -e $results/bare.long.1.tally ]] || loops bare 300M
	pair pmusamp.frames 1M 300M "${pmusamp[@]}" -c 30000 -g "${loop[@]}"
	pair perf.frames 1M 100M "${perf[@]}" "${group[@]}" -c 30000 -g "${loop[@]}"
}

# switches NAME TOOL...
switches() {
	pingpongs "$1.switch" workload "${@:2}" -c "$never"
	pingpongs "$1.switch-all" workload "${@:2}" -c "$never" -a
	sleep inf &
	pingpongs "$1.switch-neighbour" neighbour "${@:2}" -c "$never" -p $!
	kill $!
}

part_switches() {
	# Under this policy the scheduler takes the same way each time, however long a switch is.
	local policy=(chrt -f 1)

	pingpongs bare.switch workload
	switches pmusamp "${pmusamp[@]}"
	switches perf "${perf[@]}" "${group[@]}"
}

# The perf source, beside perf record with the same events at the same rate.
part_source() {
	local ours=(pmusamp record --source perf --no-names -o "$trace")
	local user=(setpriv --bounding-set=-all --inh-caps=-all) paranoid=/proc/sys/kernel/perf_event_paranoid
	# A group that is read is not inherited, so here perf only counts the other events.
	local rest="instructions/period=$never/u,instructions/period=$never/k,cycles/period=$never/u"
	local switching=(-c 200000) before

	[[ -e $results/bare.long.1.tally ]] || loops bare 300M
	loops source.plain 150M "${ours[@]}" -c 10000
	loops perf.plain 150M "${perf[@]}" "${group[@]}" -c 10000
	loops source.callers 150M "${ours[@]}" -c 10000 -g
	loops perf.callers 150M "${perf[@]}" "${group[@]}" -c 10000 -g
	pingpongs source.rows workload "${ours[@]}" "${switching[@]}"
	pingpongs source.no-rows workload "${ours[@]}" "${switching[@]}" --no-switch-rows
	pingpongs perf.rows workload "${perf[@]}" "${switching[@]}" -e "{cycles,$rest}"

	before=$(<$paranoid)
	echo 2 >$paranoid
	loops source.user 150M "${user[@]}" "${ours[@]}" -c 10000 -g
	loops perf.user 150M "${user[@]}" "${perf[@]}" -e '{cycles:u,instructions:u}:S' -c 10000 -g \
		--user-callchains
	pingpongs source.user-rows workload "${user[@]}" "${ours[@]}" "${switching[@]}"
	pingpongs source.user-no-rows workload "${user[@]}" "${ours[@]}" "${switching[@]}" --no-switch-rows
	pingpongs perf.user-rows workload "${user[@]}" "${perf[@]}" "${switching[@]}" \
		-e "{cycles:u,instructions/period=$never/u}"
	pingpongs source.parent workload "${user[@]}" "${ours[@]}" "${switching[@]}" --no-inherit
	pingpongs perf.parent workload "${user[@]}" "${perf[@]}" "${switching[@]}" -e '{cycles:u,instructions:u}:S'
	echo "$before" >$paranoid
}

# With perf's usual limits, and an interrupt as slow as on silicon.
part_pebs() {
	local source

	perf_limits "$default_percent" "$default_rate"
	labctl set stall 2000 assist 700
	loops pebs.bare 150M
	for source in pebs module; do
		loops "pebs.$source" 150M pmusamp record --source "$source" --no-names -o "$trace" -c 10000
		loops "pebs.$source-all" 150M pmusamp record --source "$source" --no-names -o "$trace" -c 10000 -a
	done
	labctl reset
	perf_limits 0 10000000
}

# Both count two events in user mode, which is what PAPI does unless told otherwise.
part_regions() {
	local papi=(env PAPI_EVENTS='PAPI_TOT_INS,PAPI_TOT_CYC' PAPI_OUTPUT_DIRECTORY=/tmp)
	local paranoid=/proc/sys/kernel/perf_event_paranoid before source

	pair regions.bare 10 2010 "${from_zero[@]}" marked bare
	pair regions.off 10 2010 "${from_zero[@]}" marked pairs
	# At Debian's setting of 3, PAPI refuses even root.
	before=$(<$paranoid)
	echo 2 >$paranoid
	pair regions.papi 10 2010 "${papi[@]}" "${from_zero[@]}" marked-papi pairs
	echo "$before" >$paranoid
	for source in module perf; do
		pair "regions.$source" 10 2010 pmusamp record --source $source --no-names --regions -o "$trace" \
			-e instructions:u,cycles:u -c "$never" "${from_zero[@]}" marked pairs
	done
	pair regions.stat 10 2010 pmusamp stat --source module --regions -e instructions:u,cycles:u \
		"${from_zero[@]}" marked pairs
}

# truth NAME TOOL...: the loop goes by a name of its own, and prints the model's counts for it.
truth() {
	run "$1.truth" "${@:2}" -c 10000 chrt -f 1 workload --window loop 60M
	mv "$trace" "$results/$1.truth.data"
}

part_truth() {
	truth pmusamp "${pmusamp[@]}"
	truth perf "${perf[@]}" "${group[@]}"
}

part_rates() {
	local period

	run bare.rate workload loop 30M
	for period in 10000 5000 3333 2500; do
		run "pmusamp.rate-$period" "${pmusamp[@]}" --max-overhead 95 -c "$period" workload loop 30M
		# Each time, since the kernel may lower the rate by itself.
		perf_limits "$default_percent" "$default_rate"
		run "perf.rate-$period" "${perf[@]}" "${group[@]}" -c "$period" workload loop 30M
	done
	perf_limits 0 10000000
}

part_memory() {
	local capture=(/usr/bin/time -f 'peak_kb %M' "${pmusamp[@]}" -a -I 10us)

	run memory.short "${capture[@]}" --timeout 100ms
	run memory.long "${capture[@]}" --timeout 3s
}

# For the host's half. Here perf does note build ids, or it would take the host's kernel for ours.
part_traces() {
	local workload=(-c 10000 workload phases 1200M)

	run pmusamp "${pmusamp[@]}" "${workload[@]}"
	mv "$trace" "$results/pmusamp.data"
	run pmusamp-z "${pmusamp[@]}" -z -c 10000 workload phases 100M
	mv "$trace" "$results/pmusamp-z.data"
	run perf perf record --no-buildid-cache --no-bpf-event -o "$trace" "${group[@]}" "${workload[@]}"
	mv "$trace" "$results/perf.data"
}

floor=build/bench/floor/$LAB_KERNEL/floor.ko
default_percent=$(</proc/sys/kernel/perf_cpu_time_max_percent)
default_rate=$(</proc/sys/kernel/perf_event_max_sample_rate)
echo 0 >/proc/sys/kernel/nmi_watchdog
perf_limits 0 10000000
mkdir "$results"
trap 'cp "$results"/* "$LAB_OUT"' EXIT

for part; do
	echo "bench: $LAB_KERNEL/$LAB_CHIP: $part" >&2
	[[ $part == floor || $part == perf || $part == source || -d /sys/module/pmusamp ]] || insmod "$PMUSAMP_KO"
	"part_$part"
done
if dmesg | grep -E 'WARNING|BUG|Uhhuh|unchecked MSR'; then
	exit 1
fi
