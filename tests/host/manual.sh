# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

options() {
	python3 "$TOP/tests/host/options.py" "$@"
}

test_the_listed_options_are_the_tools() {
	options table "$TOP/Documentation/reference/commands.md"
}

test_command_lines_use_real_options() {
	local command

	for command in $(pmusamp --help | awk '/^  [a-z]/ { print $1 }'); do
		pmusamp "$command" --help >"$command.help"
	done
	shopt -s nullglob
	options uses "$TOP"/*.md "$TOP"/Documentation/*/*.md ./*.help
}

# shellcheck disable=SC2016 # Markdown's backticks
test_a_wrong_page_is_caught() {
	sed 's/--no-names/--nameless/' "$TOP/Documentation/reference/commands.md" >page.md
	assert_status 1 options table page.md
	assert_equal $'page.md lacks record --no-names\npage.md makes up record --nameless' "$stderr"

	printf '%s\n' 'Try `plot -Z`.' '    sudo pmusamp record -aq -o - ./app --its-own | pmusamp export --nope' >page.md
	assert_status 1 options uses page.md
	assert_equal $'page.md: plot has no option -Z\npage.md: export has no option --nope' "$stderr"
}

links() {
	python3 "$TOP/tests/host/links.py" "$@"
}

test_links_resolve() {
	links "$TOP"/*.md "$TOP"/Documentation/*/*.md
}

# shellcheck disable=SC2016 # Markdown's backticks
test_a_broken_link_is_caught() {
	printf '%s\n' "## The tool's \`-o\`" '```' '# Comment' '```' \
		'[a](#the-tools--o) [b](page.md#comment) [c](gone.md) [d](page.md)' >page.md
	assert_status 1 links page.md
	assert_equal $'page.md: no heading for page.md#comment\npage.md: no file for gone.md' "$stderr"
}

test_the_readme_lists_every_page() {
	local page

	for page in "$TOP"/Documentation/*/*.md; do
		grep -qF "](${page#"$TOP"/})" "$TOP/README.md" || fail "the README does not list $page"
	done
}

test_the_sources_name_real_pages() {
	local page pages

	cd "$TOP" || return
	pages=$(grep -rhoIE 'Documentation/[a-z/]+\.md' Makefile debian include module scripts tests user | sort -u)
	assert_matches 'install\.md' "$pages"
	for page in $pages; do
		[[ -e $page ]] || fail "a source file names $page, which does not exist"
	done
}
