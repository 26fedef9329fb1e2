# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Questions to run.csv, or to the file that $csv names, for tests. A CONDITION is
# awk's, with a row's cells as row["HEADING"]. No cell may hold a comma.

# over_rows PROGRAM: awk's, which also has the headings as heading[1] to heading[NF].
over_rows() {
	awk -F, 'NR == 1 { split($0, heading); next }
		 { for (i = 1; i <= NF; i++) row[heading[i]] = $i }
		 '"$1" "${csv:-run.csv}"
}

# cells COLUMN [CONDITION]: a line for each row.
cells() {
	over_rows "${2:-1} { print row[\"$1\"] }"
}

# total COLUMN [CONDITION]
total() {
	over_rows "${2:-1} { sum += row[\"$1\"] } END { printf \"%.0f\\n\", sum }"
}

# count_rows [CONDITION]
count_rows() {
	over_rows "${1:-1} { count++ } END { print count + 0 }"
}

# distinct COLUMN [CONDITION]: its values in order, on one line.
distinct() {
	over_rows "(${2:-1}) && !seen[row[\"$1\"]]++ { all = all (count++ ? \" \" : \"\") row[\"$1\"] }
		END { print all }"
}

# count_distinct COLUMN [CONDITION]
count_distinct() {
	count_rows "(${2:-1}) && !seen[row[\"$1\"]]++"
}
