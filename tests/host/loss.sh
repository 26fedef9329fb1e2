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

test_a_filter_says_what_it_could_not_place() {
	local view left='left out counts .*: 20,000 cycles_u, 60,000 instructions_u$'

	plant a.data 10x10000 thread=0,4294967295, lost 2x30000 thread=0,100,main 10x10000
	for view in export "export --bin 10us" "export -o a.pftrace" "plot -o a.gp"; do
		# shellcheck disable=SC2086 # the view is several words
		assert_status 0 pmusamp $view a.data --comm main
		assert_once "$left" "$stderr"
	done
	assert_matches '^# lost' "$(<a.gp)"
	assert_status 0 pmusamp export a.data --tid 100 --bin 10us --fields flags,cycles_u
	assert_equal ",10000 lost, ,10000" "$(sed 1d <<<"$stdout" | uniq | xargs)"

	assert_status 0 pmusamp export a.data --to 105us
	assert_once 'left out counts .*: 10,000 cycles_u, 30,000 instructions_u$' "$stderr"
	assert_status 0 pmusamp export a.data --from 115us
	assert_once 'took in lost counts .*: 10,000 cycles_u, 30,000 instructions_u$' "$stderr"
	assert_status 0 pmusamp export a.data --comm main --from 120us
	assert_no_match filters "$stderr"
}

test_a_flipped_bit_fails_every_view() {
	local view

	plant a.data 99x10000 1x70001
	python3 -c '
data = bytearray(open("a.data", "rb").read())
data[data.index((70001).to_bytes(4, "little")) + 3] ^= 0x40
open("bad.data", "wb").write(data)'
	for view in export "export --bin 1ms" report "plot -o a.gp" "diff a.data"; do
		# shellcheck disable=SC2086 # the view is several words
		assert_status 1 pmusamp $view bad.data
		assert_matches 'damaged: its rows add up to 1,074,801,825 instructions:u, but .* 1,060,001;' "$stderr"
	done
}
