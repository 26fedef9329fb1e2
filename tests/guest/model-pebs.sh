# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets truth, stdout and stderr
#
# The model's PEBS, through the stock driver and perf. For the chip v6, on Linux 6.15 or later.

setup() {
	# Emptying a whole buffer takes so long that the kernel would lower its limit on the rate.
	fix_rate_limit
	allow_kernel_message 'NMI handler .* took too long'
}

record() {
	labctl zero
	assert_status 0 perf record -qB --no-bpf-event --synth=no -o perf.data "$@"
	read_truth
}

test_records_hold_counters_and_share_an_interrupt() {
	local samples cycles instructions

	assert_matches 'Performance Events: PEBS fmt6\+-baseline' "$(<"$BOOT_LOG")"
	labctl set assist 500
	record -e '{cycles:upp,instructions:u}:S' -c 10000 workload loop 20M
	read -r samples cycles instructions < <(perf script -F period,event |
		awk '/cycles/ { n++; c += $1 } /instructions/ { i += $1 } END { print n, c, i }')
	assert_equal "${truth[watched_assists]}" "$samples" samples
	assert_between 1 2 "${truth[pmis]}" interrupts
	assert_equal 0 "${truth[faults]}" "faulting accesses"
	assert_near $((24000000 + 500 * samples)) "${truth[watched_cycles]}" 0.5% "cycles, with the assists"
	# What follows the last sample is in no record.
	assert_between 0 10100 $((truth[watched_cycles] - cycles)) "the cycles after the last sample"
	assert_between 0 10100 $((truth[watched_instructions] - instructions)) "the instructions after it"
}

# check_accesses MODE EVENT PATTERN: each sample in MODE's loop is in its table, and most match.
check_accesses() {
	local table samples address line inside=0 matching=0
	local -A ips=()

	table=$((16#$(nm "$(type -P workload)" | sed -n 's/ b table$//p')))
	record -d -W -e "$2" -c 1009 workload --caches "$1" 2M
	samples=$(perf script -F addr,data_src,weight,ip)
	while read -r address line; do
		((16#$address - table >= 0 && 16#$address - table < 2 << 20)) || continue
		inside=$((inside + 1))
		ips[${line##* }]=1
		[[ ! $line =~ $3 ]] || matching=$((matching + 1))
	done <<<"$samples"
	assert_between 197 200 "$inside" "the samples in the table"
	assert_between 190 "$inside" "$matching" "those like /$3/"
	assert_between 1 2 "${#ips[@]}" "the instructions that they name"
}

test_loads_have_an_address_a_source_and_a_latency() {
	check_accesses loads cpu/mem-loads,ldlat=30/upp 'OP LOAD.*RAM hit.*TLB L2 miss.* 137 '
}

test_stores_have_an_address() {
	check_accesses stores cpu/mem-stores/upp 'OP STORE.LVL L1.* miss'
}
