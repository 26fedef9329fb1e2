# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# A capture on a KVM host, while its guest runs. For a boot with --kvm host and one CPU.
# Variables pass to and from the helpers, and awk has its own.
# shellcheck disable=SC2154,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

# One guest serves the whole test, as its boot is slow. It runs each line that is put in a file.
start_guest() {
	"$TOP/tests/lab/kvm" bash -c 'cd "$LAB_OUT"
		for ((n = 0; ; n++)); do
			touch ready$n
			until [[ -e order$n ]]; do sleep 0.02; done
			bash order$n >reply$n 2>&1
		done' &
	guest=$! orders=0
	await_guest
}

await_guest() {
	until [[ -e $LAB_OUT/ready$orders ]]; do
		kill -0 "$guest" || fail "KVM's guest has gone"
		pause 0.02
	done
}

# in_guest COMMAND: its output is left in $reply.
in_guest() {
	echo "$1" >"$LAB_OUT/next"
	mv "$LAB_OUT/next" "$LAB_OUT/order$((orders++))"
	await_guest
	reply=$(<"$LAB_OUT/reply$((orders - 1))")
}

test_the_main_job_counts_a_guest_as_its_vcpu_thread() {
	local drainer vcpu='row["comm"] == "CPU 0/KVM"' in_loop

	time_limit 300
	start_guest
	load_module period_cycles=10000
	pmusamp drain >run.csv 2>drainer.err &
	drainer=$!
	wait_until test -s run.csv
	labctl zero
	in_guest 'workload loop 30M'
	read_truth
	in_guest 'perf stat -x, -e instructions:u workload loop 1M'
	kill -TERM $drainer
	wait $drainer
	stderr=$(<drainer.err)
	assert_no_match "rows will be raw|perf source" "$stderr"
	# Only the few instructions that KVM emulates.
	assert_matches '^[0-9]{1,2},' "$reply" "what the guest counts during a capture"

	# The guest's shells, its perf and its second workload are user work of that thread too.
	add_up "$vcpu"
	note "the vCPU thread has ${sum[instructions_u]} user and ${sum[instructions_k]} kernel instructions"
	assert_between $((truth[watched_instructions] + 1000000)) 90000000 "${sum[instructions_u]}" \
		"the vCPU thread's user instructions"

	# Rows of the guest's loop: flagged, and with an address of the host's kernel.
	in_loop="$vcpu"' && row["reason"] == "period" && row["instructions_u"] > 2000'
	assert_between 3000 30000 "$(count_rows "$in_loop")" "the rows with user work"
	assert_near "$(count_rows "$in_loop")" \
		"$(count_rows "$in_loop"' && row["flags"] ~ /guest/ && row["ip"] ~ /^0xffff/')" 10% \
		"those that are flagged as the guest's"
	assert_equal 0 "$(count_rows "!($vcpu)"' && row["flags"] ~ /guest/')" "other threads' flagged rows"
	add_up "$in_loop"
	note "in rows with user work, ${sum[cycles_k]} of $((sum[cycles_u] + sum[cycles_k])) cycles are the kernel's"

	# The guest has its PMU back, and while it uses it, the module leaves it alone.
	echo 0 >/proc/sys/kernel/nmi_watchdog
	in_guest 'perf stat -x, -e instructions:u workload loop 1M'
	assert_matches '^10[0-9]{5},' "$reply" "what the guest counts afterwards"
	in_guest 'perf stat -a -e instructions sleep 100 & sleep 0.5'
	assert_status 1 pmusamp record --source module -o run.data true
	assert_matches "in use through perf, by a KVM guest" "$stderr"
}
