# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2154 # run sets $stdout and $stderr
#
# report, on programs whose answers are known.

# shellcheck source=tests/programs/hot.sh
. "$TOP/tests/programs/hot.sh"
# shellcheck source=tests/guest/csv.bash
. "$TOP/tests/guest/csv.bash"

setup() {
	need_perf_events
}

by() {
	assert_status 0 pmusamp report --csv --sort "$@"
}

# The percentage of pmusamp.data's time that is in user mode. The kernel has the more of it
# the more often other programs preempt ours, so bounds are set on the rest.
user_share() {
	local share

	share=$(pmusamp report --csv --sort mode 2>/dev/null | sed -n 's/^user,\([0-9]*\).*/\1/p')
	assert_between 50 100 "$share" "the share of user mode"
	echo "$share"
}

# assert_user_share LEAST MOST LINE: as assert_share, in percent of the time in user mode.
assert_user_share() {
	local user

	user=$(user_share)
	assert_share $(($1 * user / 100)) $(($2 * (user + 1) / 100)) "$3"
}

test_the_hot_function_is_found_wherever_it_is_linked() {
	local program

	for program in hot hot-fixed hot-anonymous; do
		record "$PROGRAMS/$program" split 1600
		by comm,dso,sym
		assert_user_share 62 85 "$program,$program,heavy"
		assert_user_share 15 35 "$program,$program,light"
		assert_equal "" "$stderr"
	done
}

test_a_library_that_is_loaded_late() {
	record "$PROGRAMS/hot" dlopen 1600 "$PROGRAMS/libhot.so"
	by dso,symbol
	assert_user_share 55 90 libhot.so,in_library
}

test_a_child_before_and_after_its_exec() {
	record "$PROGRAMS/hot" exec 600 "$PROGRAMS/hot-fixed"
	by comm,dso,symbol
	assert_share 25 75 hot,hot,light
	assert_share 25 75 hot-fixed,hot-fixed,space::Thing::work
}

test_a_thread_that_outlives_the_first() {
	record "$PROGRAMS/hot" leave 1600
	by symbol
	assert_user_share 62 85 heavy
}

test_the_vdso() {
	record "$PROGRAMS/hot" vdso 400
	by dso
	assert_share 5 100 "[vdso]"
	assert_equal "" "$stderr"
}

test_a_process_that_ran_before() {
	start_hot "$PROGRAMS/hot" split
	record -p "$hot" --timeout 1s
	by pid,symbol
	assert_user_share 62 85 "$hot,heavy"
}

test_a_process_whose_first_thread_had_left_before() {
	"$PROGRAMS/hot" leave 100000000 &
	hot=$!
	defer kill "$hot"
	wait_until grep -q '^State:.*zombie' "/proc/$hot/status"
	record -p "$hot" --timeout 1s
	by symbol
	assert_user_share 62 85 heavy
}

test_whole_cpus() {
	((EUID == 0)) || skip "measuring whole CPUs takes privilege"
	start_hot "$PROGRAMS/hot" cxx
	record -a "$PROGRAMS/hot-fixed" split 400
	by comm,symbol
	assert_matches '^hot,space::Thing::work,' "$stdout"
	assert_matches '^hot-fixed,heavy,' "$stdout"
}

test_other_processes_stay_out_of_the_trace() {
	cp "$PROGRAMS/hot" bystander
	while :; do ./bystander split 1; done &
	defer kill $!
	record "$PROGRAMS/hot" split 200
	assert_status 0 grep -c libc pmusamp.data
	assert_status 1 grep -c bystander pmusamp.data
}

