# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# Why the CPU was in the kernel, against the lab's own counts.

CAUSES=$TOP/build/tests/programs/causes

setup() {
	load_module
}

# read_entries [FILTER...]: sets ${cycles[]} to the kernel's cycles by entry.
read_entries() {
	local name count

	declare -gA cycles=()
	assert_status 0 pmusamp report --csv --sort entry "$@"
	while read -r name count; do
		cycles[$name]=$count
	done < <(awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
		{ print $1, $at["cycles_k"] + 0 }' <<<"$stdout")
}

# shares_hold OPTION...
shares_hold() {
	local causes name count all=0 errors=

	assert_status 0 pmusamp record --source module "$@" "$CAUSES" kernel
	causes=$stdout
	read_entries --comm window
	while read -r name count; do
		all=$((all + count))
	done <<<"$causes"
	while read -r name count; do
		errors+=" $name $((1000 * count / all)) $((1000 * ${cycles[$name]:-0} / all)),"
	done <<<"$causes"
	note "per mille, true and reported:$errors unknown $((1000 * ${cycles[unknown]:-0} / all))"
	while read -r name count; do
		if [[ $name == getuid32 ]]; then
			# Half of so short a call through the IDT is its way in and out, which is unknown.
			assert_between $((count / 3)) "$count" "${cycles[$name]:-0}" "the kernel's cycles for $name"
			cycles[$name]=$((cycles[$name] + cycles[unknown]))
		fi
		assert_near "$count" "${cycles[$name]:-0}" $((3 * all / 100)) "the kernel's cycles for $name"
	done <<<"$causes"
	assert_equal 0 "${cycles[fremovexattr]:-0}" "those under the 64-bit name of the 32-bit call"
}

test_shares_are_within_3_points() {
	shares_hold -c 4999
}

test_shares_on_the_full_path() {
	# The IPC is 1, so periods that were alike would sample the same places.
	shares_hold --every cycles=9973 --every instructions=6151
}

test_a_32_bit_program_has_its_own_names() {
	assert_status 0 pmusamp record --source module -c 4999 "$TOP/build/tests/programs/calls32"
	read_entries
	assert_at_least 300000 "${cycles[getpid]:-0}" "the cycles of getpid"
	assert_equal 0 "${cycles[writev]:-0}" "those of writev"
}

test_interrupts_and_kernel_threads() {
	# An idle CPU stops its tick, so the loop is there to have 60 of them.
	assert_status 0 pmusamp record --source module -a -c 4999 sh -c 'workload loop 160M; sleep 0.5'
	assert_status 0 pmusamp report --csv --sort mode,entry,symbol
	assert_matches '^kernel,irq,(tick_|hrtimer_|.*_tick,|update_)' "$stdout"
	assert_matches '^kernel,softirq,' "$stdout"
	assert_matches '^kernel,kthread,' "$stdout"
	assert_no_match '^user,[^[]' "$stdout"
	assert_no_match '^kernel,(softirq|kthread|exception),(tick_sched_handle|update_process_times),' "$stdout"
}

test_top_and_the_timer() {
	assert_status 0 pmusamp top --source module -I 20us --sort entry "$CAUSES" kernel
	assert_matches '^ *[0-9.]+% .* getppid$' "$stdout"
	assert_matches '^ *[0-9.]+% .* exception$' "$stdout"
	# The timer's own interrupt is no cause. A tick is one while it preempts the program, with interrupts on.
	assert_no_match '^ *[1-9][0-9]*\.[0-9]+% .* irq$' "$stdout"
}

test_the_perf_source_cannot_tell() {
	assert_status 1 pmusamp top --source perf --sort entry true
	assert_matches 'do not say why the CPU was in the kernel' "$stderr"
}
