# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Completion for pmusamp, on top of bash-completion. The build appends
# _pmusamp_options, which holds what scripts/options prints.

_pmusamp_offer() {
	mapfile -t COMPREPLY < <(compgen -W "$1" -- "$cur")
}

# _pmusamp_offer_in_list WORDS: for the last item of a list such as +a,b.
_pmusamp_offer_in_list() {
	local item=${cur##*[,+]}

	mapfile -t COMPREPLY < <(compgen -P "${cur%"$item"}" -W "$1" -- "$item")
	__ltrim_colon_completions "$cur"
}

# _pmusamp_offer_value COMMAND OPTION PLACEHOLDER
_pmusamp_offer_value() {
	case $1:$2:$3 in
	*:FILE) _filedir ;;
	plot:*:LIST) _pmusamp_offer_in_list "ipc cpi kernel" ;;
	*:-e:* | *:--event:* | *:--every:*)
		_pmusamp_offer_in_list "$("${words[0]}" list --names 2>/dev/null)" ;;
	*:METRICS) _pmusamp_offer_in_list "$("${words[0]}" list --metrics --names 2>/dev/null)" ;;
	*:PIDS) _pids ;;
	*:SOURCE) _pmusamp_offer "auto module perf pebs" ;;
	*:FORMAT) _pmusamp_offer "table csv jsonl perfetto perf trace" ;;
	*:KEYS) _pmusamp_offer_in_list "comm pid tid cpu region cgroup dso symbol mode entry page data level" ;;
	*\|*) _pmusamp_offer "${3//|/ }" ;;
	esac
}

_pmusamp() {
	local cur prev words cword split command option value i
	local -A commands=() takes=()

	_init_completion -s -n : || return
	# shellcheck disable=SC2154 # appended by the build
	while read -r command option value; do
		commands[$command]=
		[[ $command != "${words[1]}" ]] || takes[$option]=$value
	done <<<"$_pmusamp_options"

	command=${words[1]}
	if ((cword == 1)) || [[ $command == help ]]; then
		_pmusamp_offer "${!commands[*]} --help --version"
		return
	fi

	# In a command that can measure a program, the first plain word starts that program's line.
	if [[ -v takes[--no-inherit] || $command == doctor ]]; then
		for ((i = 2; i <= cword; i++)); do
			if [[ ${words[i - 1]} == -- || ${words[i]} != -* ]]; then
				# Unlike words, COMP_WORDS is split at colons and equals signs.
				COMP_WORDS=("${words[@]}") COMP_CWORD=$cword
				_command_offset "$i"
				return
			fi
			[[ ! ${takes[${words[i]}]-} ]] || i=$((i + 1))
		done
	fi

	if [[ ${takes[${prev:-none}]-} ]]; then
		_pmusamp_offer_value "$command" "$prev" "${takes[$prev]}"
	elif [[ $split == true ]]; then
		return
	elif [[ $cur == -* ]]; then
		_pmusamp_offer "$(printf '%s\n' "${!takes[@]}" | grep -e ^--)"
	elif [[ $command == list ]]; then
		_pmusamp_offer_value list -e LIST
	else
		_filedir
	fi
}

complete -F _pmusamp pmusamp
