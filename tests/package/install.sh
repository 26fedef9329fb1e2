# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # run sets stdout and stderr
#
# The packages of "make deb", in a guest. The tests go on from one another, and
# change its system for good, so they have a boot to themselves.

setup() {
	[[ ${LAB_CHIP-} ]] || fail "this installs packages, so it runs only in a lab guest"
	time_limit 600
	release=$(uname -r)
	lab_root=${MODPROBE_OPTIONS#-d }
	unset MODPROBE_OPTIONS
	PATH=/usr/sbin:/usr/bin:/sbin:/bin
}

# The guest's system is the host's, read-only. Changes go to its memory.
make_system_writable() {
	local directory layers

	modprobe -d "$lab_root" overlay
	for directory in /etc /usr /var/lib /var/log; do
		layers=/var/tmp/layers$directory
		mkdir -p "$layers"/{upper,work}
		mount -t overlay overlay "$directory" \
			-o "lowerdir=$directory,upperdir=$layers/upper,workdir=$layers/work"
	done
}

# Of the kernel's packages DKMS needs only the headers. The host's kernels are hidden from it.
add_kernel_headers() {
	mkdir -p /lib/modules
	mount -t tmpfs tmpfs /lib/modules
	mount -t tmpfs tmpfs /boot
	mkdir "/lib/modules/$release"
	cp "$lab_root/lib/modules/$release"/modules.{order,builtin,builtin.modinfo} "/lib/modules/$release"
	ln -s "$lab_root/usr/src/linux-headers-$release" "/lib/modules/$release/build"
}

assert_module_recorded() {
	assert_matches '^pmusamp: module source, a sample every 10,000 cycles' "$stderr"
	assert_status 0 pmusamp export --fields comm,instructions_u
	assert_at_least 50000 "$(awk -F, '$1 == "ls" { n += $2 } END { print n + 0 }' <<<"$stdout")" \
		"the count of ls's instructions"
}

test_installing_builds_the_module() {
	time_limit 5400
	make_system_writable
	add_kernel_headers
	# The one trigger is man-db's, which would index all of the host's pages.
	dpkg --no-triggers -i "$TOP"/build/pmusamp-dkms_*.deb ||
		fail "$(cat /var/lib/dkms/pmusamp/*/build/make.log)"
	dpkg --no-triggers -i "$TOP"/build/pmusamp_*.deb
	assert_equal /usr/bin/pmusamp "$(type -P pmusamp)"
	assert_equal "/lib/modules/$release/updates/dkms/pmusamp.ko" "$(modinfo -n pmusamp)"
	assert_equal "$(pmusamp --version)" "pmusamp $(modinfo -F version pmusamp)"
	assert_matches 'DKMS' "$(modinfo -F signer pmusamp)" "the module's signer"
	[[ ! -d /sys/module/pmusamp ]] || fail "installing loaded the module"
}

test_modprobe_and_record() {
	modprobe pmusamp period_cycles=10000
	assert_equal 10000 "$(</sys/module/pmusamp/parameters/period_cycles)"
	assert_status 0 pmusamp record -- ls /
	assert_matches '^usr$' "$stdout"
	assert_module_recorded
}

test_record_loads_the_module() {
	[[ ! -d /sys/module/pmusamp ]] || fail "the module is loaded already"
	assert_status 0 pmusamp record -- ls /
	[[ -d /sys/module/pmusamp ]] || fail "record did not load the module: $stderr"
	assert_module_recorded
}

test_purging_leaves_nothing() {
	dpkg --no-triggers --purge pmusamp pmusamp-dkms
	assert_equal "" "$(find /lib/modules /var/lib/dkms /usr/src /usr/bin \
		-maxdepth 4 -name 'pmusamp*')" "what is left"
}
