# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash source=tests/guest/lib.sh
#
# The protocol of --control, with software events. ../guest/ctlfd.sh checks the counts.
# shellcheck disable=SC2154,SC2016 # run sets variables; commands expand their own

setup() {
	perf stat -e task-clock:u true 2>/dev/null || skip "this user may not open perf events"
	mkfifo ctl ack
}

readonly stat=(pmusamp stat --source perf '-x,' -o counts -e faults:u)

test_the_answers_are_perfs() {
	local tool script='for c in "enable\n" "ping\n\0" disable; do printf "$c" >ctl; head -c 5 ack; done | od -An -c'

	for tool in perf pmusamp; do
		assert_status 0 $tool stat -e faults:u -D -1 --control fifo:ctl,ack bash -c "$script"
		assert_equal 'ack\n\0ack\n\0ack\n\0' "${stdout//[$' \n']}" "the answers of $tool"
	done
}

test_descriptors_serve_and_stop_ends_the_command() {
	assert_status 143 "${stat[@]}" -D -1 --control fd:7,8 \
		sh -c 'echo " Enable " >&7; head -c 5 <&8; env true; echo stop >&7; exec sleep 100' 7<>ctl 8<>ack
	assert_matches '^[1-9][0-9]*,,faults:u' "$(<counts)"
}

test_nothing_is_counted_without_an_enable() {
	assert_status 0 "${stat[@]}" -D -1 --control fifo:ctl true
	assert_matches "no 'enable' came" "$stderr"
	assert_matches '^<not counted>,,faults:u' "$(<counts)"
	assert_status 143 pmusamp record --source perf -e task-clock -I 1ms -D -1 --control fifo:ctl --timeout 50ms sleep 100
	assert_status 0 pmusamp export --fields tid
	assert_equal tid "$stdout"
}

test_an_interval_that_is_disabled_has_no_count() {
	assert_status 0 "${stat[@]}" -I 20 --control fifo:ctl,ack \
		sh -c 'echo disable >ctl; head -c 5 ack; until grep -qs "not counted" counts; do sleep 0.02; done'
	# Intervals may pass before the command gets a CPU.
	assert_matches '^[0-9.]+,[1-9][0-9]*,,faults:u' "$(grep -m1 -v '^[0-9.]*,0,' counts)"
	assert_matches '^[0-9.]+,<not counted>,,faults:u' "$(tail -1 counts)"
}

test_an_unknown_command_is_told_at_once() {
	"${stat[@]}" --control fifo:ctl,ack \
		sh -c 'printf "snap\033shot\n" >ctl; until grep -q "not a command" said; do sleep 0.02; done' 2>said
	assert_matches "'snap\\\\x1bshot' is not a command" "$(<said)"
}

test_a_writer_may_leave_and_answers_may_go_unread() {
	assert_status 0 "${stat[@]}" --control fd:0 sleep 0.05 <<<ping
	assert_status 143 "${stat[@]}" --control fifo:ctl,ack sh -c 'yes ping | head -n 14000 >ctl; echo stop >ctl; exec sleep 100'
}

test_a_wrong_channel_is_refused() {
	local case

	touch plain
	for case in "ctl=neither fifo" "fifo:a,b,c=neither fifo" "fifo:missing=mkfifo" "fifo:ctl,plain=not a FIFO" \
		"fifo:ctl,./ctl=give two" "fd:77=not open for reading" "fd:x=not the number"; do
		assert_status 2 pmusamp stat --control "${case%=*}" touch ran
		assert_matches "${case#*=}" "$stderr"
	done
	for case in --passes --regions --source=pebs; do
		assert_status 2 pmusamp record --control fifo:ctl $case touch ran
		assert_matches "drop .*${case%=*}" "$stderr"
	done
	[[ ! -e ran ]] || fail "the command ran"
}
