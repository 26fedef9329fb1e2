# SPDX-License-Identifier: GPL-2.0
#
#   make           pmusamp.ko for the kernel in KDIR, and build/pmusamp
#   make deps      install the packages that those need
#   make install   the tool and its manual; see Documentation/guide/install.md
#   make demo      measure a program in the lab
#   make check     unit tests and guest tests
#   make lint      checkpatch, sparse, clang-tidy, shellcheck, flake8 and mypy
#   make bench     costs and speeds, beside perf

KDIR ?= /lib/modules/$(shell uname -r)/build
BUILD ?= build
MODULE_DIR ?= $(BUILD)/module/host
PKG_CONFIG ?= pkg-config
JOBS := $(shell nproc)

PACKAGES := glib-2.0 json-c libnl-genl-3.0 libdw libelf libzstd ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wno-missing-field-initializers
CFLAGS ?= -O2 -g
# The oldest GLib that is supported. A call that it lacks is a warning with any later one.
GLIB := GLIB_VERSION_2_66
# Libraries' headers count as the system's, so that warnings are about our code.
TOOL_CPPFLAGS = -D_GNU_SOURCE -Iinclude -Iinclude/uapi -iquote user -iquote $(BUILD)/generated \
	-DGLIB_VERSION_MIN_REQUIRED=$(GLIB) -DGLIB_VERSION_MAX_ALLOWED=$(GLIB) \
	$(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES))))
TOOL_CFLAGS = -std=gnu11 -pthread $(WARNINGS) $(WERROR) $(TOOL_CPPFLAGS) $(CPPFLAGS) $(CFLAGS)
TOOL_LIBS = -Wl,--as-needed $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lpfm -liberty -lm -pthread

CLI_SOURCES := $(wildcard user/cli/*.c)
LIB_SOURCES := $(filter-out $(CLI_SOURCES),$(wildcard user/*/*.c user/*/*/*.c))
LIB := $(BUILD)/libpmusamp.a
# Each tests/unit/test-*.c is a program; the other files there are linked into all.
UNIT_SOURCES := $(wildcard tests/unit/test-*.c)
UNIT_SUPPORT := $(filter-out $(UNIT_SOURCES),$(wildcard tests/unit/*.c))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
objects = $(1:%.c=$(BUILD)/obj/%.o)
# The unit tests run under ASan and UBSan, on objects of their own. SANITIZE= takes the tool's.
SANITIZE ?= -fsanitize=address,undefined -fno-sanitize-recover=all
unit_objects = $(1:%.c=$(BUILD)/obj/$(if $(SANITIZE),sanitized/)%.o)
UNIT_LIB := $(if $(SANITIZE),$(BUILD)/libpmusamp-sanitized.a,$(LIB))

.PHONY: all tool module deps libraries test-programs demo check clean
.DELETE_ON_ERROR:
.SECONDARY:

all: tool
ifneq ($(wildcard $(KDIR)/Makefile),)
all: module
	cp $(MODULE_DIR)/pmusamp.ko pmusamp.ko
else
all:
	@echo "Built the tool only: there are no kernel headers in $(KDIR)."
	@echo "For the module, install linux-headers-$$(uname -r), or name them with KDIR=."
endif

deps:
	@scripts/deps build
	@test -e $(KDIR)/Makefile || scripts/deps headers || \
		echo "apt has no headers for the running kernel; the module needs KDIR=."

tool: $(BUILD)/pmusamp

$(BUILD)/generated/syscalls.h: scripts/syscalls
	@mkdir -p $(@D)
	@echo "  GEN     $@"
	@$< $(CC) $(CPPFLAGS) >$@

libraries: $(BUILD)/generated/syscalls.h
	@$(PKG_CONFIG) --print-errors --exists $(PACKAGES) || \
		{ echo "Libraries are missing: run 'make deps'." >&2; exit 1; }

$(BUILD)/obj/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "  CC      $<"
	@$(CC) $(TOOL_CFLAGS) -MMD -MP -c -o $@ $<

# Optimizing these would take longer than all the tests run.
$(BUILD)/obj/sanitized/%.o: %.c | libraries
	@mkdir -p $(@D)
	@echo "  CC      $< (sanitized)"
	@$(CC) $(TOOL_CFLAGS) $(SANITIZE) -O0 -g1 -U_FORTIFY_SOURCE -MMD -MP -c -o $@ $<

$(LIB): $(call objects,$(LIB_SOURCES))
$(UNIT_LIB): $(call unit_objects,$(LIB_SOURCES))
$(sort $(LIB) $(UNIT_LIB)):
	@$(RM) $@
	@$(AR) rcs $@ $^

$(BUILD)/pmusamp: $(call objects,$(CLI_SOURCES)) $(LIB)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

$(BUILD)/tests/unit/%: $(call unit_objects,tests/unit/%.c $(UNIT_SUPPORT)) $(UNIT_LIB)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka

# Kbuild writes beside the sources, so each kernel gets a tree of links to them.
module:
	@mkdir -p $(MODULE_DIR)
	@cp -rsf $(addprefix $(CURDIR)/,Kbuild module include) $(MODULE_DIR)
	@$(MAKE) --no-print-directory -C $(KDIR) M=$(abspath $(MODULE_DIR)) modules

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
include $(wildcard tests/*/*.mk scripts/*.mk)

test-programs: tool lab-programs $(UNIT_TESTS)

check:
	@scripts/deps build lab check
	@$(MAKE) --no-print-directory -j$(JOBS) test-programs
	@tests/run

demo:
	@scripts/deps build lab
	@$(MAKE) --no-print-directory -j$(JOBS) tool lab-programs
	@tests/lab/run --out $(BUILD)/demo tests/lab/demo
	@echo "The trace and a picture of it are in $(BUILD)/demo. All figures are the lab's, not silicon's."

clean:
	$(RM) -r $(BUILD) pmusamp.ko
