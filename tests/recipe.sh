# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# For tests that run the manual's own text.

# snippet PAGE HEADING [N]: the Nth fenced block of that section of the guide, by default the first.
snippet() {
	awk -v heading="## $2" -v wanted="${3:-1}" '
		/^```/ { fenced = !fenced; blocks += fenced; next }
		!fenced && /^## / { section = $0; blocks = 0 }
		fenced && section == heading && blocks == wanted { print; found = 1 }
		END { exit !found }' "$TOP/Documentation/guide/$1" || fail "$1 has no block ${3:-1} under '$2'"
}
