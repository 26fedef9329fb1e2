# SPDX-License-Identifier: GPL-2.0
# It needs no 32-bit libraries.

$(BUILD)/tests/loop32: tests/programs/loop32.S
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) -m32 -static -nostdlib -o $@ $<

lab-programs: $(BUILD)/tests/loop32
