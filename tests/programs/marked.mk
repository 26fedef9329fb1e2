# SPDX-License-Identifier: GPL-2.0

MARKED := $(addprefix $(BUILD)/tests/,marked marked-openmp marked-papi)

%/marked: MARKED_FLAGS = $(LAB_CFLAGS) -Wl,-Ttext-segment=$(LAB_WATCHED)
%/marked-openmp: MARKED_FLAGS = -O2 -D_GNU_SOURCE -fopenmp
%/marked-papi: MARKED_FLAGS = -O2 -D_GNU_SOURCE -pthread -DWITH_PAPI -lpapi

$(MARKED): tests/programs/marked.c include/pmusamp/region.h
	@mkdir -p $(@D)
	@echo "  CC      $@"
	@$(CC) -Iinclude -o $@ $< $(MARKED_FLAGS)

lab-programs: $(filter-out %-papi,$(MARKED))
