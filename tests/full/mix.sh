# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh sets status and stdout
#
# Random captures and misuse, each amid random system events. The kernel's
# command line gives mix.seed and mix.seconds, and may give the first round as
# mix.round. A seed fixes what is done in each round; how the CPUs interleave is up to the host.

# shellcheck source=tests/guest/safety.bash
. "$TOP/tests/guest/safety.bash"

declare -A tally=()

# pick CHOICE...: sets $picked, since a subshell would have a $RANDOM of its own.
pick() {
	shift $((RANDOM % $#))
	picked=$1
}

count() {
	tally[$1]=$((${tally[$1]-0} + 1))
}

# Events that no capture may notice. CPU 0 stays, as the clients' layouts name it.
event_hotplug() {
	local cpu=$((1 + RANDOM % (LAB_CPUS - 1)))

	set_online $cpu 0
	pause "0.0$((RANDOM % 10))"
	set_online $cpu 1
}

event_suspend() {
	pick freezer devices processors core
	suspend_to "$picked"
}

event_nmi() {
	labctl nmi 0
}

event_status() {
	pmusamp status
}

event_load() {
	pick "pingpong 100" "forks 10" "syscalls 5000" "faults 100"
	# shellcheck disable=SC2086 # a mode and its count
	neighbour $picked
}

event_markers() {
	PMUSAMP_REGIONS=1:module marked-openmp family "$LAB_CPUS"
}

event_lost_pmi() {
	labctl set drop_pmis 1
}

# Events that may get a capture refused, or end it.
event_perf() {
	perf stat -e instructions true
}

event_rival() {
	minicap -a -e cycles=200000 neighbour loop 1M
}

event_reload() {
	rmmod pmusamp && load_module
}

event_overwrite() {
	! module_is_idle && [[ $(labctl peek 0 "$ENABLES") != 0x0 ]] && labctl poke 0 "$ENABLES" 0
}

# happen EVENT SEED: events get in each other's way, and so may fail.
happen() {
	RANDOM=$2
	pause "0.$((RANDOM % 10))"
	"event_$1" || true
}

# disturb EVENT...: starts three of them.
disturb() {
	local seed

	disturbers=()
	while ((${#disturbers[@]} < 3)); do
		pick "$@"
		count "$picked"
		round+=" +$picked"
		seed=$RANDOM
		happen "$picked" $seed &>/dev/null &
		disturbers+=($!)
	done
}

random_capture() {
	local words=()

	pick "-e cycles=1000" "-e cycles=30000" "-e instructions:u=100000" "-e branches=1" \
		"-e cycles=50000 -e instructions:k=20000" "-I 10000" "-I 1000000" "-e cycles"
	words+=("$picked")
	pick 8 64 1024 "32 -g 127" "1024 -g 127"
	words+=("-r $picked" "-o $((5 + RANDOM % 50))")
	pick "" "" -a
	words+=("$picked")
	pick "loop 30M" "family 10M" "forks 20" "pingpong 300" "phases 3M" "exec 5M" "rename 5M" \
		"syscalls 10000" "frames 10M 200" "frames 10M 3 0x7fffffffe000" "frames 10M 0 -8"
	read -r -a arguments <<<"${words[*]} workload $picked"
	round+=" ${arguments[*]}"
}

round_capture() {
	local arguments

	random_capture
	disturb hotplug hotplug suspend nmi status load markers lost_pmi
	got=()
	run minicap "${arguments[@]}"
	read_findings <<<"$stdout"
	if [[ ${got[refused]-} == *suspending* ]]; then
		count refused
		return
	fi
	assert_equal "0 none" "$status ${got[cause]-}" "$round: $stdout $stderr: the status and cause"
	count captures
	# Counting stops a moment before a suspend freezes tasks.
	if [[ $round != *" -a "* && $round != *+suspend* ]]; then
		assert_equal "$(labctl get watched_instructions)" "${got[instructions]}" "$round: the sum"
		count exact
	elif [[ $round != *" -a "* ]]; then
		assert_at_most "$(labctl get watched_instructions)" "${got[instructions]}" "$round: the sum"
	fi
}

round_contest() {
	local arguments

	random_capture
	disturb perf rival reload overwrite hotplug suspend
	run minicap "${arguments[@]}"
	assert_no_match "client.c.*header|minicap.c.*memcmp" "$stderr" "$round: the messages"
}

round_misuse() {
	local case seed=$RANDOM

	pick any_tail odd_mappings shared_descriptors racing_calls racing_calls malformed_messages \
		random_messages steps_out_of_order limits no_capability racing_markers racing_markers odd_markers
	case=$picked
	round+=" $case $seed"
	disturb hotplug nmi status load
	misuse "$case" "$seed" || fail "$round"
}

round_kill() {
	local tool

	echo 1 >"$WATCHDOG"
	pmusamp record --source module --regions --ring-kb 64 -c 200000 -a --timeout 20s 2>/dev/null &
	tool=$!
	disturb hotplug nmi status load markers
	pause "$((RANDOM % 3)).$((RANDOM % 10))"
	pick KILL SEGV TERM
	kill "-$picked" $tool 2>/dev/null || true
	wait $tool "${disturbers[@]}" 2>/dev/null || true
	wait_until module_is_idle
	wait_until test ! -s /run/pmusamp.watchdog
	assert_watchdog_runs
	echo 0 >"$WATCHDOG"
}

turn_knobs() {
	labctl reset
	labctl set lose_state 1
	pick 0 0 2000
	labctl set skid "$picked"
	pick 0 0 0 50000
	labctl set pmi_delay "$picked"
	labctl set stray_status $((RANDOM % 2))
}

test_random_mix() {
	local seed seconds end number=0 round disturbers cpu name summary=

	need_cpus 2
	assert_matches 'mix.seed=([0-9]+) mix.seconds=([0-9]+)' "$(</proc/cmdline)"
	seed=${BASH_REMATCH[1]} seconds=${BASH_REMATCH[2]}
	[[ ! $(</proc/cmdline) =~ mix.round=([0-9]+) ]] || number=${BASH_REMATCH[1]}
	note "seed $seed, $seconds seconds"
	time_limit $((seconds + 300))
	allow_kernel_message "Uhhuh"
	load_without_watchdog

	for ((end = SECONDS + seconds; SECONDS < end; number++)); do
		RANDOM=$((seed * 10007 + number))
		turn_knobs
		pick capture capture capture capture contest contest misuse misuse kill
		round="round $number: $picked"
		count "$picked rounds"
		"round_$picked"
		echo "$round"
		wait "${disturbers[@]}" 2>/dev/null || true
		for ((cpu = 1; cpu < LAB_CPUS; cpu++)); do
			set_online $cpu 1
		done
	done

	for name in "${!tally[@]}"; do
		summary+=", $name ${tally[$name]}"
	done
	note "$number rounds$summary"
	labctl reset
	assert_perf_counts
}
