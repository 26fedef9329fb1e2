# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the lab's scripts share: the cache, and downloads from Debian.

LAB=$(cd "${BASH_SOURCE[0]%/*}" && pwd -P)
TOP=${LAB%/tests/lab}
CACHE=${PMUSAMP_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pmusamp}
mkdir -p "$CACHE/locks"
CACHE=$(cd "$CACHE" && pwd -P)
PATH=$PATH:/usr/sbin:/sbin

say() {
	echo "lab: $*" >&2
}

die() {
	say "$@"
	exit 1
}

# digest FILE...: a short name for the contents of the files.
digest() {
	cat "$@" | sha256sum | cut -c1-16
}

# locked NAME COMMAND...: several checkouts may use the cache at once.
locked() {
	(
		flock 9
		"${@:2}" 9>&-
	) 9>"$CACHE/locks/${1//\//-}"
}

fill_entry() {
	local dir=$CACHE/$1

	[[ ! -e $dir/.complete ]] || return 0
	"$TOP/scripts/deps" lab
	rm -rf "$dir"
	mkdir -p "$dir"
	cd "$dir" || exit
	"${@:2}" >&2
	touch "$dir/.complete"
}

# cached ENTRY COMMAND...: run COMMAND in an empty $CACHE/ENTRY, unless it has
# run there to its end before. Call it where errexit is in force.
cached() {
	[[ -e $CACHE/$1/.complete ]] || locked "$1" fill_entry "$@"
}

# mirror SUFFIX: where this machine gets its own release, or with "-security"
# that release's security updates.
mirror() {
	local release uri

	release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # apt expands these
	uri=$(apt-get indextargets --no-release-info --format '$(RELEASE) $(REPO_URI)' |
		sed -n -E "s/^($release|stable|oldstable)$1 //p" | sed -n 1p)
	echo "$uri"
}

# has_suite URI SUITE
has_suite() {
	/usr/lib/apt/apt-helper -qq -o "APT::Sandbox::User=$(id -un)" \
		download-file "$1/dists/$2/InRelease" "$PWD/apt/$2.release" &>/dev/null
}

# debian_source TYPE SUITE: a line for a sources.list.
debian_source() {
	local uri

	uri=$(mirror "")
	[[ $uri ]] || die "apt's sources name no Debian mirror; add one to /etc/apt/sources.list"
	if [[ $2 == *-security ]]; then
		local named

		# debootstrap names none, but many mirrors keep one beside the main archive.
		named=$(mirror -security)
		uri=${named:-${uri%/}-security}
		if [[ ! $named ]] && ! has_suite "$uri" "$2"; then
			say "Linux 6.12 needs a mirror of Debian's security updates in /etc/apt/sources.list"
			return
		fi
	fi
	echo "$1 [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $uri $2 main"
}

# debian_open TYPE:SUITE...: point debian_get and debian_cache at those suites.
# The lists live in ./apt, so this needs no root and leaves the machine's alone.
debian_open() {
	local source

	command -v apt-get >/dev/null ||
		die "this download needs apt; see 'Without apt' in Documentation/internals/lab.md"
	mkdir -p apt/lists/partial apt/cache apt/empty
	for source; do
		debian_source "${source%%:*}" "${source#*:}"
	done >apt/sources.list
	apt_options=(
		-q -o "Dir::Etc::SourceList=$PWD/apt/sources.list"
		-o "Dir::Etc::SourceParts=$PWD/apt/empty"
		-o "Dir::State::Lists=$PWD/apt/lists" -o Dir::State::status=/dev/null
		-o "Dir::Cache=$PWD/apt/cache" -o Acquire::Languages=none
		-o Acquire::Retries=3 -o "APT::Architecture=${ARCHITECTURE:-amd64}"
		-o "APT::Architectures=${ARCHITECTURE:-amd64}"
		-o "APT::Sandbox::User=$(id -un)"
	)
	debian_get update --error-on=any
}

debian_get() {
	apt-get "${apt_options[@]}" "$@"
}

debian_cache() {
	apt-cache "${apt_options[@]}" "$@"
}

# needs PACKAGE PATTERN: the direct dependencies of PACKAGE that match.
needs() {
	debian_cache depends "$1" | sed -n -E "s/^ *\|?Depends: ($2.*)/\1/p"
}

# extract DIR DEB...: unlike dpkg -x, this keeps a link such as lib -> usr/lib.
extract() {
	local deb

	mkdir -p "$1"
	for deb in "${@:2}"; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
		rm "$deb"
	done
}

# debian_unpack DIR PACKAGE...
debian_unpack() {
	debian_get download "${@:2}"
	extract "$1" ./*.deb
}

# debian_install DIR [OPTION...] PACKAGE...: unpack them with all that they depend on.
debian_install() {
	mkdir -p apt/cache/archives/partial
	debian_get install -y --download-only --no-install-recommends -o Debug::NoLocking=1 "${@:2}"
	extract "$1" apt/cache/archives/*.deb
}

# debian_root DIR [OPTION...] PACKAGE...: the same, with enough beside them to run make.
# No package's scripts are run, so this needs no root.
debian_root() {
	local name

	for name in bin sbin lib lib64; do
		mkdir -p "$1/usr/$name"
		ln -s "usr/$name" "$1/$name"
	done
	debian_install "$@" make binutils bash dash coreutils diffutils findutils grep sed mawk
	ln -s mawk "$1/usr/bin/awk"
}

debian_close() {
	rm -rf apt
}
