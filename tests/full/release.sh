# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The released tool, module and traces, each with the checkout's. See ./check-release.
# Variables pass to and from the helpers, and awk has its own.
# shellcheck disable=SC2154,SC2034,SC2016,SC2119

# shellcheck source=tests/guest/rows.bash
. "$TOP/tests/guest/rows.bash"

RELEASE=$TOP/build/release
OLD=$RELEASE/pmusamp
NEW=$TOP/build/pmusamp

setup() {
	[[ -x $OLD ]] || fail "there is no $OLD; run 'make check-release'"
}

# These two decide what "pmusamp" and load_module mean for the rest of a test.
use_released_programs() {
	PATH=$RELEASE:$PATH
	assert_equal "$OLD" "$(type -P pmusamp)"
}

use_released_module() {
	PMUSAMP_KO=$RELEASE/pmusamp.ko
}

# assert_kept OLD NEW WHAT: the file NEW has every line of the file OLD.
assert_kept() {
	[[ -s $1 ]] || fail "the release has no $3"
	assert_equal "" "$(grep -vxFf "$2" "$1" || true)" "what is missing of the released $3"
}

check_record() {
	load_module
	capture -c 20000 workload family 4M
	assert_user_instructions_exact
	assert_equal "" "$(distinct flags)" "the flags"
	capture -c 20000 workload syscalls 5000
	assert_user_instructions_exact
	assert_sampled_every 20000
	# The model leaves out the kernel's part of the exec.
	assert_near "${truth[watched_instructions_k]}" "${sum[instructions_k]}" 25% instructions_k
	capture -I 100us workload loop 3M
	assert_user_instructions_exact
	# The loop alone takes 3 ms.
	assert_between 29 $(($(total dur_ns) / 100000 + 2)) "${sum[timer]}" "the count of samples"
	assert_watchdog_runs
}

# check_stat SOURCE: with that --source, software events are counted too.
check_stat() {
	load_module
	labctl zero
	assert_status 0 pmusamp stat --source module -x, -e instructions:u,cycles:u workload loop 3M
	read_truth
	assert_matches "^${truth[watched_instructions]},,instructions:u," "$stderr"
	assert_matches '^([0-9]+),,cycles:u,' "$stderr"
	assert_near "${truth[watched_cycles]}" "${BASH_REMATCH[1]}" 1% cycles:u

	labctl zero
	assert_status 0 pmusamp stat --source "$1" -x, -e instructions:u,page-faults workload loop 3M
	assert_matches "^$(labctl get watched_instructions),,instructions:u," "$stderr"
	assert_matches '^([0-9]+),,page-faults,' "$stderr"
	assert_between 10 200 "${BASH_REMATCH[1]}" page-faults
}

check_drain_and_status() {
	local drainer

	load_module period_cycles=20000 ring_kb=512 max_overhead=40
	pmusamp drain >run.csv 2>said &
	drainer=$!
	wait_until test -s run.csv
	labctl zero
	workload loop 3M
	read_truth
	assert_status 0 pmusamp status
	kill -TERM $drainer
	wait $drainer
	assert_matches "\\b$drainer\\b" "$stdout" "the status, which should name the drainer"
	assert_matches '\b20,?000\b' "$stdout" "the status, which should have the period"
	assert_matches '\b512\b' "$stdout" "the status, which should have the ring's size"
	assert_matches '\b40\b' "$stdout" "the status, which should have the overhead's limit"
	assert_user_instructions_exact 'row["comm"] == "workload"'
	add_up
	assert_sampled_every 20000

	echo 1000000 >/sys/module/pmusamp/parameters/interval_ns
	assert_status 0 pmusamp drain --source module --timeout 5ms
	assert_matches ",timer," "$stdout"
}

test_the_released_tool_records_on_the_new_module() {
	use_released_programs
	check_record
}

test_the_released_tool_counts_on_the_new_module() {
	use_released_programs
	check_stat module
}

test_the_released_tool_drains_the_new_module() {
	use_released_programs
	check_drain_and_status
}

test_the_new_tool_records_on_the_released_module() {
	use_released_module
	check_record
}

test_the_new_tool_counts_on_the_released_module() {
	use_released_module
	# That module counts no software events, so the tool has to take perf for them.
	check_stat auto
}

test_the_new_tool_drains_the_released_module() {
	use_released_module
	check_drain_and_status
}

