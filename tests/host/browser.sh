# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# The browser of report and top, on a terminal that a tmux of our own provides.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"

setup() {
	need_perf_events
	nr_terminals=0
}

term() {
	tmux -u -S "socket$nr_terminals" -f /dev/null "$@"
}

# open COMMAND: runs it on a new terminal of 80 by 24, and notes how that is left.
open() {
	rm -f status
	# A server that is told to end takes clients for a while yet, and then drops them.
	nr_terminals=$((nr_terminals + 1))
	cat >session <<-EOF
		trap : INT QUIT
		ulimit -c 0
		stty -g >before
		$1
		code=\$?
		stty -g >after
		echo \$code >status
		exec sleep 60
	EOF
	term new-session -d -x 80 -y 24 "LC_ALL=C.UTF-8 bash session"
	defer term kill-server
}

shows() {
	screen=$(term capture-pane -p)
	some_line_matches "$1" "$screen"
}

# expect REGEX: waits until a line of the screen matches.
expect() {
	local try

	for ((try = 0; try < 200; try++)); do
		! shows "$1" || return 0
		pause 0.05
	done
	assert_matches "$1" "$screen" "the screen"
}

screen_and_cursor_are_back() {
	[[ $(term display -p '#{alternate_on} #{cursor_flag}') == "0 1" ]]
}

# The command ends with that status, and the terminal is as it found it.
assert_ends() {
	wait_until test -s status
	assert_equal "$1" "$(<status)" "the exit status"
	assert_equal "$(<before)" "$(<after)" "the terminal's settings"
	wait_until screen_and_cursor_are_back
}

# The pmusamp on the terminal, if it was run through "tracked".
tracked="bash -c 'echo \$\$ >pid; exec \"\$@\"' -"

test_enter_opens_libraries_then_functions_then_calls() {
	record -g -e +page-faults "$PROGRAMS/hot" dlopen 200 "$PROGRAMS/libhot.so"
	open "pmusamp report --no-children"
	expect '100.00% .* hot$'
	term send-keys Enter
	expect '% .* libhot.so$'
	term send-keys Enter
	expect '^pmusamp.data > hot > libhot.so$'
	expect '% .* in_library$'
	term send-keys Left Down Enter c
	expect '^children +self'
	expect '% .* late_library$'
	term send-keys Home Enter
	expect '%.*   in_library  libhot.so$'
	term send-keys Tab
	expect 'self +page-faults'
	expect '^Blurred, .*: use -e page-faults(:u)? -c 1$'
	term send-keys q
	assert_ends 0
}

test_search_finds_a_function_and_then_its_callers() {
	record -g "$PROGRAMS/hot" split 400
	open "pmusamp report"
	expect 'q quit'
	term send-keys C
	expect '^Only a function has callers'
	term send-keys -l '/ HEAqé'
	expect '^pmusamp.data > / HEAqé \(no match\)$'
	term send-keys BSpace BSpace v Enter
	expect '^pmusamp.data > / HEAv$'
	expect '% .* hot +hot +heavy$'
	assert_equal 1 "$(grep -c '% ' <<<"$screen")" "the lines found"

	term send-keys C
	expect '^pmusamp.data > hot > hot > heavy > callers$'
	expect 'q quit'
	assert_equal "heavy outer split main" "$(sed -n 4,7p <<<"$screen" | awk '{ print $(NF - 1) }' | xargs)"
	assert_matches '[^ ] {4}recurse  hot$' "$screen"
	term send-keys Down C
	expect '^pmusamp.data > hot > hot > outer > callers$'
	expect '[^ ] {4}split  hot$'
	term send-keys / l i g h t
	expect '% .* light$'
	term send-keys Escape
	expect ' > outer > callers$'
	term send-keys Left Left Left
	expect '^pmusamp.data$'
	term send-keys q
	assert_ends 0
}

test_help_is_on_two_keys() {
	local key

	record "$PROGRAMS/hot" split 20
	open "pmusamp report"
	for key in '?' h; do
		expect 'q quit'
		term send-keys "$key"
		expect '^/ +search'
		term send-keys q
	done
	term send-keys C
	expect '^No callers were recorded'
	term send-keys q
	assert_ends 0
}

