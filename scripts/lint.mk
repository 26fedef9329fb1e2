# SPDX-License-Identifier: GPL-2.0
# "make lint". One file's clang-tidy run is "make build/tidy/FILE.ok".

# The lab's model builds only inside QEMU, and the floor only as a module.
USER_C := $(shell find lib user tests Documentation -name '*.c' -not -path 'tests/lab/model/*' \
	-not -path 'tests/bench/floor/*' 2>/dev/null)
KERNEL_C := $(wildcard module/*.[ch] include/*.h include/uapi/linux/*.h tests/bench/floor/*.c)
SCRIPTS = $(shell grep -rlE -m1 '^\#(!.*[/ ](ba)?sh$$| shellcheck shell=)' \
	.ci scripts module tests $(wildcard debian completion) --exclude='*.mk')
PYTHON_FILES = $(sort $(shell find scripts tests Documentation -name '*.py'; \
	grep -rlE -m1 '^\#!.*python3' .ci scripts tests --exclude='*.sh'))
LINT_KERNELS := 6.1 6.12

.PHONY: lint lint-includes lint-module lint-tool lint-shell lint-python lint-licence

lint:
	@scripts/deps build lab check lint
	@$(MAKE) --no-print-directory -j$(JOBS) lint-includes lint-module lint-tool lint-shell \
		lint-python lint-licence

lint-includes:
	scripts/check-includes

lint-module:
	tests/lab/checkpatch --terse --strict --show-types -f $(KERNEL_C)
	@for kernel in $(LINT_KERNELS); do \
		$(MAKE) --no-print-directory module KDIR="$$(tests/lab/kernel $$kernel)" \
			MODULE_DIR=$(BUILD)/lint/module-$$kernel KCFLAGS=-Werror W=1 \
			C=2 CF=-Wsparse-error || exit; \
	done

lint-tool: $(USER_C:%=$(BUILD)/tidy/%.ok)
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/lint WERROR=-Werror SANITIZE= test-programs

$(BUILD)/tidy/%.ok: % .clang-tidy $(BUILD)/generated/syscalls.h $(wildcard user/*/*.h user/*/*/*.h)
	@mkdir -p $(@D)
	@echo "  TIDY    $<"
	@clang-tidy --quiet $< -- -std=gnu11 $(WARNINGS) $(TOOL_CPPFLAGS) -Itests/lab \
		>$@.log 2>&1 || { cat $@.log; exit 1; }
	@touch $@

lint-shell:
	shellcheck -x $(SCRIPTS)

lint-python:
	flake8 $(PYTHON_FILES)
	mypy --strict --scripts-are-modules --cache-dir $(BUILD)/mypy $(PYTHON_FILES)

lint-licence:
	scripts/check-spdx
