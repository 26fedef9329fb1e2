# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What a test may call, in a guest or on the host. tests/lab/driver loads this
# before the test's file.
#
# A test is a function whose definition starts a line with "test_NAME()". It runs
# in a subshell with errexit, in an empty directory, after the file's "setup"
# function if it has one. $TOP is the checkout. In an assertion the expected
# value comes first, and a last, optional WHAT names the figure.

tell_driver() {
	echo "${*//$'\n'/ }" >&"${DRIVER_FD:?run tests with tests/run}"
}

fail() {
	local frame=0

	while [[ ${BASH_SOURCE[frame + 1]} == */guest/lib.sh ]]; do
		frame=$((frame + 1))
	done
	echo "${BASH_SOURCE[frame + 1]}:${BASH_LINENO[frame]}: $*" >&2
	# So that a failure counts even in a pipeline or a command substitution.
	tell_driver failed
	exit 1
}

# skip REASON
skip() {
	tell_driver skip "${*:?a skip needs a reason}"
	exit 0
}

# note TEXT: a measured figure, shown even when the test passes.
note() {
	tell_driver note "$*"
}

# time_limit SECONDS: from now, in place of the usual 60 on the guest's clock.
time_limit() {
	tell_driver limit "$1"
}

# expect_kernel_message REGEX: the test must log such a line, which is then no warning.
expect_kernel_message() {
	tell_driver expect "$1"
}

# allow_kernel_message REGEX: the test may log such a line.
allow_kernel_message() {
	tell_driver allow "$1"
}

# defer COMMAND...: run it when the test ends, however it ends; the last first.
defer() {
	deferred="${*@Q} || true; ${deferred-}"
	trap 'eval "$deferred"' EXIT
}

# assert_equal EXPECTED ACTUAL [WHAT]
assert_equal() {
	[[ $1 == "$2" ]] || fail "${3:-the value} is '$2', not '$1'"
}

need_integers() {
	local value

	for value in "${@:2}"; do
		[[ $value =~ ^-?(0|[1-9][0-9]*)$ ]] || fail "$1: '$value' is not an integer"
	done
}

# assert_between LEAST MOST ACTUAL [WHAT]
assert_between() {
	need_integers "${4:-the value}" "$1" "$2" "$3"
	(($1 <= $3 && $3 <= $2)) || fail "${4:-the value} is $3, not from $1 to $2"
}

# assert_at_least LEAST ACTUAL [WHAT]
assert_at_least() {
	need_integers "${3:-the value}" "$1" "$2"
	(($2 >= $1)) || fail "${3:-the value} is $2, less than $1"
}

# assert_at_most MOST ACTUAL [WHAT]
assert_at_most() {
	need_integers "${3:-the value}" "$1" "$2"
	(($2 <= $1)) || fail "${3:-the value} is $2, more than $1"
}

