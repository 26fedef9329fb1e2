# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

options() {
	python3 "$TOP/tests/host/options.py" "$@"
}

test_the_listed_options_are_the_tools() {
	options table "$TOP/Documentation/commands.md"
}

test_command_lines_use_real_options() {
	local command

	for command in $(pmusamp --help | awk '/^  [a-z]/ { print $1 }'); do
		pmusamp "$command" --help >"$command.help"
	done
	shopt -s nullglob
	options uses "$TOP"/*.md "$TOP"/Documentation/*.md ./*.help
}

# shellcheck disable=SC2016 # Markdown's backticks
test_a_wrong_page_is_caught() {
	sed 's/--compress/--squeeze/' "$TOP/Documentation/commands.md" >page.md
	assert_status 1 options table page.md
	assert_equal $'page.md lacks record --compress\npage.md makes up record --squeeze' "$stderr"

	printf '%s\n' 'Try `plot -Z`.' '    sudo pmusamp record -aq -o - ./app --its-own | pmusamp export --nope' >page.md
	assert_status 1 options uses page.md
	assert_equal $'page.md: plot has no option -Z\npage.md: export has no option --nope' "$stderr"
}
