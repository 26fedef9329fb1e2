# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# phases, on the module's traces of programs whose answers are known.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

setup() {
	insmod "$PMUSAMP_KO"
}

# long_phases: kind, start, end and symbol of each phase with over a twentieth of the cycles.
long_phases() {
	pmusamp phases --csv -i /tmp/trace | awk -F, 'NR > 1 && $7 > 5 { print $2, $3, $4, $5 }'
}

test_two_functions_with_one_ipc_are_two_phases() {
	local kinds=() starts=() ends=() names=() kind start end name first last

	assert_status 0 pmusamp record -c 50k -o /tmp/trace "$PROGRAMS/hot" turns 30
	while read -r kind start end name; do
		kinds+=("$kind") starts+=("$start") ends+=("$end") names+=("$name")
	done < <(long_phases)
	assert_equal 'heavy light heavy' "${names[*]}"
	assert_equal "${kinds[0]}" "${kinds[2]}"
	[[ ${kinds[0]} != "${kinds[1]}" ]] || fail "heavy() and light() are of one kind"
	read -r first last < <(pmusamp export -i /tmp/trace --fields time_ns,symbol |
		awk -F, '$2 == "light" { first = first ? first : $1; last = $1 } END { print first, last }')
	assert_near "$first" "${starts[1]}" $(((last - first) / 50)) "the start of light()"
	assert_near "$last" "${ends[1]}" $(((last - first) / 50)) "the end of light()"
}

test_functions_that_take_turns_quickly_are_one_phase() {
	assert_status 0 pmusamp record -c 50k -o /tmp/trace "$PROGRAMS/hot" split 100
	assert_equal heavy "$(long_phases | cut -d' ' -f4 | xargs)"
}
