# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# Events and stat against the model's truth, and against perf stat. These need a
# chip with four general counters and Intel's codes, except where they say.
# shellcheck disable=SC2154 # run and read_truth set variables

setup() {
	load_module
}

# measure ARG...: runs stat, and sets ${count[EVENT]}, ${share[EVENT]} and ${truth[NAME]}.
measure() {
	local value event percent

	labctl zero
	assert_status 0 pmusamp stat -x ';' -o counts "$@"
	read_truth
	declare -gA count=() share=()
	while IFS=';' read -r value _ event _ percent _; do
		count[$event]=$value
		share[$event]=$percent
	done <counts
}

test_every_spelling_counts_right() {
	local source event
	local names=(Instructions:U r0c0:u "cpu/event=0xc0,umask=0/u" INST_RETIRED.ANY_P:u)

	for source in module perf; do
		measure --source $source -e "${names[0]},${names[1]}, ${names[2]} ,${names[3]}" \
			-e '{cpu/branch-instructions/,L1-dcache-loads}:uS' workload phases 200k
		for event in "${names[@]}"; do
			assert_equal "${truth[watched_instructions]}" "${count[$event]}" "$event by $source"
		done
		assert_equal "${truth[watched_branches]}" "${count[cpu/branch-instructions/u]}" branches
		assert_equal "${truth[watched_loads]}" "${count[L1-dcache-loads:u]}" loads
	done
}

test_list_shows_what_the_chip_has() {
	assert_status 0 pmusamp list cycles mem_load_retired sched_switch
	assert_matches '^  ref-cycles ' "$stdout"
	assert_matches '^  cpu-cycles +event=0x3c$' "$stdout"
	assert_matches '^  mem_load_retired.l1_miss +[A-Z]' "$stdout"
	assert_matches '^  sched:sched_switch$' "$stdout"
	assert_no_match '^  stalled-cycles' "$stdout"
	assert_status 1 pmusamp record -e stalled-cycles-backend true
	assert_matches "this CPU has no such event" "$stderr"
}

test_user_instructions_agree_with_perf_stat() {
	local command source expected environment

	seq 5000 | tee input.gz >input
	# A program repeats its instructions only with the same addresses and environment.
	fix_addresses
	mapfile -d '' environment < <(perf stat -o /dev/null -e task-clock env -0)
	for command in 'ls -l /usr/lib' 'dd if=/dev/zero of=/dev/null count=500 status=none' \
		'gzip -1kf input' "sh -c 'gzip -1 <input | wc -c'"; do
		eval "set -- $command"
		assert_status 0 perf stat -x, -e instructions:u "$@"
		expected=${stderr%%,*}
		for source in module perf; do
			assert_status 0 env -i "${environment[@]}" \
				pmusamp stat -qx, --source $source -e instructions:u "$@"
			note "$1: perf stat $expected, $source source ${stderr%%,*}"
			assert_near "$expected" "${stderr%%,*}" 0.1% "$1 by $source"
		done
	done
}

# On any chip.
test_the_defaults_fit_and_take_the_module() {
	local by_perf event

	measure --keep-watchdog workload faults 200
	assert_equal "${truth[watched_instructions]}" "${count[instructions:u]}"
	assert_no_match 'take turns' "$stderr"
	by_perf=${count[page-faults]}

	measure workload faults 200
	assert_matches 'module source' "$stderr"
	assert_equal "${truth[watched_instructions]}" "${count[instructions:u]}"
	assert_near "$by_perf" "${count[page-faults]}" 5 "page faults"
	for event in task-clock context-switches cpu-migrations cycles; do
		assert_matches '^[0-9.]+$' "${count[$event]}" "$event"
	done
	assert_watchdog_runs
}

test_the_module_counts_switches_as_the_scheduler_does() {
	measure -e instructions,cs,sched:sched_switch chrt -f 1 workload pingpong 100
	assert_matches 'module source' "$stderr"
	assert_between 200 220 "${count[cs]}" "context switches"
	# An exiting thread's last switch may count in one and not in the other. Nothing preempts it before.
	assert_near "${count[cs]}" "${count[sched:sched_switch]}" 2 "hits of the tracepoint"
}

test_too_many_events_take_turns() {
	local events=instructions:u,branches:u,r1:u,r2:u,r3:u,r4:u,r5:u,r6:u

	assert_status 1 pmusamp stat --source module -e $events touch ran
	assert_matches "take 8, and only [45] fit; drop .*'r6:u'" "$stderr"
	[[ ! -e ran ]] || fail "the command ran"

	measure -e $events workload loop 100M
	assert_matches 'take turns' "$stderr"
	assert_between 20 90 "${share[branches:u]%.*}" "the share of time"
	assert_near "${truth[watched_branches]}" "${count[branches:u]}" 5% "scaled branches"

	assert_status 0 pmusamp stat -I 40 -x, -o - -e $events workload loop 100M
	assert_matches '^0\.08[0-9]{7},([0-9]+),,instructions:u,[0-9]+,[2-8]' "$stdout"
	assert_near 33000000 "${BASH_REMATCH[1]}" 10% "an interval's scaled instructions"
}

test_intervals_sum_to_the_truth() {
	local source

	for source in module perf; do
		labctl zero
		assert_status 7 pmusamp stat --source $source -I 10 -x, -o - -e r0c0:u,faults \
			sh -c 'workload loop 25M; sleep 0.03; exit 7'
		assert_matches '^0\.02[0-9]{7},[7-9][0-9]{6},,r0c0:u,' "$stdout"
		assert_matches '^0\.01[0-9]{7},[1-9][0-9]*,,faults,' "$stdout"
		assert_matches '^0\.0[0-9]0000000,0,,r0c0:u,' "$stdout"
		assert_near "$(labctl get watched_instructions)" \
			"$(awk -F, '$4 == "r0c0:u" { sum += $2 } END { print sum }' <<<"$stdout")" 2% "the sum"
	done
}

test_rings_gives_the_length_of_a_system_call_without_its_tracing() {
	local bare

	measure -e instructions:k workload syscalls 30k
	bare=${count[instructions:k]}
	measure --rings workload syscalls 30k
	assert_near 30000 "${count[system-calls]}" 30 "system calls"
	assert_between $((truth[watched_interrupts] + 1)) "${truth[interrupts]}" "${count[interrupts]}" interrupts
	assert_equal "${truth[watched_loads]}" "${count[L1-dcache-loads:u]}"
	note "kernel instructions: $bare untraced, ${count[instructions:k]} shown, ${count[instructions-tracing]} taken off"
	assert_near "$bare" "${count[instructions:k]}" 1% "kernel instructions"
	assert_near $((bare / 30000)) "${count[instructions-per-entry]%.*}" 2% "instructions an entry"
}

test_without_privilege_user_mode_is_counted() {
	sysctl -q kernel.perf_event_paranoid=2
	labctl zero
	assert_status 0 as_nobody pmusamp stat -x, workload loop 100k
	assert_matches "^$(labctl get watched_instructions),,instructions:u," "$stderr"
	assert_matches '^<not supported>,,instructions:k,' "$stderr"
	assert_matches '^<not supported>,,context-switches,' "$stderr"
}
