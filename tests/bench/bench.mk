# SPDX-License-Identifier: GPL-2.0
# "make bench", or its parts. BOOTS="6.1/skylake 6.12/zen4" shortens the lab's.

.PHONY: bench bench-lab bench-pebs bench-host bench-programs floor

# One after the other, even under -j.
bench: bench-programs
	@tests/bench/lab.py $(BOOTS)
	@tests/bench/pebs.py
	@tests/bench/host.py

bench-lab: bench-programs
	@tests/bench/lab.py $(BOOTS)

bench-pebs: bench-programs
	@tests/bench/pebs.py

bench-host: bench-programs
	@tests/bench/host.py

bench-programs:
	@scripts/deps build lab bench
	@$(MAKE) -s --no-print-directory -j$(JOBS) tool lab-programs $(BUILD)/tests/compress $(BUILD)/tests/marked-papi

floor:
	@mkdir -p $(MODULE_DIR)
	@cp -sf $(abspath $(wildcard tests/bench/floor/*) tests/lab/lab.h) $(MODULE_DIR)
	@$(MAKE) --no-print-directory -C $(KDIR) M=$(abspath $(MODULE_DIR)) modules

$(BUILD)/tests/compress: $(call objects,tests/bench/compress.c $(wildcard tests/unit/synth*.c)) $(LIB)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
