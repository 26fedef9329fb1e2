# SPDX-License-Identifier: GPL-2.0
# "make fuzz" runs each tests/fuzz/NAME.c for FUZZ_SECONDS under ASan and UBSan, and
# "make fuzz-NAME" runs one. A target starts from FUZZ_SEEDS_NAME, tests/fuzz/NAME.dict
# and what earlier runs found. An input that fails is left in $(BUILD)/fuzz/.

FUZZ_SECONDS ?= 60
FUZZ_NAMES := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_CFLAGS := -O1 -g -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all
FUZZ_SEEDS_trace := $(wildcard tests/traces/*.data)

.PHONY: fuzz fuzz-programs $(FUZZ_NAMES:%=fuzz-%)

fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzz-programs:
	@scripts/deps build check fuzz
	@$(MAKE) --no-print-directory -j$(JOBS) BUILD=$(BUILD)/fuzz CC=clang CFLAGS="$(FUZZ_CFLAGS)" \
		$(FUZZ_NAMES:%=$(BUILD)/fuzz/tests/fuzz/%)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: fuzz-programs
	@mkdir -p $(BUILD)/fuzz/corpus/$*
	@$(if $(FUZZ_SEEDS_$*),cp $(FUZZ_SEEDS_$*) $(BUILD)/fuzz/corpus/$*)
	G_SLICE=always-malloc G_DEBUG=fatal-criticals $(BUILD)/fuzz/tests/fuzz/$* \
		-max_total_time=$(FUZZ_SECONDS) -timeout=10 -close_fd_mask=2 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/$*- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$*.dict)) $(BUILD)/fuzz/corpus/$*

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(UNIT_SUPPORT)) $(LIB)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(TOOL_LIBS) -lcmocka
