# SPDX-License-Identifier: GPL-2.0
# "make check-full": what takes too long for "make check".

MIX_SEED ?= $(shell date +%j%H%M | sed 's/^0*//')
MIX_SECONDS ?= 600
MIX_CHIP ?= skylake

.PHONY: check-full check-distros check-kernels check-kvm check-split check-mix check-arm64 check-release
check-full: check-distros check-kernels check-kvm check-split check-mix check-arm64 check-release

check-distros: check-debian-11 check-debian-13
	@scripts/deps build lab check
	tests/run --plan tests/full/plan-distros

check-debian-%:
	tests/full/root $* $(MAKE) --no-print-directory -j$(JOBS) BUILD=build/debian-$* WERROR=-Werror \
		SANITIZE= tool manpages run-unit-tests

# tests/run would need Python in the root.
.PHONY: run-unit-tests
run-unit-tests: $(UNIT_TESTS)
	@for test in $^; do $$test >$$test.log 2>&1 || { cat $$test.log; exit 1; }; done
	@echo "The $(words $^) programs of unit tests passed."

check-kernels:
	@scripts/deps build lab check
	tests/run --plan tests/full/plan

check-kvm:
	@scripts/deps build lab check kvm
	tests/run --plan tests/full/plan-kvm

check-split:
	@scripts/deps build lab check
	tests/run --plan tests/full/plan-split

check-mix:
	@scripts/deps build lab check
	tests/run --kernel debug --chip $(MIX_CHIP) --cpus 4 --parallel \
		--append "mix.seed=$(MIX_SEED) mix.seconds=$(MIX_SECONDS)" \
		tests/full/mix.sh tests/full/kmemleak.sh

check-arm64:
	tests/full/arm64

check-release:
	@scripts/deps build lab check
	tests/full/check-release
