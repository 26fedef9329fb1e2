# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# What a trace has lost shows in every view of it.
# shellcheck disable=SC2154 # run sets variables

plant_trouble() {
	plant a.data 200x10000 lost 1x10000 100x10000 throttled 30x10000 100x10000
}

# assert_once REGEX TEXT
assert_once() {
	assert_equal 1 "$(grep -cE "$1" <<<"$2")" "the number of lines with '$1'"
}

test_every_view_gives_each_warning_once() {
	local trace view

	plant clean.data 431x10000
	plant_trouble
	# This one has no outcome to tell of its losses.
	head -c -500 a.data >cut.data
	for trace in a.data cut.data; do
		for view in export "export --bin 1ms" "export -o a.pftrace" report "report --csv" \
			"plot -o a.gp" "diff clean.data"; do
			# shellcheck disable=SC2086 # the view is several words
			assert_status 0 pmusamp $view "$trace"
			assert_once 'warning: .*a ring was full and 1 rows' "$stderr"
			assert_once 'warning: .*30 samples were throttled' "$stderr"
			[[ $trace == a.data ]] || assert_once 'warning: .*cut short' "$stderr"
		done
	done
	assert_status 0 pmusamp export clean.data
	assert_equal "" "$stderr"
}

test_files_carry_the_warnings() {
	local file

	plant_trouble
	pmusamp export a.data -o a.pftrace
	pmusamp plot a.data -o a.svg
	pmusamp plot a.data -o a.txt
	pmusamp diff a.data a.data -o diff.svg
	for file in a.pftrace a.svg a.txt; do
		assert_equal 1 "$(grep -ac '30 samples were throttled' "$file")" "the warnings in $file"
	done
	assert_equal 2 "$(grep -c 'Warning: [AB]: 30 samples were throttled' diff.svg)"
}