# They share no code with the tool, and were compiled with the released header.
test_the_released_clients_on_the_new_module() {
	local options name

	load_module
	echo 0 >/proc/sys/kernel/nmi_watchdog
	for options in "-e cycles=50000" "-e cycles=50000 -e branches:u=9000 -r 8" "-I 100000"; do
		labctl zero
		# shellcheck disable=SC2086 # several words
		assert_status 0 "$RELEASE/minicap" $options workload family 2M
		assert_matches '^cause none$' "$stdout"
		assert_matches "^instructions $(labctl get watched_instructions)\$" "$stdout"
	done
	# Not malformed_messages: it expects the module to refuse what a later one may have learnt.
	for name in any_tail odd_mappings lasting_mapping shared_descriptors steps_out_of_order \
		limits no_capability; do
		assert_status 0 "$RELEASE/misuse" $name
	done
}

# Each one's name, mode and default.
list_parameters() {
	local file

	load_module
	for file in /sys/module/pmusamp/parameters/*; do
		echo "${file##*/} $(stat -c %a "$file") $(<"$file")"
	done
	rmmod pmusamp
}

test_the_released_parameters_are_kept() {
	list_parameters >new
	use_released_module
	list_parameters >old
	assert_kept old new parameters
}

# check_trace ARG...: the new tool reads what the released one records with those arguments.
check_trace() {
	local fields

	labctl zero
	assert_status 0 "$OLD" record -o run.data "$@"
	read_truth
	"$OLD" export --raw -i run.data --fields +mode,elapsed_ns,dropped,totals -o old.csv
	read -r fields <old.csv
	"$NEW" export --raw -i run.data --fields "$fields" -o run.csv
	cmp old.csv run.csv || fail "the rows differ:"$'\n'"$(diff old.csv run.csv | head)"
	assert_equal "${truth[watched_instructions]}" "$(total instructions_u)" instructions_u

	assert_status 0 "$NEW" report -i run.data --csv --sort comm
	assert_matches "^workload,.*,${truth[watched_instructions]}," "$stdout"
	assert_status 0 "$NEW" plot -i run.data -o run.gp
	assert_matches IPC "$(<run.gp)"
	assert_status 0 "$NEW" diff run.data run.data -o aligned.csv
	assert_equal 0 "$(csv=aligned.csv total change)" "the change from a run to itself"
	assert_near "$(($(total cycles_u) + $(total cycles_k)))" "$(csv=aligned.csv total cycles_a)" 10% \
		"diff's cycles, which are corrected,"
}

test_released_module_traces() {
	use_released_module
	load_module
	check_trace --source module -c 20000 workload family 2M
	check_trace --source module -I 100us -z workload family 2M
}

test_released_perf_traces() {
	check_trace --source perf -c 100000 workload phases 2M
	check_trace --source perf -c 100000 -g -z workload phases 2M
	"$OLD" report -i run.data --folded | sort >old
	"$NEW" report -i run.data --folded | sort >new
	assert_matches ';.*;' "$(<old)" "the call chains"
	# The release gave a sample's stack the counts of both modes, so only the sum is the same.
	assert_equal "$(sed 's/ [0-9]*$//' old)" "$(sed 's/ [0-9]*$//' new)" "the call chains"
	assert_equal "$(awk '{ sum += $NF } END { print sum }' old)" "$(awk '{ sum += $NF } END { print sum }' new)" "their sum"
}

columns() {
	sed -n '1s/,/\n/gp' "$1"
}

# Such as "counters.event", at any depth.
keys() {
	jq -r '[paths | map(strings) | join(".")] | unique[]' "$1"
}

# write_outputs TOOL DIRECTORY
write_outputs() (
	mkdir "$2"
	cd "$2" || exit
	"$1" record -q -c 100000 -o record.csv workload loop 1M
	"$1" record -q -c 100000 --every branches=50000 -e cycles,instructions workload loop 1M
	"$1" export --fields +symbol,dso -o export.csv
	"$1" export -o export.jsonl
	"$1" record -q -c 100000 -g workload loop 1M
	"$1" report --csv -n >report.csv
	"$1" diff pmusamp.data pmusamp.data -o diff.csv >/dev/null
	"$1" stat -q --json -o stat.json -r 2 workload loop 1M
	"$1" stat -q --json -o threads.json --per-thread workload loop 1M
	"$1" stat -q --json -o cpus.json -A -a -I 10ms --timeout 15ms
	"$1" doctor --quick --json >doctor.json
)

test_the_released_columns_and_keys_are_kept() {
	local file

	time_limit 120
	load_module
	write_outputs "$OLD" old
	write_outputs "$NEW" new
	for file in record.csv export.csv report.csv diff.csv; do
		columns old/$file >old.names
		columns new/$file >new.names
		assert_kept old.names new.names "columns of $file"
	done
	for file in record.csv.json export.jsonl stat.json threads.json cpus.json doctor.json; do
		keys old/$file >old.names
		keys new/$file >new.names
		assert_kept old.names new.names "keys of $file"
	done
}
