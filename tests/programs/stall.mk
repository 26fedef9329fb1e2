# SPDX-License-Identifier: GPL-2.0

$(BUILD)/tests/stall: tests/programs/stall.c include/pmusamp/region.h
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) -std=gnu11 -Iinclude $(WARNINGS) $(WERROR) -O1 -fno-omit-frame-pointer -Wl,--build-id -o $@ $<

lab-programs: $(BUILD)/tests/stall
