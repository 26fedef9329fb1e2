# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# The names that a trace stores, and the places where names are found.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

setup() {
	need_perf_events
}

report() {
	assert_status 0 pmusamp report --csv --sort dso,symbol "$@"
}

assert_named() {
	report "$@"
	assert_no_match '^app,\[unknown' "$stdout"
	assert_matches '^app,heavy,' "$stdout"
	assert_equal "" "$stderr"
}

# A root in ./root with /app and its libraries.
make_root() {
	mkdir root
	ldd "$PROGRAMS/hot" | grep -o '/[^ ]*' | xargs cp -L --parents -t root
	cp "$PROGRAMS/hot" root/app
}

test_a_trace_reads_the_same_after_a_rebuild() {
	local call stacks

	for call in hot 'hot -z' hot-anonymous; do
		cp "$PROGRAMS/${call% *}" app
		# shellcheck disable=SC2046 # one word or none
		record -g $(grep -o ' -z' <<<"$call") ./app split 200
		stacks=$(pmusamp report --folded)
		assert_matches 'main;split;outer;heavy ' "$stacks"
		cp "$PROGRAMS/hot-fixed" app
		assert_named
		assert_equal "$stacks" "$(pmusamp report --folded -i - <pmusamp.data)"
		assert_equal 600 "$(stat -c %a pmusamp.data)"
	done
	assert_status 1 grep -c _ZN5space pmusamp.data
	report -i <(cat pmusamp.data)
	assert_matches 'app has changed.*through a pipe' "$stderr"
}

test_a_cut_trace_is_named_from_the_files() {
	cp "$PROGRAMS/hot" app
	record ./app split 200
	head -c "$(grep -abo heavy pmusamp.data | cut -d: -f1)" pmusamp.data >cut.data
	report -i cut.data
	assert_matches '^app,heavy,' "$stdout"
}

test_a_debug_link_is_followed() {
	local place program

	for program in hot hot-anonymous; do
		objcopy --only-keep-debug "$PROGRAMS/$program" app.dbg
		objcopy --strip-all --add-gnu-debuglink=app.dbg "$PROGRAMS/$program" app
		record ./app split 200
		mv app.dbg right
		assert_named

		# From here on the trace has no name for heavy().
		objcopy --only-keep-debug "$PROGRAMS/hot-fixed" app.dbg
		record ./app split 200
		report
		assert_no_match heavy "$stdout"
		for place in . .debug "root/usr/lib/debug/$(pwd -P)"; do
			mkdir -p root "$place"
			cp right "$place/app.dbg"
			assert_named --symfs root
			rm "$place/app.dbg"
		done
	done
}

test_a_stripped_file_has_addresses_for_addr2line() {
	local program first

	for program in hot hot-fixed; do
		objcopy --strip-all "$PROGRAMS/$program" app
		record ./app cxx 400
		rm app
		report
		assert_equal "" "$stderr"
		assert_matches '^app,(0x[0-9a-f]+),' "$(grep -m1 '^app,' <<<"$stdout")"
		first=${BASH_REMATCH[1]}
		assert_matches '^_ZN5space5Thing4workEl$' "$(addr2line -fe "$PROGRAMS/$program" "$first")"
		assert_status 0 pmusamp export --fields dso,symbol,file_address
		assert_matches "^app,$first,$first$" "$stdout"
		assert_equal 1 "$(pmusamp report --folded | grep -c '^app;\[app\] ')" "the folded lines"
		assert_no_match 0x "$(pmusamp diff --sort symbol pmusamp.data pmusamp.data)"
	done
}

test_jit_code_is_named_from_its_perf_map() {
	local map

	record --no-names -o bare.data "$PROGRAMS/hot" jit 400
	map=$stdout
	defer rm -f "$map"
	report -i bare.data
	assert_matches '^\[jit\],JS:\*hot @scope/a.js:1,' "$stdout"
	touch -d yesterday "$map"
	report -i bare.data
	assert_matches '^\[anon\],\[unknown\],' "$stdout"

	record "$PROGRAMS/hot" jit 400
	rm "$stdout"
	report
	assert_matches '^\[jit\],JS:\*hot @scope/a.js:1,' "$stdout"
}

test_a_chroot_that_has_exited() {
	((EUID == 0)) || skip "chroot takes root"
	make_root
	record chroot root /app split 200
	mv root elsewhere
	assert_named

	# Nothing names this root, and its process is gone before the tool looks.
	# shellcheck disable=SC2016 # for the shell that is measured
	record sh -c 'kill -STOP $PPID; chroot elsewhere /app split 200; kill -CONT $PPID'
	report
	assert_matches ' /app was out of reach.*--symfs' "$stderr"
	assert_named --symfs elsewhere
}

test_a_container_that_has_exited() {
	unshare -mpf mount -t tmpfs none /mnt 2>/dev/null || skip "namespaces are closed to this user"
	make_root
	# Its files are in a file system that goes with it. It lasts until the tool has seen them.
	cat >inside <<-'END'
		mount -t tmpfs none /mnt && cp -r root/* /mnt && mkdir /mnt/tmp || exit
		chroot /mnt /app split 100000000 &
		chroot /mnt /app jit 100000000 &
		until [ "$(grep -ao '/app\|//anon' pmusamp.data | sort -u | wc -l)" = 2 ]; do sleep 0.1; done
		sleep 0.3
	END
	record unshare -mpf sh inside
	report
	assert_matches '^app,heavy,' "$stdout"
	assert_matches '^\[jit\],JS:' "$stdout"
	assert_equal "" "$stderr"
}

test_symfs_has_the_build_that_was_measured() {
	cp "$PROGRAMS/hot" app
	record --no-names ./app split 200
	mkdir -p "copy/$(pwd -P)"
	mv app "copy/$(pwd -P)"
	assert_named --symfs copy
	assert_status 2 pmusamp report --symfs nowhere
	assert_matches "'nowhere' is not a directory" "$stderr"
}

test_kallsyms_names_the_kernel() {
	((EUID == 0)) || skip "sampling the kernel takes privilege"
	grep -q '^f.* _stext$' /proc/kallsyms || skip "the kernel's addresses are hidden"
	record "$PROGRAMS/hot" reads 20
	report
	assert_matches '^\[kernel\],[a-z_]' "$stdout"
	cp /proc/kallsyms copy
	assert_equal "$stdout" "$(pmusamp report --csv --sort dso,symbol --kallsyms copy)"
	sed -E '/ _(stext|etext|einittext)$/!s/ ([tT]) / \1 copied_/' /proc/kallsyms >copy
	report --kallsyms copy
	assert_matches '^\[kernel\],copied_' "$stdout"
	sed 's/^[0-9a-f]*/0000000000000000/' /proc/kallsyms >copy
	assert_status 2 pmusamp report --kallsyms copy
	assert_matches 'copy /proc/kallsyms as root' "$stderr"
}
