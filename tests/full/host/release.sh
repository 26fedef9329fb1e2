# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# The released tool's commands and options are still taken. See ../check-release.

RELEASED=$TOP/build/release/pmusamp

setup() {
	[[ -x $RELEASED ]] || fail "there is no $RELEASED; run 'make check-release'"
}

# is_taken COMMAND OPTION [VALUE]: the tool knows it, and wants a value just if it did before.
is_taken() {
	# A flag gets as far as --version. An option with a value swallows that, and fails on the value
	# or on the next word. Either way, no capture starts on this machine.
	LC_ALL=C run pmusamp "$1" "$2" --version --=stop
	if [[ ${3-} ]]; then
		((status == 2)) && [[ ! $stderr =~ (unrecognized|invalid)\ option|\'$2\'\ is\ ambiguous ]]
	else
		((status == 0))
	fi
}

test_every_released_option_is_taken() {
	local command option value

	"$TOP/scripts/options" "$RELEASED" >released
	assert_matches '^record --output FILE$' "$(<released)"
	assert_matches '^stat -A$' "$(<released)"
	# The help names this alias only in passing.
	sed -n 's/^export /script /p' released >aliased
	while read -r command option value; do
		is_taken "$command" "$option" "$value" || echo "$command $option $value"
	done < <(cat released aliased) >refused
	assert_equal "" "$(<refused)" "what is no longer taken"
}

test_a_lost_option_would_be_noticed() {
	assert_status 1 is_taken record --no-such-flag
	assert_status 1 is_taken record --no-such-option FILE
	assert_status 1 is_taken no-such-command --help
	assert_status 1 is_taken record --quiet LEVEL
	assert_status 1 is_taken record --output
}
