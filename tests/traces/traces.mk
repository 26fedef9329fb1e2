# SPDX-License-Identifier: GPL-2.0
# mktrace writes synthetic traces. Shell tests find it on their PATH.

lab-programs: $(BUILD)/tests/mktrace

$(BUILD)/tests/mktrace: $(call objects,tests/traces/mktrace.c $(wildcard tests/unit/synth*.c)) $(LIB)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)
