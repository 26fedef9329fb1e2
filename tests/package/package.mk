# SPDX-License-Identifier: GPL-2.0
# "make check-package" is no part of "make check": it compiles the module under emulation.

.PHONY: check-package
check-full: check-package

check-package: deb
	@scripts/deps lab package
	lintian --fail-on error,warning $(BUILD)/deb/*.changes
	tests/run --parallel --cpus 2 --memory 2048 tests/package/install.sh
