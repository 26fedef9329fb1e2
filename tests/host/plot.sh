# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr

# curve SCRIPT PANEL: lines of x, value, least and most.
curve() {
	sed -n "/^\$curve$2_0 <</,/^END/{/^[0-9]/p}" "$1"
}

# svg_texts FILE: each text of a picture, by way of an XML parser.
svg_texts() {
	python3 -c '
import sys, xml.etree.ElementTree as tree
for text in tree.parse(sys.argv[1]).iter("{http://www.w3.org/2000/svg}text"):
    sys.stdout.buffer.write("".join(text.itertext()).strip().encode() + b"\n")' "$1"
}

setup() {
	plant pmusamp.data 'command=/usr/bin/sort big' 300x20000 700x5000+2500
}

test_the_ending_picks_the_format() {
	local name

	for name in a.png b.SVG c.pdf; do
		assert_status 0 pmusamp plot -o "$name"
		assert_equal "" "$stdout$stderr"
	done
	assert_equal PNG "$(head -c4 a.png | tail -c3)"
	assert_equal %PDF "$(head -c4 c.pdf)"
	assert_matches '^sort big$' "$(svg_texts b.SVG)"
	assert_matches '^Time \(ms\)$' "$(svg_texts b.SVG)"
	assert_status 2 pmusamp plot -o d.jpg
	assert_matches 'end its name in \.png, \.svg, \.pdf' "$stderr"
}

test_two_phases_show_in_text() {
	assert_status 0 pmusamp plot --size 60x40 -i - <pmusamp.data
	assert_matches '^ +2 \*{14,16}:? +\|' "$stdout"
	assert_matches '^[ 0-9.]+\| +:?\*{34,37} *$' "$stdout"
	assert_matches "^Kernel's share of cycles" "$stdout"
}

test_two_phases_over_time_and_instructions() {
	assert_status 0 pmusamp plot -o time.gp
	assert_equal "2 0.5" "$(curve time.gp 0 | awk '$1 < 2.9 || $1 > 3.1 { print $2 }' | uniq | xargs)"
	assert_equal "0 25" "$(curve time.gp 1 | awk '$1 < 2.9 || $1 > 3.1 { print $2 }' | uniq | xargs)"
	assert_status 0 pmusamp plot -o work.gp -x Instructions -e 'INSTRUCTIONS_U / cycles:u'
	assert_equal "2 0.666667" \
		"$(curve work.gp 0 | awk '$1 < 5.9 || $1 > 6.1 { print $2 }' | uniq | xargs)"
}

test_a_spike_in_a_million_rows_shows() {
	plant - 700000x10000 1x38000 299999x10000 | pmusamp plot -i - -o spike.gp
	assert_equal "7.0 3.8" "$(curve spike.gp 0 | awk '$4 != 1 { printf "%.1f %s\n", $1, $4 }' | uniq)"
}

test_lost_and_throttled_stretches_are_marked() {
	plant marked.data 200x10000 lost 100x10000 400x10000 throttled 200x10000 100x10000
	assert_status 0 pmusamp plot marked.data --size 60
	assert_matches '\+-{8,10}L{5,7}-{18,20}T{10,12}-{3,5}\+' "$stdout"
	assert_status 0 pmusamp plot marked.data -o marked.svg
	assert_equal 2 "$(svg_texts marked.svg | grep -cxE 'lost|throttled')"
	assert_status 0 pmusamp plot -o clean.svg
	assert_no_match 'lost|throttled' "$(svg_texts clean.svg)"
}

test_filters_pick_rows() {
	plant two.data 100x10000 thread=1,101,worker 100x30000 100x20000
	assert_status 0 pmusamp plot two.data -o a.gp -C 0
	assert_equal 1 "$(curve a.gp 0 | cut -d' ' -f2 | uniq)"
	assert_status 0 pmusamp plot two.data -o a.gp --comm worker --to 2ms
	assert_equal 3 "$(curve a.gp 0 | cut -d' ' -f2 | uniq)"
	assert_status 0 pmusamp plot two.data -o a.gp --from 2ms
	assert_equal "2 2 2 2" "$(curve a.gp 0 | head -1)"
	assert_status 1 pmusamp plot two.data -t 7
	assert_matches "none of the trace's [0-9,]+ rows passes the filters" "$stderr"
	assert_matches 'no rows to plot' "$stderr"
}

