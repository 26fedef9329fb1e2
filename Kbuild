# SPDX-License-Identifier: GPL-2.0

obj-m := pmusamp.o
pmusamp-y := $(addprefix module/,main.o device.o netlink.o system.o capture.o config.o claim.o \
	placeholder.o layout.o cpu.o registers.o tasks.o threads.o pmi.o timer.o sampler.o \
	sampler_control.o switch.o software.o late_pmi.o latency.o governor.o stream.o buffer.o \
	failure.o pmu.o quirks.o backlog.o callers.o unwind.o regions.o entry.o)
pmusamp-$(CONFIG_CGROUPS) += module/cgroups.o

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
