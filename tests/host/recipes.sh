# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# The recipes that read a CSV. The others are in tests/guest/recipes.sh.

# shellcheck source=tests/recipe.sh
. "$TOP/tests/recipe.sh"

# One name looks like a missing value and one needs quotes. Sums pass 2^31, and rows differ in length.
setup() {
	plant run.data thread=0,100,NA in=/none/app 10x5000 10x1000+8000 \
		'thread=0,101,a,"b' 1000x3000000
	pmusamp export -i run.data -o run.csv
}

assert_ipc() {
	assert_matches '(^|[ |])NA[ |]+0\.50*$' "$stdout"
	assert_matches 'a,"b[ |]+300(\.0+)?$' "$stdout"
}

test_into_pandas() {
	snippet recipes.md "Into pandas" >recipe.py
	assert_status 0 /usr/bin/python3 recipe.py
	assert_ipc
}

test_functions_into_pandas() {
	plant run.data in=/none/app switch 20x5000+5000 10x5000 in=/none/lib 10x5000
	pmusamp export -i run.data --by symbol -o functions.csv
	snippet recipes.md "Into pandas" 2 >recipe.py
	assert_status 0 /usr/bin/python3 recipe.py
	assert_matches '^app +\[unknown\] +50\.0$' "$stdout"
	assert_matches '^\[kernel\] +\[unsampled\] +25\.0$' "$stdout"
	assert_status 0 pmusamp report -i run.data --csv --sort dso
	assert_matches '^app,50\.0000,' "$stdout"
}

test_into_r() {
	snippet recipes.md "Into R" >recipe.r
	assert_status 0 Rscript recipe.r
	assert_ipc
}

fetch_duckdb() {
	micromamba create --quiet --yes --prefix "$PWD/root" --override-channels --channel conda-forge duckdb-cli
}

test_into_duckdb() {
	if ! command -v duckdb >/dev/null; then
		command -v micromamba >/dev/null ||
			skip "Debian 12 has no DuckDB, and there is no micromamba to fetch conda-forge's"
		time_limit 600
		# shellcheck source=tests/lab/common.sh
		. "$TOP/tests/lab/common.sh"
		cached duckdb fetch_duckdb
		PATH=$PATH:$CACHE/duckdb/root/bin
	fi
	assert_status 0 duckdb -list -c "$(snippet recipes.md "Into DuckDB")"
	assert_ipc
}

test_every_recipe_is_run() {
	local heading number

	while read -r number heading; do
		((number > 1)) || number=
		grep -qE "\"$heading\"${number:+ $number}" "$TOP"/tests/{host,guest}/*.sh ||
			fail "no test runs block ${number:-1} of '$heading'"
	done < <(awk '/^## / { heading = substr($0, 4); n = 0 } /^```./ { print ++n, heading }' \
		"$TOP"/Documentation/guide/{recipes,tutorial}.md)
}
