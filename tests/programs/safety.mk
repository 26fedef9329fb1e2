# SPDX-License-Identifier: GPL-2.0
# The safety tests' own clients of the module.

SAFETY_PROGRAMS := $(addprefix $(BUILD)/tests/,minicap misuse)

$(BUILD)/obj/tests/programs/%.o: TOOL_CPPFLAGS += -Itests/lab
$(BUILD)/tests/minicap: $(call objects,tests/programs/minicap.c)
$(BUILD)/tests/misuse: $(call objects,$(wildcard tests/programs/misuse*.c))

$(SAFETY_PROGRAMS): $(call objects,tests/programs/client.c)
	@mkdir -p $(@D)
	@echo "  LD      $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TOOL_LIBS)

lab-programs: $(SAFETY_PROGRAMS)
