# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Questions to run.csv, for tests. A CONDITION is awk's, with a row's cells as
# row["NAME"]. No cell may hold a comma.

# cells COLUMN [CONDITION]: a line for each row.
cells() {
	each_row "${2-}" "print row[\"$1\"]"
}

# total COLUMN [CONDITION]
total() {
	each_row "${2-}" "sum += row[\"$1\"]" 'printf "%.0f\n", sum'
}

# count_rows [CONDITION]
count_rows() {
	each_row "${1-}" 'count++' 'print count + 0'
}

# distinct COLUMN [CONDITION]: its values in order, on one line.
distinct() {
	each_row "${2-}" "if (!seen[row[\"$1\"]]++) all = all (count++ ? \" \" : \"\") row[\"$1\"]" 'print all'
}

each_row() {
	awk -F, "NR == 1 { split(\$0, names); next }
		{ for (i in names) row[names[i]] = \$i }
		${1:-1} { $2 }
		END { ${3-} }" run.csv
}
