# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Holds what perf makes of perf.data against what pmusamp makes of pmusamp.data.

# Both print "EVENT KEY... COUNT" for what is not 0, in order. Counts that belong to
# no function have their name in brackets for a dso, as they have in perf.
by_report() {
	pmusamp report --csv --no-children --sort "${1/dso/dso,symbol}" "${@:2}" |
		awk -F, -v keys="$1" -v events="$(pmusamp info --json | jq -r '.columns[] | .name, .event')" '
		NR == 1 {
			for (i = 1; i <= NF; i++)
				at[$i] = i
			nr_keys = split(keys, key)
			nr_events = split(events, event, "\n")
			next
		}
		{
			if ("dso" in at && ($at["dso"] == "[none]" || $at["symbol"] == "[unsampled]"))
				$at["dso"] = $at["symbol"]
			line = ""
			for (i = 1; i <= nr_keys; i++)
				line = line " " $at[key[i]]
			for (i = 1; i < nr_events; i += 2)
				sum[event[i + 1] line] += $at[event[i]]
		}
		END { for (line in sum) if (sum[line]) printf "%s %.0f\n", line, sum[line] }' | sort
}

by_perf() {
	perf report --stdio --no-children -g none -t , -F "period,$1" "${@:2}" | awk -F, '
		/^# Samples:/ { split($0, quoted, "\047"); event = quoted[2] }
		/^ *[0-9]/ {
			line = event
			for (i = 2; i <= NF; i++) {
				gsub(/^ *(\[[.k]\] )?| *$/, "", $i)
				line = line " " ($i == "[kernel.kallsyms]" ? "[kernel]" : $i)
			}
			sum[line] += $1
		}
		END { for (line in sum) printf "%s %.0f\n", line, sum[line] }' | sort
}

# assert_same_totals [FILTER...]: of each event. These come from the rows, and so owe nothing to the charges.
assert_same_totals() {
	assert_equal "$(pmusamp export --format jsonl -F events "$@" | jq -rs '
			. as $rows | .[0] | keys_unsorted[] as $key | [$rows[][$key]] | add | select(. > 0)')" \
		"$(perf report --stdio --sort comm -g none | sed -n 's/^# Event count (approx.): \([1-9]\)/\1/p')" "perf's totals"
}

# assert_same KEYS REGEX [FILTER...]: on the lines that match, of which there must be some.
assert_same() {
	local ours

	ours=$(by_report "$1" "${@:3}" | grep -E "$2") || fail "the report has no line for /$2/"
	assert_equal "" "$(by_perf "$1" | grep -E "$2" | diff - <(echo "$ours"))" "the difference between perf's sums by $1 and ours"
}
