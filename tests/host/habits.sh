# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# perf's options work, or are refused with advice. --dry-run and --version keep captures from starting.

test_lines_from_tutorials_are_accepted_or_get_advice() {
	local line words

	cp "$TOP/tests/traces/v1.data" pmusamp.data
	mkfifo ctl ack
	while read -r line; do
		[[ $line == [a-z]* ]] || continue
		eval "words=(${line%% => *})"
		[[ ! ${words[0]} =~ ^(stat|record|top)$ ]] || words=("${words[0]}" --dry-run "${words[@]:1}")
		if [[ $line == *' => '* ]]; then
			assert_status 2 pmusamp "${words[@]}"
			[[ $stderr == *"${line#* => }"* ]] || fail "'$line' got: $stderr"
		else
			assert_status 0 pmusamp "${words[@]}" </dev/null
		fi
	done <"$TOP/tests/host/perf-lines.txt"
}

test_every_option_of_the_installed_perf_is_ours_or_gets_advice() {
	local command option ours count=0

	for command in stat record report script top; do
		# getopt names every long option that an empty name could stand for.
		run pmusamp $command --=x
		ours=$stderr
		PERF_PAGER='cat' run perf $command -h
		while read -r option; do
			count=$((count + 1))
			[[ $option == --* && $ours == *"'$option'"* ]] && continue
			LC_ALL=C run pmusamp $command "$option" --version --=stop
			[[ $stderr == *"perf's $option is not supported: "* ]] && ((status == 2)) && continue
			[[ $option != --* && $stderr != *'invalid option'* ]] || echo "$command $option"
		done < <(sed -nE 's/^ {4}((-[[:alpha:]]),? | {4}|(-[[:alpha:]])$)(--[[:alnum:]_-]+)?.*/\2\3 \4/p' <<<"$stdout$stderr" | grep -oE '[^ ]+')
	done >bare
	assert_between 350 900 $count "the number of perf's options"
	assert_equal "" "$(<bare)" "what gets no advice"
}

test_abbreviations_of_the_first_release_keep_their_meaning() {
	local line

	for line in "stat --per" "stat --a" "stat --int 100" "stat --re 1" "stat --m=5" "stat --js" "stat --s perf" \
		"record --call" "record --d 5" "record --no" "record --keep" "top --re=2"; do
		# shellcheck disable=SC2086 # several words
		assert_status 0 pmusamp $line --dry-run
	done
	assert_status 2 pmusamp stat --per -A --dry-run
	assert_matches 'ways to divide' "$stderr"
	assert_status 0 pmusamp report --f --version
	assert_status 0 pmusamp diff --ti=x --version
}

test_only_options_are_taken_for_options() {
	assert_status 0 pmusamp stat --dry-run -o --table -x -v ./app --topdown -v
	assert_status 0 pmusamp stat --dry-run --pre --table -- --topdown
	assert_status 2 pmusamp report some.data --hier
	assert_matches "^pmusamp report: perf's --hierarchy is not supported: " "$stderr"
	assert_status 2 pmusamp stat --no-such-option
	assert_matches 'no-such-option' "$stderr"
	assert_status 0 pmusamp stat -h
	assert_matches '--per-core' "$stdout"
	assert_no_match '--topdown|--table' "$stdout"
}
