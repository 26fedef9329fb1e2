# SPDX-License-Identifier: GPL-2.0

$(BUILD)/tests/programs/stretch: tests/programs/stretch.c
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) -std=gnu11 $(WARNINGS) $(WERROR) -O1 -o $@ $<

lab-programs: $(BUILD)/tests/programs/stretch
