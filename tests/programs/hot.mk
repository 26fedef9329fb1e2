# SPDX-License-Identifier: GPL-2.0
# One source, built in each of the ways that symbols must cope with. Every call
# keeps its frame and its name, so that the stacks are those of the source.

HOT := $(addprefix $(BUILD)/tests/programs/,hot hot-fixed hot-anonymous libhot.so)
HOT_CFLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(WERROR) -O1 -pthread \
	-fno-omit-frame-pointer -fno-optimize-sibling-calls -Wl,--build-id

%/hot: HOT_CFLAGS += -fPIE -pie
%/hot-fixed: HOT_CFLAGS += -no-pie
%/hot-anonymous: HOT_CFLAGS += -Wl,--build-id=none
%/libhot.so: HOT_CFLAGS += -DLIBRARY -fPIC -shared

$(HOT): tests/programs/hot.c
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) $(HOT_CFLAGS) -o $@ $<

lab-programs test-programs: $(HOT)
