# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

# The middle of the program has 200,000 divides, at 20 more cycles each.
test_diff_finds_the_stretch_that_was_made_slower() {
	local program=$TOP/build/tests/programs/stretch from to change

	load_module
	assert_status 0 pmusamp record --source module -o quick.data "$program"
	assert_status 0 pmusamp record --source module -o slow.data "$program" slow
	assert_status 0 pmusamp diff quick.data slow.data
	assert_no_match warning "$stderr"
	assert_matches '^ *([0-9.]+)M +([0-9.]+)M .* \+([0-9,]+) +\+[0-9.]+% +middle$' \
		"$(grep -A1 'symbols$' <<<"$stdout")"
	from=${BASH_REMATCH[1]} to=${BASH_REMATCH[2]} change=${BASH_REMATCH[3]//,/}
	note "from ${from}M to ${to}M instructions, $change cycles more"
	# The dynamic loader runs first.
	assert_matches '^4(\.[0-2][0-9]?)?$' "$from" "the stretch's start"
	assert_matches '^5(\.[0-2][0-9]?)?$' "$to" "the stretch's end"
	assert_near 4000000 "$change" 2% "the cycles lost"
}