test_without_privilege() {
	local nobody=(setpriv --reuid=65534 --regid=65534 --clear-groups) place

	((EUID == 0)) || skip "every other test here runs without it"
	(($(</proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf events are for root only"
	place=$(mktemp -d)
	defer rm -r "$place"
	cp "$TOP/build/pmusamp" "$PROGRAMS"/{hot,hot-fixed} "$place"
	chown 65534 "$place"
	cd "$place" || return
	assert_status 0 "${nobody[@]}" ./pmusamp record "${TIMER[@]}" -g ./hot exec 600 ./hot-fixed
	assert_status 0 "${nobody[@]}" ./pmusamp report --csv --sort dso,symbol
	assert_share 25 75 hot,light
	assert_share 25 75 hot-fixed,space::Thing::work
	assert_status 0 "${nobody[@]}" ./pmusamp report --folded
	assert_matches '^hot;.*main;.*light [0-9]+$' "$stdout"
}

test_a_rebuilt_program_is_noticed() {
	local program

	for program in hot hot-anonymous; do
		cp "$PROGRAMS/$program" app
		record --no-names ./app split 200
		cp "$PROGRAMS/hot-fixed" app
		by dso,symbol
		assert_user_share 85 100 "app,[unknown]"
		assert_equal 1 "$(grep -c '/app has changed' <<<"$stderr")" "the number of warnings"
	done
}

test_a_deleted_program_is_named_once_it_is_back() {
	cp "$PROGRAMS/hot" app
	record --no-names ./app split 200
	rm app
	by dso,symbol
	assert_matches 'cannot read .*/app \(No such file' "$stderr"
	cp "$PROGRAMS/hot" app
	by dso,symbol
	assert_user_share 55 90 app,heavy
}

test_lost_mappings_are_said() {
	local said

	record "$PROGRAMS/hot" flood 0
	assert_matches '([0-9,]+ records of mappings were lost)' "$stderr"
	said=${BASH_REMATCH[1]}
	by symbol
	assert_matches " $said" "$stderr" "what report said"
}

test_hostile_names_stay_text() {
	local option

	objcopy --redefine-sym heavy=$'=a;b,"c\e[2J\xff' "$PROGRAMS/hot" $'x\ny'
	record ./$'x\ny' named 200 $'\e]0;t\a,\n'
	for option in --stdio --csv --folded; do
		pmusamp report "$option" >out 2>&1
		assert_status 1 env LC_ALL=C grep '[^ -~]' out
	done
	assert_matches '^\\x1b]0:t\\x07,\\x0a;=a:b,"c\\x1b\[2J\\xff [0-9]+$' "$(<out)"
	by symbol
	assert_user_share 55 90 "\"'=a;b,\"\"c\\x1b[2J\\xff\""
}

test_every_count_is_in_the_table() {
	local keys total

	record -e +page-faults:u sh -c "$PROGRAMS/hot split 50 | cat; sleep 0.01"
	total=$(pmusamp export --fields page_faults_u | awk '{ sum += $1 } END { print sum }')
	assert_at_least 100 "$total"
	for keys in comm tid,cpu dso,sym mode; do
		by "$keys"
		assert_equal "$total" "$(awk -F, 'NR == 1 { while (++n < NF && $n != "page_faults_u"); }
			{ sum += $n } END { print sum }' <<<"$stdout")" "the sum by $keys"
	done
}

test_a_blurred_ranking_says_so_in_every_form() {
	local form advice="blurred.* run: pmusamp record -e page-faults -c 1 -- .*/hot causes 300 'a b'$"

	assert_status 0 pmusamp record -e page-faults "${TIMER[@]}" "$PROGRAMS/hot" causes 300 'a b'
	assert_matches "${advice/faults/faults(:u)?}" "$stderr"
	for form in --stdio --csv --folded; do
		assert_status 0 pmusamp report "$form"
		assert_matches "${advice/faults/faults(:u)?}" "$stderr"
	done
	assert_status 0 pmusamp report --sort comm
	assert_no_match blurred "$stdout$stderr"
	by symbol -e task-clock
	assert_no_match blurred "$stderr"
	assert_status 0 pmusamp top -e page-faults "${TIMER[@]}" "$PROGRAMS/hot" causes 300
	assert_matches ' \(blurred\)$' "$stdout"
	assert_matches 'run: pmusamp top -e page-faults' "$stderr"
}

time_by_function() {
	over_rows '{ sum[row["dso"] " " row["symbol"]] += row["task_clock"] }
		END { for (name in sum) printf "%s %.0f\n", name, sum[name] }' | sort
}

test_export_by_symbol_has_what_report_has() {
	local call

	record -e +page-faults "$PROGRAMS/hot" pingpong 20000
	by dso,symbol
	assert_equal "$(csv=- time_by_function <<<"$stdout")" "$(pmusamp export --by ' SYM' | csv=- time_by_function)"
	assert_status 0 pmusamp export --by symbol --format jsonl
	assert_matches '"mode":"user","dso":"hot","symbol":"light"}$' "$stdout"
	for call in '--bin 10ms' '--bin 1ms --by tid' '--bin page-faults=7'; do
		# shellcheck disable=SC2086 # several words
		assert_equal "$(pmusamp export --by symbol | csv=- time_by_function)" \
			"$(pmusamp export --by dso,symbol $call | csv=- time_by_function | grep -v '^  0$')" "the sums of $call"
	done
	for call in '--bin 1ms --fields +dropped' '--by tid' '--fields +dur_ns' '--format perfetto'; do
		# shellcheck disable=SC2086 # two words
		assert_status 2 pmusamp export --by symbol $call
	done
}

test_report_takes_the_filters_of_export() {
	local filter

	record "$PROGRAMS/hot" exec 200 "$PROGRAMS/hot-fixed"
	for filter in '--from 20ms --to 60ms' '--comm hot-fixed' '--comm x,hot --from 5ms -C 0-8191'; do
		# shellcheck disable=SC2086 # several words
		by dso,symbol $filter
		# shellcheck disable=SC2086
		assert_equal "$(pmusamp export --by symbol $filter | csv=- time_by_function)" \
			"$(csv=- time_by_function <<<"$stdout")" "the lines of $filter"
	done
	by comm --comm hot-fixed
	assert_equal "comm hot-fixed" "$(cut -d, -f1 <<<"$stdout" | xargs)"
	by comm -p 1
	assert_matches 'rows passes the filters' "$stderr"
	assert_no_match 'record for longer' "$stderr"
	assert_status 2 pmusamp report --from 2s --to 1s
}

test_report_and_export_take_perfs_comms_and_force() {
	local command whole

	record "$PROGRAMS/hot" exec 200 "$PROGRAMS/hot-fixed"
	by comm --comms hot-fixed
	assert_equal "comm hot-fixed" "$(cut -d, -f1 <<<"$stdout" | xargs)"
	for command in report export; do
		whole=$(pmusamp $command)
		assert_status 0 pmusamp $command --force
		assert_equal "$whole" "$stdout" "$command --force"
		assert_status 0 pmusamp $command -f -c x,hot-fixed --from 1ms
		assert_equal "$(pmusamp $command --comm hot-fixed --from 1ms)" "$stdout" "$command -c"
		[[ $stdout != "$whole" ]] || fail "$command -c left nothing out"
	done
}

test_diff_matches_the_functions_of_two_builds() {
	objcopy --redefine-sym heavy=heavy.constprop.0.isra.1 "$PROGRAMS/hot-fixed" rebuilt
	record -o a.data "$PROGRAMS/hot" split 100
	record -o b.data ./rebuilt split 800
	assert_status 0 pmusamp diff --sort symbol a.data b.data --csv
	assert_matches '^symbol,task_clock_a,task_clock_b,task_clock_change,' "$stdout"
	assert_matches '^heavy,[1-9][0-9]+,[1-9][0-9]+,[1-9]' "$(sed -n 2p <<<"$stdout")"
	assert_matches '^light,' "$(sed -n 3p <<<"$stdout")"
	assert_equal "$(pmusamp report b.data --csv --sort symbol | csv=- over_rows '{ sum += row["task_clock"] } END { printf "%.0f", sum }')" \
		"$(csv=- over_rows '{ sum += row["task_clock_b"] } END { printf "%.0f", sum }' <<<"$stdout")"
	assert_status 1 pmusamp diff a.data b.data
	assert_matches 'compare their functions with --sort symbol' "$stderr"
}

test_call_trees() {
	record -g "$PROGRAMS/hot" split 1600
	by symbol
	assert_share 0 2 split
	assert_share 90 100 split 2
	assert_share 62 85 outer 2
	assert_share 15 35 recurse 2

	assert_status 0 pmusamp report
	assert_matches '^children +self ' "$stdout"
	assert_matches '%.*      outer  hot$' "$stdout"
	assert_status 0 pmusamp report --no-children --sort symbol
	assert_matches ' heavy$' "$(grep -A1 -m1 '^ *share' <<<"$stdout")"

	assert_status 0 pmusamp report --folded
	assert_matches '^hot;.*main;split;outer;heavy [0-9]+$' "$stdout"
	assert_matches '^hot;.*main;split;(recurse;){4}heavy [0-9]+$' "$stdout"
	assert_no_match '[^0-9]$' "$stdout"
}

test_the_call_graph_option_shapes_the_tree() {
	local usual least

	record -g "$PROGRAMS/hot" split 400
	usual=$(pmusamp report)
	assert_equal "$usual" "$(pmusamp report -g pmusamp.data)"
	assert_equal "$usual" "$(pmusamp report -g ' Graph, 0.5, caller' --stdio)"
	assert_equal "${usual%%$'\n\n# The call tree'*}" "$(pmusamp report --call-graph=none)"
	assert_equal "$(pmusamp report --folded)" "$(pmusamp report -g folded)"

	# Between the quarter that comes through recurse, and the half that comes through outer.
	least=$(((25 + $(user_share) / 2) / 2))
	assert_status 0 pmusamp report -g "$least"
	assert_matches '% .* outer  hot$' "$stdout"
	assert_no_match '% .* recurse  hot$' "$stdout"
	assert_status 0 pmusamp report --no-children -g "graph,$least,callee"
	assert_equal "heavy,  outer,    split" "$(sed -nE 's/.*[0-9]m?s  ( *[a-z]+)  hot$/\1/p' <<<"${stdout#*callers, down to "$least"%}" |
		head -3 | paste -sd,)" "the callers in $stdout"

	record true
	assert_status 0 pmusamp report -g
	assert_matches 'no callers.*record with -g' "$stderr"
}

test_perfs_options_work_as_typed() {
	record "$PROGRAMS/hot" split 100
	assert_status 0 pmusamp report --stdio --sort=comm,dso --show-total-period -n
	assert_matches '^ *share +samples +task-clock +comm +dso$' "$stdout"
	assert_matches '% +[0-9,]+ +[0-9]+,[0-9]{3},[0-9]{3} +hot +hot$' "$stdout"
	assert_matches '^# +[0-9,]+  task-clock \(ns\)$' "$stdout"
	assert_status 0 pmusamp report -s SYM --percent-limit "$(($(user_share) / 2)),5 %"
	assert_no_match light "$stdout"
	assert_matches '% +[0-9.]+ms +heavy$' "$stdout"
}

test_pipes_and_compressed_traces() {
	local expected

	record -z "$PROGRAMS/hot" split 100
	expected=$(pmusamp report)
	assert_matches heavy "$expected"
	assert_equal "$expected" "$(pmusamp report -i - < <(cat pmusamp.data))"

	exec {closed}> >(:)
	wait $!
	pmusamp report 2>errors 1>&"$closed"
	assert_equal "" "$(<errors)"
	assert_status 1 sh -c 'pmusamp report >/dev/full'
	assert_matches 'No space left' "$stderr"
}

test_wrong_calls() {
	record true
	assert_status 2 pmusamp report --sort comm,line
	assert_matches "'line' is not a key; pick from comm" "$stderr"
	assert_status 2 pmusamp report -e cycles
	assert_matches "'cycles' was not counted in this trace, which has task-clock" "$stderr"
	assert_status 2 pmusamp report --percent-limit 101
	assert_status 2 pmusamp report --csv --folded
	assert_status 2 pmusamp report one two
	assert_status 1 pmusamp report -i missing.data
	assert_matches missing.data "$stderr"
}
