# SPDX-License-Identifier: GPL-2.0

$(BUILD)/tests/programs/causes: tests/programs/causes.c tests/lab/lab.h
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(LAB_CFLAGS) -Wno-missing-field-initializers -Wl,-Ttext-segment=$(LAB_WATCHED) -o $@ $<

$(BUILD)/tests/programs/calls32: tests/programs/calls32.S
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) -m32 -static -nostdlib -o $@ $<

lab-programs: $(BUILD)/tests/programs/causes $(BUILD)/tests/programs/calls32
