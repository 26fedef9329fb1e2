# SPDX-License-Identifier: GPL-2.0

obj-m := pmusamp.o
pmusamp-y := $(addprefix module/,main.o device.o netlink.o config.o capture.o system.o cpu.o claim.o layout.o \
	placeholder.o pmu.o quirks.o sampler.o pmi.o late.o timer.o watch.o governor.o echo.o \
	software.o tasks.o threads.o stream.o buffer.o)

ccflags-y := -I$(src)/include -I$(src)/include/uapi -I$(obj)/module
ccflags-y += -D'pr_fmt(fmt)=KBUILD_MODNAME ": " fmt'
# Before 5.18 the kernel was written in C89.
ccflags-y += $(if $(filter -std=gnu89,$(KBUILD_CFLAGS)),-std=gnu11)
# No header says whether a function is exported.
ccflags-y += $(shell grep -qsw mmput_async $(objtree)/Module.symvers && echo -DHAVE_MMPUT_ASYNC)

# Distributions backport freely, so the headers are asked what they have.
quiet_cmd_probe = PROBE   $@
      cmd_probe = $(CONFIG_SHELL) $< $(CC) $(NOSTDINC_FLAGS) $(LINUXINCLUDE) $(KBUILD_CPPFLAGS) \
	$(KBUILD_CFLAGS) -DMODULE -DKBUILD_MODNAME='"probe"' -DKBUILD_BASENAME='"probe"' > $@

$(obj)/module/probed.h: $(src)/module/probe.sh $(objtree)/include/generated/utsrelease.h FORCE
	$(call if_changed,probe)

targets += module/probed.h
$(addprefix $(obj)/,$(pmusamp-y)): $(obj)/module/probed.h
$(foreach object,$(pmusamp-y),$(eval CFLAGS_$(object) += -include $(src)/module/compat.h))
