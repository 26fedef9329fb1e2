# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout

# assert_cut TRACE FIELDS FILTER...: writes cut.data, whose raw rows must be those that the filters leave.
assert_cut() {
	assert_status 0 pmusamp export "$1" -o cut.data "${@:3}"
	pmusamp export "$1" --raw -F "+dropped,elapsed,mode,$2" "${@:3}" >filtered.csv 2>/dev/null
	assert_at_least 2 "$(wc -l <filtered.csv)" "the number of lines with ${*:3}"
	assert_status 0 pmusamp export cut.data --raw -F "+dropped,elapsed,mode,$2" -o cut.csv
	assert_equal "" "$(diff filtered.csv cut.csv | head)" "the difference with ${*:3}"
}

# assert_corrected_alike TRACE FILTER...: each of cut.data's totals is within its uncertainty of the filtered rows'.
assert_corrected_alike() {
	local name total uncertainty

	pmusamp export "$@" -F events --format jsonl >filtered.jsonl
	pmusamp info cut.data --json | jq -r '.rows | (.totals | keys[]) as $key | "\($key) \(.totals[$key]) \(.uncertainty[$key])"' >totals
	assert_at_least 1 "$(wc -l <totals)" "the number of columns"
	while read -r name total uncertainty; do
		assert_near "$(jq -s "map(.$name) | add" filtered.jsonl)" "$total" "$uncertainty" "$name with ${*:2}"
	done <totals
}
