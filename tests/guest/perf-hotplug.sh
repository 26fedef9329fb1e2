# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The perf source on CPUs that come and go. On the hybrid chip these need four CPUs, and else two.
# shellcheck disable=SC2154 # run and read_truth set variables

# shellcheck source=tests/guest/perf.bash
. "$TOP/tests/guest/perf.bash"

online=/sys/devices/system/cpu/cpu1/online
# The pause is for pmusamp to notice, and is too short for it to do so without the uevent.
plug="echo 1 >$online; sleep 0.05"
unplug="echo 0 >$online"
work="taskset -c 1 workload loop 2M"
of_workload='row["comm"] == "workload"'

# assert_counted RUNS: stat's user instructions are those of so many runs, and a little of the shell's.
assert_counted() {
	local count

	count=$(awk -F, '/instructions:u/ { for (i = 1; i < NF; i++) if ($(i + 2) == "instructions:u") sum += $i }
		END { printf "%.0f\n", sum }' counts)
	assert_between $(($1 * 50000000)) $(($1 * 50000000 + 20000000)) "$count" "user instructions"
}

test_whole_cpus_are_sampled_as_they_come_and_go() {
	echo 0 >"$online"
	measure pmusamp record --source perf -a -c 200k -o trace sh -c "$plug; $work; $unplug; $plug; $work; $unplug"
	assert_matches 'CPU 1 came online during the capture; .* at most, is not counted' "$stderr"
	assert_status 0 pmusamp export -i trace --fields +symbol -o run.csv
	assert_matches 'warning: CPU 1 came online' "$stderr"
	assert_exact "$of_workload"
	assert_equal 2 "$(count_rows 'row["reason"] == "offline" && row["cpu"] == 1')" "offline rows"
	assert_near 24 "$(count_rows 'row["symbol"] ~ /^user_loop/ && row["cpu"] == 1')" 2 "samples with a name"
}

test_a_program_is_sampled_on_a_cpu_that_was_offline() {
	echo 0 >"$online"
	# The inner shell is born before the CPU comes.
	measure pmusamp record --source perf -c 200k -o trace sh -c "($plug; $work; $unplug; $plug; $work; :); :"
	assert_status 0 pmusamp export -i trace --fields +symbol -o run.csv
	assert_near 24 "$(count_rows 'row["symbol"] ~ /^user_loop/ && row["cpu"] == 1')" 2 "samples with a name"
	assert_near "${truth[watched_instructions]}" "$(total instructions_u "$of_workload")" 400000 "user instructions"
}

test_a_running_thread_is_exact_on_a_cpu_that_was_offline() {
	local target

	echo 0 >"$online"
	mkfifo go
	workload threads 500k go >said &
	target=$!
	wait_until grep -q ready said
	measure "${record[@]}" --no-inherit -c 200k -p "$target" \
		sh -c "$plug; taskset -a -cp 1 $target; : >go; exec sleep 10"
	assert_exact
	assert_equal 1 "$(distinct cpu 'row["reason"] == "period"')" "CPUs with samples"
}

test_a_user_is_sampled_on_a_cpu_that_was_offline() {
	chmod a+rwx .
	sysctl -q kernel.perf_event_paranoid=2
	echo 0 >"$online"
	mkfifo -m 666 started go
	(: <started; eval "$plug"; : >go) &
	assert_status 0 as_nobody pmusamp record -c 200k -o trace sh -c ": >started; : <go; exec $work"
	assert_status 0 pmusamp export -i trace --fields +symbol -o run.csv
	assert_near 12 "$(count_rows 'row["symbol"] ~ /^user_loop/ && row["cpu"] == 1')" 1 "samples with a name"
}

test_stat_counts_cpus_as_they_come_and_go() {
	local stat=(pmusamp stat --source perf -e instructions:u '-x,' -o counts)
	local work="taskset -c 1 workload loop 50M"

	echo 0 >"$online"
	assert_status 0 "${stat[@]}" -C 0,1 -I 100 sh -c "$plug; $work; $unplug; $plug; $work; $unplug"
	assert_matches 'CPU 1 came online during the capture' "$stderr"
	assert_counted 2

	assert_status 0 "${stat[@]}" sh -c "$plug; $work; $unplug"
	assert_no_match 'came online' "$stderr"
	assert_counted 1

	assert_status 0 "${stat[@]}" -A sh -c "$plug; $work; $unplug"
	assert_counted 1
}

test_a_core_type_that_was_all_offline_is_owned_up_to() {
	local command

	[[ $LAB_CHIP == alderlake ]] || skip "it needs two core types"
	echo 0 >/sys/devices/system/cpu/cpu3/online
	for command in "record -o trace" "record -o trace -a" stat; do
		echo 0 >"$online"
		# shellcheck disable=SC2086 # several words
		assert_status 0 pmusamp $command --source perf sh -c "$plug; $work"
		assert_matches 'CPU 1 came online .* not counted: no CPU of its core type was online' "$stderr"
	done
}