# shellcheck disable=SC1003,SC2016 # none of it is to be expanded
test_hostile_titles_and_names_stay_text() {
	local title titles=('`touch ran`' '"; system "touch ran"; "' "'; system 'touch ran'; '"
		'@x a_b^c {/Bold d} \n \' '<b>&amp; &#x41; &#x %s' '$curve0_0 é # 日本')

	for title in "${titles[@]}"; do
		assert_status 0 pmusamp plot -o '|touch ran;`touch ran`.svg' --title "$title"
		svg_texts '|touch ran;`touch ran`.svg' | grep -qxF -- "$title" || fail "lost: $title"
		assert_status 0 pmusamp plot --title "$title"
		assert_equal "$title" "${stdout%%$'\n'*}"
	done
	plant odd.data command=$'a\nsystem "touch ran"\e[2J\xff' 10x10000
	assert_status 0 pmusamp plot odd.data
	assert_equal 'a\x0asystem "touch ran"\x1b[2J\xff' "${stdout%%$'\n'*}"
	[[ ! -e ran ]] || fail "text was run as a command"
}

test_wrong_calls_name_the_cure_and_keep_the_old_picture() {
	echo old >a.png
	assert_status 2 pmusamp plot -o a.png -e cache-misses
	assert_matches "'cache-misses' was not counted in this trace, which has cycles:u, cycles:k, instr" "$stderr"
	assert_status 2 pmusamp plot -o a.png -e ipc,ipc,ipc,ipc,ipc,ipc,ipc,ipc,ipc
	assert_matches '1 to 8 panels' "$stderr"
	assert_status 2 pmusamp plot -o a.png --size 1920x1080
	assert_matches 'centimetres' "$stderr"
	assert_status 1 pmusamp plot -o a.png -x instructions:k
	assert_status 1 env PATH=/nonexistent "$(type -P pmusamp)" plot -o a.png
	assert_matches 'apt install gnuplot-nox' "$stderr"
	assert_equal old "$(<a.png)"
}

test_a_failure_of_gnuplot_is_reported() {
	printf '#!/bin/sh\necho "line 3: unknown terminal" >&2; exit 1\n' >gnuplot
	chmod +x gnuplot
	PATH=$PWD:$PATH assert_status 1 pmusamp plot -o a.png
	assert_matches 'gnuplot failed \(line 3: unknown terminal\)' "$stderr"
	[[ ! -e a.png ]] || fail "a.png was left behind"
}

test_one_row_and_an_empty_panel_can_be_drawn() {
	plant one.data 1x10000
	assert_status 0 pmusamp plot one.data -e +ipc:k -o one.svg
	assert_matches '^Kernel IPC$' "$(svg_texts one.svg)"
	assert_status 0 pmusamp plot one.data -e ipc:k
	assert_matches '^Kernel IPC' "$stdout"
}

test_phases_are_shaded_and_named() {
	plant a.data in=/none/parse 600x20000 in=/none/a_long_name 50x5000 in=/none/solve 350x5000
	assert_status 0 pmusamp plot a.data -o a.svg
	assert_equal '1 parse;3 solve;Phases: a_long_name (2)' \
		"$(svg_texts a.svg | grep -E '^([123] |Phases)' | sort | paste -sd';')"
	assert_status 0 pmusamp plot a.data -o a.gp -x instructions
	assert_equal '12 12.25' "$(sed -n 's/^set arrow from \([0-9.]*\),.*/\1/p' a.gp | xargs)"
	assert_status 0 pmusamp plot a.data --from 1ms --size 60
	assert_matches '^Phases +\|A parse +\|B *\|C solve$' "$stdout"
	assert_status 0 pmusamp plot a.data -o a.svg --no-phases
	assert_no_match 'parse|Phases' "$(svg_texts a.svg)"
}

test_a_straggler_shows_in_its_lane() {
	plant a.data 250x10000 thread=1,101,slow 750x10000+5000
	assert_status 0 pmusamp plot a.data --by TID --size 60
	assert_matches '^main 100 #{12,14} +\|' "$stdout"
	assert_matches '^slow 101 \| {10,12}#{35,38} *$' "$stdout"
	assert_status 0 pmusamp plot a.data --by cpu -o a.gp
	assert_matches '^10 1 1 0\.5$' "$(<a.gp)"
	assert_matches '"CPU 1"' "$(<a.gp)"
	assert_status 2 pmusamp plot a.data --by symbol
	assert_matches 'no lane for it; pick from comm, pid, tid, cpu' "$stderr"
}

test_too_many_threads_share_a_lane() {
	local words=() tid

	for tid in {1001..2100}; do
		words+=("thread=0,$tid,w" "$((tid == 1500 ? 100 : 1))x10000")
	done
	plant a.data "${words[@]}"
	assert_status 0 pmusamp plot a.data --by tid -o a.svg
	assert_equal 64 "$(svg_texts a.svg | grep -c '^w [0-9]*$')"
	assert_equal 2 "$(svg_texts a.svg | grep -cxE 'w 1500|others')"
}

test_a_label_that_is_too_long_for_the_side_goes_above() {
	assert_status 0 pmusamp plot -o a.gp --size 8.5x6 -e ipc,instructions:u/cycles:u
	assert_no_match rotate "$(<a.gp)"
	assert_status 0 pmusamp plot -o a.gp --size 8.5x6
	assert_equal 2 "$(grep -c rotate a.gp)"
}

test_the_peaks_can_be_left_out() {
	assert_status 0 pmusamp plot -o a.gp
	assert_equal 2 "$(grep -cE "with points|kernel's peak" a.gp)"
	assert_status 0 pmusamp plot -o a.gp --no-peaks
	assert_no_match "with points|kernel's peak" "$(<a.gp)"
}
