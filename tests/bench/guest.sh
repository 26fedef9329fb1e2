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
readonly trace=/tmp/trace
# A period that is never reached.
readonly never=2000000000

: "${LAB_OUT:?this runs only in a lab guest}"

# The tools, as prefixes to a command. perf is spared its pass over the finished
# file for build ids, which would count against each sample.
readonly pmusamp=(pmusamp record --source module -o "$trace")
readonly perf=(perf record --no-buildid --no-buildid-cache --no-bpf-event -o "$trace")
readonly group=(-e "{$events}:S")

# Starts the tallies once the tool is ready, so that its start-up is not in them.
readonly from_zero=(sh -c 'labctl zero; exec "$@"' sh)

# run NAME COMMAND...
run() {
	local name=$LAB_OUT/$1 before after

	rm -f "$trace"
	before=$(grep ^ctxt /proc/stat)
	labctl zero
	"${@:2}" >/tmp/log 2>&1 || { cat /tmp/log; exit 1; }
	labctl dump >/tmp/tally
	after=$(grep ^ctxt /proc/stat)
	echo "switches $((${after#* } - ${before#* }))" >>/tmp/tally
	[[ ! -e $trace ]] || stat -c 'bytes %s' "$trace" >>/tmp/tally
	echo "$(</tmp/tally)" >"$name.tally"
	echo "$(</tmp/log)" >"$name.log"
}

# pair NAME SHORT LONG COMMAND...: the command with each length as its last word.
pair() {
	run "$1.short" "${@:4}" "$2"
	run "$1.long" "${@:4}" "$3"
}

# loops NAME [TOOL...]. The long one fills a quarter of pmusamp's ring, and so wakes the drainer.
loops() {
	pair "$1" 2M 300M "${@:2}" "${from_zero[@]}" workload loop
}

# pingpongs NAME PROGRAM [TOOL...]
pingpongs() {
	pair "$1" 100 5100 "${@:3}" "${from_zero[@]}" "$2" pingpong
}

# perf_limits PERCENT RATE. The kernel takes a rate only while it has a percentage.
perf_limits() {
	echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
	echo "$2" >/proc/sys/kernel/perf_event_max_sample_rate
	echo "$1" >/proc/sys/kernel/perf_cpu_time_max_percent
}

# The floor goes first, with pmusamp's handlers and probes out of its way.
part_floor() {
	loops bare
	insmod "$floor"
	loops floor.pmi
	rmmod floor
	insmod "$floor" by_timer=1
	loops floor.timer
	rmmod floor
	pingpongs bare.switch workload
}

part_perf() {
	loops perf.pmi "${perf[@]}" "${group[@]}" -c 10000
	loops perf.pmi-all "${perf[@]}" "${group[@]}" -c 10000 -a
	run perf.truth "${perf[@]}" "${group[@]}" -c 10000 workload loop 30M
	cp "$trace" "$LAB_OUT/perf.truth.data"
}

part_pmusamp() {
	loops pmusamp.pmi "${pmusamp[@]}" -c 10000
	loops pmusamp.pmi-all "${pmusamp[@]}" -c 10000 -a
	loops pmusamp.timer "${pmusamp[@]}" -I 10us
	loops pmusamp.timer-all "${pmusamp[@]}" -I 10us -a
	pair pmusamp.check 0.05 10.05 "${pmusamp[@]}" -c "$never" -a "${from_zero[@]}" sleep
	run pmusamp.truth "${pmusamp[@]}" -c 10000 workload loop 30M
	cp "$trace" "$LAB_OUT/pmusamp.truth.data"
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
	switches pmusamp "${pmusamp[@]}"
	switches perf "${perf[@]}" "${group[@]}"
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
	pair pmusamp.memory 100ms 3s /usr/bin/time -f 'peak_kb %M' "${pmusamp[@]}" -a -I 10us --timeout
}

# For the host's half. Here perf does note build ids, or it would take the host's kernel for ours.
part_traces() {
	local workload=(-c 10000 workload phases 500M)

	run pmusamp "${pmusamp[@]}" "${workload[@]}"
	cp "$trace" "$LAB_OUT/pmusamp.data"
	run pmusamp-z "${pmusamp[@]}" -z -c 10000 workload phases 150M
	cp "$trace" "$LAB_OUT/pmusamp-z.data"
	run perf perf record --no-buildid-cache --no-bpf-event -o "$trace" "${group[@]}" "${workload[@]}"
	cp "$trace" "$LAB_OUT/perf.data"
}

floor=build/bench/floor/$LAB_KERNEL/floor.ko
default_percent=$(</proc/sys/kernel/perf_cpu_time_max_percent)
default_rate=$(</proc/sys/kernel/perf_event_max_sample_rate)
echo 0 >/proc/sys/kernel/nmi_watchdog
perf_limits 0 10000000
uname -r >"$LAB_OUT/release"

# The first run of a program fetches it from the host.
"${pmusamp[0]}" --version >/dev/null
"${from_zero[@]}" workload loop 1k
neighbour loop 1k
for part; do
	echo "bench: $LAB_KERNEL/$LAB_CHIP: $part" >&2
	[[ $part == floor || $part == perf || -d /sys/module/pmusamp ]] || insmod "$PMUSAMP_KO"
	"part_$part"
done
! dmesg | grep -E 'WARNING|BUG|Uhhuh|unchecked MSR'
