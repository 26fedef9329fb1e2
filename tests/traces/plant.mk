# SPDX-License-Identifier: GPL-2.0
# plant writes traces with known answers. Shell tests find it on their PATH.

lab-programs: $(BUILD)/tests/plant

$(BUILD)/tests/plant: $(call objects,tests/traces/plant.c tests/unit/synth.c) $(LIB)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