test_a_trace_from_a_pipe_with_hostile_names() {
	cp "$PROGRAMS/hot" app
	record ./app named 100 $'\e[2J\xff日本'
	rm app
	open "cat pmusamp.data | pmusamp report -i -"
	expect '% .* \\x1b\[2J\\xff日本$'
	expect '^cannot read '
	term send-keys q
	assert_ends 0
	expect '^pmusamp: cannot read '
}

test_a_dumb_terminal_gets_the_table() {
	record "$PROGRAMS/hot" split 100
	open "TERM=dumb pmusamp report --percent-limit 10"
	assert_ends 0
	expect ' heavy$'
}

test_signals_leave_the_terminal_as_it_was() {
	local signal

	record "$PROGRAMS/hot" split 20
	for signal in INT TERM QUIT HUP; do
		open "$tracked pmusamp report"
		expect 'q quit'
		kill -s "$signal" "$(<pid)"
		assert_ends $((128 + $(kill -l "$signal")))
		term kill-server
	done
}

test_the_browser_ends_with_its_terminal() {
	record "$PROGRAMS/hot" split 20
	open "trap '' HUP; $tracked pmusamp report; touch ended; exit"
	expect 'q quit'
	term kill-server
	wait_until test -e ended
}

keys_are_on_row() {
	[[ $(term capture-pane -p | sed -n "$1p") == *"q quit" ]]
}

test_top_is_live_and_survives_resizes() {
	start_hot "$PROGRAMS/hot" split
	open "pmusamp top ${TIMER[*]} -d 0.2 -p $hot"
	expect '100.00% .* hot$'
	term send-keys Enter Enter
	expect '% .* heavy$'
	term resize-window -x 10 -y 2
	pause 0.3
	term resize-window -x 120 -y 40
	wait_until keys_are_on_row 40
	expect '% .* heavy$'

	kill -STOP "$hot"
	defer kill -CONT "$hot"
	expect '^0 samples'
	term send-keys q
	assert_ends 0
}

test_a_paused_top_keeps_its_table() {
	start_hot "$PROGRAMS/hot" split
	open "pmusamp top ${TIMER[*]} -d 0.2 -p $hot"
	expect '100.00% .* hot$'
	term send-keys p
	expect ' \(paused\)$'
	kill -STOP "$hot"
	defer kill -CONT "$hot"
	# Three more tables would have come by now, and the last would be empty.
	pause 0.7
	term send-keys Enter Enter
	expect '% .* heavy$'
	term send-keys p
	expect '^0 samples'
	assert_no_match paused "$screen"
	term send-keys q
	assert_ends 0
}

test_top_ends_at_ctrl_c() {
	start_hot "$PROGRAMS/hot" split
	open "pmusamp top ${TIMER[*]} -p $hot"
	expect 'q quit'
	term send-keys C-c
	assert_ends 0
}

test_top_leaves_a_commands_table_behind() {
	open "pmusamp top ${TIMER[*]} -d 30 --sort symbol sh -c '$PROGRAMS/hot split 200; exit 3'"
	assert_ends 3
	expect '% .* heavy$'
}

test_top_prints_tables_when_it_is_not_on_a_terminal() {
	start_hot "$PROGRAMS/hot" split
	assert_status 0 pmusamp top "${TIMER[@]}" -d 200ms -E 1 --timeout 1s -p "$hot"
	assert_at_least 2 "$(grep -c ' hot  *hot  *heavy$' <<<"$stdout")" "the number of tables"
	# The last table has what time was left, which may be one sample's.
	assert_no_match light "${stdout% s to *}"

	assert_status 0 bash -o pipefail -c "pmusamp top ${TIMER[*]} -q -d 0.1 -p $hot | head -1"
	assert_equal "" "$stderr"
	assert_status 2 pmusamp top -d 1ms
	assert_matches "'1ms' is too short" "$stderr"
}
