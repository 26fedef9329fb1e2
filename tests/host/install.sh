# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

in_checkout() {
	assert_status 0 env -u MAKEFLAGS make -s -C "$TOP" "$@"
}

commands() {
	pmusamp --help | awk '/^  [a-z]/ { print $1 }'
}

# completions LINE: what Tab offers at the end of LINE, sorted.
completions() {
	# shellcheck disable=SC2016 # for the inner shell
	bash -c '
		. /usr/share/bash-completion/bash_completion
		. "$TOP/build/pmusamp.bash"
		COMP_LINE=$1 COMP_POINT=${#1}
		# As readline splits it.
		read -r -a COMP_WORDS <<<"$(sed "s/[=:]/ & /g" <<<"$1")"
		[[ $1 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		_pmusamp 2>/dev/null
		printf "%s\n" "${COMPREPLY[@]}"' - "$1" | LC_ALL=C sort -u | xargs
}

test_install_and_uninstall() {
	local stage="$PWD/a stage" root command

	root=$stage/opt/x
	install -D /dev/null "$root/share/man/man1/another.1"
	in_checkout install DESTDIR="$stage" PREFIX=/opt/x
	assert_equal "$(pmusamp --version)" "$("$root/bin/pmusamp" --version)"
	assert_equal opt "$(ls "$stage")"
	cmp "$TOP/Documentation/guide/install.md" "$root/share/doc/pmusamp/Documentation/guide/install.md"
	bash -n "$root/share/bash-completion/completions/pmusamp"
	cc -fsyntax-only -I "$root/include" -include linux/pmusamp.h -x c /dev/null
	assert_matches '^-I/opt/x/include -L/opt/x/lib -lpmusamp' \
		"$(PKG_CONFIG_PATH=$root/lib/pkgconfig pkg-config --cflags --libs pmusamp)"
	cc -fsyntax-only -I "$root/include" -include pmusamp/region.h -x c /dev/null
	assert_equal "pmusamp_begin pmusamp_end" "$(nm -D --defined-only "$root/lib/libpmusamp.so" | cut -d' ' -f3 | xargs)"
	for command in $(commands); do
		assert_matches "pmusamp.-$command " "$(<"$root/share/man/man1/pmusamp.1")"
		assert_matches '^\.SH EXAMPLES' "$(<"$root/share/man/man1/pmusamp-$command.1")"
	done
	assert_matches '^.fB.-o.fR, .fB.-.-output' "$(<"$root/share/man/man1/pmusamp-record.1")"

	in_checkout uninstall DESTDIR="$stage" PREFIX=/opt/x
	assert_equal "$root/share/man/man1/another.1" "$(find "$stage" -type f -o -name '*pmusamp*')"
}

test_the_markers_build_in_strict_c_and_cxx() {
	local language

	echo 'void other(void) { pmusamp_begin("a"); }' >other.c
	echo 'void other(void); int main(void) { other(); pmusamp_end("a"); return 0; }' >main.c
	for language in "c -std=c89" "c -std=c11 -O2 -flto" "c -DPMUSAMP_NO_REGIONS" "c++ -std=c++11"; do
		# shellcheck disable=SC2086 # several words
		cc -x $language -pedantic -Wall -Wextra -Werror -I "$TOP/include" -include pmusamp/region.h main.c other.c
		./a.out
		PMUSAMP_REGIONS=1:perf ./a.out
		PMUSAMP_REGIONS=2:later ./a.out
	done
}

test_a_prefix_may_start_with_a_tilde() {
	# shellcheck disable=SC2088 # make is to expand it
	HOME=$PWD in_checkout install PREFIX='~/local'
	[[ -x local/bin/pmusamp ]] || fail "the tool is not under the home directory"
}

test_the_module_needs_headers_to_install() {
	assert_status 2 make -s -C "$TOP" modules_install KDIR="$PWD/none" DESTDIR="$PWD/stage"
	assert_matches 'no kernel headers in .*/none: install' "$stderr"
	[[ ! -e stage ]] || fail "something was installed"
}

test_help_ends_with_examples() {
	local command

	for command in $(commands); do
		assert_status 0 pmusamp "$command" --help
		[[ $stdout =~ $'\nExamples:'($'\n  '[^$'\n']+)+$ ]] || fail "$command's help has no examples at its end"
		assert_equal "$(pmusamp --version)" "$(pmusamp "$command" --version)"
	done
}

test_one_release_is_named_everywhere() {
	local release

	release=$(pmusamp --version)
	assert_matches '^pmusamp [0-9]+\.[0-9]+\.[0-9]+$' "$release"
	assert_equal "$release" "pmusamp $(sed -n 's/^PACKAGE_VERSION="\(.*\)"/\1/p' "$TOP/dkms.conf")" dkms.conf
	assert_equal "$release" "$(sed -n '1s/(\(.*\)).*/\1/p' "$TOP/debian/changelog")" debian/changelog
	assert_matches "dkms install ${release/ //}\$" "$(<"$TOP/Documentation/guide/install.md")" install.md
}

test_the_tarball_has_the_sources() {
	[[ -e $TOP/.git ]] || skip "there is no repository to compare it with"
	in_checkout dist TARBALL="$PWD/sources.tar.gz"
	tar -tf sources.tar.gz | cut -d/ -f2- | LC_ALL=C sort >packed
	assert_equal "" "$(git -C "$TOP" ls-files | LC_ALL=C sort | LC_ALL=C comm -23 - packed)" "what is left out"
	assert_no_match '^(build|\.git)/' "$(<packed)"
}

test_completion() {
	in_checkout build/pmusamp.bash
	touch run.data
	assert_equal "record report" "$(completions 'pmusamp re')"
	assert_equal "--source" "$(completions 'pmusamp record -a -c 10k --so')"
	assert_equal "--sort" "$(completions 'pmusamp report --so')"
	assert_equal "auto module pebs perf" "$(completions 'pmusamp stat --source ')"
	assert_equal "module" "$(completions 'pmusamp stat --source=m')"
	assert_equal "cgroup comm cpu" "$(completions 'pmusamp export --by c')"
	assert_equal "+cycles,task-clock" "$(completions 'pmusamp record -e +cycles,task-c')"
	assert_equal "run.data" "$(completions 'pmusamp export -i ru')"
	assert_equal "run.data" "$(completions 'pmusamp diff ru')"
	assert_equal "" "$(completions 'pmusamp record -c ')"
	assert_equal "sha256sum" "$(completions 'pmusamp record -e cycles:u -- sha256s')"
	assert_equal "--recursive" "$(completions 'pmusamp stat -r 3 rm --recu')"
}
