# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets $stdout and $stderr
#
# Data addresses, against a program with a known pattern. The tests of PEBS need the chip v6.

CAUSES=$TOP/build/tests/programs/causes

# record_pattern OPTION...: sets ${start[]} and ${pages[]} for each area, and $said.
record_pattern() {
	local name address count

	declare -gA start=() pages=()
	assert_status 0 pmusamp record -d "$@" "$CAUSES" data
	said=$stderr
	while read -r name address count; do
		start[$name]=$((address))
		pages[$name]=$count
	done <<<"$stdout"
}

# inside NAME: those lines of $stdout whose first field is in that area, with it as a page's number.
inside() {
	awk -F, -v start="${start[$1]}" -v pages="${pages[$1]}" '/^0x/ {
		for (i = 3; i <= length($1); i++)
			address = (i > 3) * address * 16 + index("123456789abcdef", substr($1, i, 1))
		if (address >= start && address < start + pages * 4096)
			print int((address - start) / 4096), substr($0, length($1) + 2)
	}' <<<"$stdout"
}

test_faults_follow_the_pattern() {
	local name

	record_pattern -e +page-faults
	assert_status 0 pmusamp export --fields addr,data
	assert_equal "$(seq -f '%g table' 0 255)" "$(inside table)" "the table's faults, in order"
	assert_equal "$(seq -f '%g [anon]' 127 -1 0)" "$(inside '[anon]')" "the mapping's"
	for name in '[heap]' '[stack]'; do
		assert_equal "$name" "$(inside "$name" | cut -d' ' -f2 | sort -u)" "the name"
		assert_near "${pages[$name]}" "$(inside "$name" | wc -l)" 2 "the faults of $name"
	done
}

test_faults_by_data_and_by_page() {
	record_pattern -e page-faults
	assert_status 0 pmusamp report --csv --sort data
	assert_matches '^table,[0-9.]+,256,256,' "$stdout"
	assert_status 0 pmusamp report --csv --sort page
	assert_equal 256 "$(inside table | grep -c ',1,1,')" "the table's pages that had one fault"
	assert_status 0 pmusamp plot -o addresses.gp
	assert_matches "table, MiB from $(printf %#x "${start[table]}"): 4.% of samples" "$(<addresses.gp)"
}

test_faults_stand_in_for_accesses() {
	record_pattern -c 4
	assert_matches 'the addresses are those of page faults' "$said"
	assert_status 0 pmusamp export --fields addr
	assert_equal 64 "$(inside table | wc -l)" "the table's samples"
}

test_faults_are_the_only_other_trigger() {
	assert_status 2 pmusamp record -d -I 1ms true
	assert_matches "a timer's samples have no data address" "$stderr"
	assert_status 2 pmusamp record -d --every instructions=1M true
	assert_matches "samples on 'instructions' have no data address" "$stderr"
	assert_status 0 pmusamp record true
	assert_status 1 pmusamp report --sort page
	assert_matches "no data addresses; take them with 'pmusamp record -d'" "$stderr"
}

with_caches() {
	fix_rate_limit
	allow_kernel_message 'NMI handler .* took too long'
	labctl set caches 1
}

# The table is stored to once and loaded three times, in 16,384 lines. It is twice the last cache.
test_pebs_samples_loads_and_stores() {
	with_caches
	record_pattern -e mem-loads:u,mem-stores:u -c 499,499
	assert_status 0 pmusamp export --fields addr,trigger,level,latency,data
	assert_between 97 100 "$(inside table | grep -c ' mem_loads_u,RAM,1[0-9][0-9],table$')" "loads from memory"
	assert_between 31 34 "$(inside table | grep -c ' mem_stores_u,L1,,table$')" "stores to newly cleared pages"
	assert_equal 2 "$(inside table | awk '/loads/ { falls += $1 < last; last = $1 } END { print falls }')" \
		"the times that the loads start over"
	assert_status 0 pmusamp report --csv --sort data
	assert_matches '^table,[0-9.]+,[0-9]+,([0-9]+),([0-9]+)' "$stdout"
	set -- "${BASH_REMATCH[@]}"
	assert_near 49152 "$2" 2% "the table's loads"
	assert_near 16384 "$3" 5% "its stores"
}

test_pebs_is_the_default() {
	with_caches
	record_pattern -c 9973
	assert_matches 'every 9,973 mem-loads and every 9,973 mem-stores' "$said"
	record_pattern --source pebs -c 499
	assert_status 0 pmusamp export --fields addr,level
	assert_between 96 100 "$(inside table | grep -c ' RAM$')" "loads from memory"
}