# assert_near EXPECTED ACTUAL TOLERANCE [WHAT]: TOLERANCE is a count, or like 0.05%.
assert_near() {
	local margin=$3 scale

	need_integers "${4:-the value}" "$1" "$2"
	if [[ $3 =~ ^([0-9]+)\.?([0-9]*)%$ ]]; then
		scale=$((100 * 10 ** ${#BASH_REMATCH[2]}))
		margin=$((10#${BASH_REMATCH[1]}${BASH_REMATCH[2]} * ${1#-} / scale))
	fi
	need_integers "the tolerance" "$margin"
	(($1 - margin <= $2 && $2 <= $1 + margin)) ||
		fail "${4:-the value} is $2, which is $(($2 - $1)) from $1; the tolerance is $3"
}

# assert_median LEAST MOST COMMAND...: for one that sets $error by comparing separate runs, which other
# work can disturb. The median of two to seven is within the bounds if most of them are.
assert_median() {
	local error within=0 beyond=()

	while ((within < 2 || within <= ${#beyond[@]})); do
		error=
		"${@:3}"
		need_integers "the error" "$1" "$2" "$error"
		if (($1 <= error && error <= $2)); then
			within=$((within + 1))
		else
			beyond+=("$error")
		fi
		((${#beyond[@]} < 4)) || fail "most errors were not from $1 to $2: ${beyond[*]}"
	done
}

# assert_matches REGEX TEXT [WHAT]: some line of TEXT matches. Groups are left in BASH_REMATCH.
assert_matches() {
	some_line_matches "$1" "$2" || fail "nothing matches /$1/ in ${3:-this}:"$'\n'"$2"
}

# assert_no_match REGEX TEXT [WHAT]
assert_no_match() {
	! some_line_matches "$1" "$2" || fail "/$1/ matches in ${3:-this}:"$'\n'"$2"
}

some_line_matches() {
	local line lines

	mapfile -t lines <<<"$2"
	for line in "${lines[@]}"; do
		[[ ! $line =~ $1 ]] || return 0
	done
	return 1
}

# run COMMAND...: never fails, and sets $status, $stdout and $stderr.
# shellcheck disable=SC2034 # for the test
run() {
	status=0
	"$@" >"$SCRATCH.out" 2>"$SCRATCH.err" || status=$?
	stdout=$(<"$SCRATCH.out")
	stderr=$(<"$SCRATCH.err")
}

# assert_status STATUS COMMAND...: as run, and the command must exit so.
assert_status() {
	run "${@:2}"
	((status == $1)) ||
		fail "'${*:2}' exited with $status, not $1"$'\n'"$stdout"$'\n'"$stderr"
}

# pause SECONDS: sleep, without starting a process.
pause() {
	read -r -t "$1" -u "${SILENT_FD:?}" _ || true
}

# wait_until COMMAND...: for ten seconds at most.
wait_until() {
	local try

	for ((try = 0; try < 500; try++)); do
		! "$@" || return 0
		pause 0.02
	done
	fail "gave up waiting for: $*"
}

# The rest is for guests alone.

# With parallel CPUs, times and the kernel's work depend on how busy the host is.
need_exact_time() {
	((!LAB_PARALLEL)) || skip "it needs the clock that counts instructions"
}

# Where perf's reservation does not cover the registers, the module holds each CPU with an event.
uses_placeholders() {
	[[ $LAB_CHIP =~ v6|lunarlake && ! $LAB_KERNEL =~ ^(5\.10|6\.1|6\.1-rt)$ ]]
}

# Where the stack lies can change the C library's start-up by a few instructions. With this, runs are alike.
fix_addresses() {
	sysctl -q kernel.randomize_va_space=0
}

# The kernel lowers perf's limit on the rate when interrupts seem slow, as they do by chance where CPUs
# take turns or go by the host's clock. This keeps the limit where it is.
fix_rate_limit() {
	sysctl -q kernel.perf_cpu_time_max_percent=0
}

# load_module [PARAMETER=VALUE...]: the driver unloads it after the test.
load_module() {
	insmod "${PMUSAMP_KO:?the module may be loaded only in a lab guest}" "$@"
}

# read_truth [CPU]: the model's tallies, as ${truth[NAME]}.
# shellcheck disable=SC2034,SC2120 # for the test
read_truth() {
	local name count

	declare -gA truth=()
	labctl dump "$@" >"$SCRATCH.truth"
	while read -r name count; do
		truth[$name]=$count
	done <"$SCRATCH.truth"
}

# as_nobody PROGRAM [ARG...]: runs a copy, with the workloads, since the checkout may be private.
as_nobody() {
	local bin=$SCRATCH.bin

	[[ -d $bin ]] || install -D -t "$bin" "$TOP"/build/tests/workloads/{workload,neighbour}
	[[ -e $bin/${1##*/} ]] || install "$(type -P "$1")" "$bin"
	PATH=$bin:$PATH setpriv --reuid=65534 --regid=65534 --clear-groups "${1##*/}" "${@:2}"
}

# assert_watchdog_runs: it really interrupts, whatever its sysctl says. This
# leaps past its period on CPU 0, so call it outside any measurement.
assert_watchdog_runs() {
	local before

	assert_equal 1 "$(</proc/sys/kernel/nmi_watchdog)" "the nmi_watchdog sysctl"
	before=$(labctl get nmis 0)
	# It is armed for 2^31 cycles at most, or for ten seconds with full-width writes.
	labctl leap 0 5100000000
	assert_at_least $((before + 1)) "$(labctl get nmis 0)" "the count of NMIs on CPU 0"
}
