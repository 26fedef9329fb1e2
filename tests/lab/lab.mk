# SPDX-License-Identifier: GPL-2.0
# The programs that run in lab guests. They are static, to start quickly there.

LAB_CFLAGS := -O2 -g -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Werror -Itests/lab -static -pthread
# With gcc 14, a static program walks all its unwind tables at start-up, for 160,000 instructions.
# The calls are weak, so they go when their names do, and the unwinder uses the linker's index.
LAB_CFLAGS += -Wl,--eh-frame-hdr,--wrap=__register_frame_info,--wrap=__deregister_frame_info
LAB_WATCHED := $(shell sed -n 's/.*define LAB_WATCHED_START\s*\(0x[0-9a-f]*\).*/\1/p' tests/lab/lab.h)

.PHONY: lab-programs
lab-programs: build/tests/labctl build/tests/workloads/workload build/tests/workloads/neighbour

build/tests/labctl: tests/lab/labctl.c tests/lab/lab.h
	@mkdir -p $(@D)
	$(CC) $(LAB_CFLAGS) -o $@ $<

build/tests/workloads/workload: LAB_CFLAGS += -Wl,-Ttext-segment=$(LAB_WATCHED)
build/tests/workloads/workload build/tests/workloads/neighbour: tests/workloads/workload.c tests/lab/lab.h
	@mkdir -p $(@D)
	$(CC) $(LAB_CFLAGS) -o $@ $<
