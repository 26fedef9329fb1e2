# SPDX-License-Identifier: GPL-2.0

$(BUILD)/tests/toggled: tests/programs/toggled.c
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(LAB_CFLAGS) -o $@ $<

lab-programs: $(BUILD)/tests/toggled
