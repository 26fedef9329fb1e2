// SPDX-License-Identifier: GPL-2.0
/*
 * The least that a sampler can do: read four counters, store them and re-arm.
 * It samples from load to unload. It has no time stamp, no address, no reader
 * and no checks, and claims nothing, so it loads only in a lab guest.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hrtimer.h>
#include <linux/module.h>
#include <asm/apic.h>
#include <asm/nmi.h>
#include <asm/perf_event.h>

#include "lab.h"

#define PERIOD		10000
#define INTERVAL_NS	10000
#define NR_COUNTERS	4
#define RELOAD		(-PERIOD & GENMASK_ULL(47, 0))
#define INSTRUCTIONS	0xc0

static bool by_timer;
module_param(by_timer, bool, 0444);
MODULE_PARM_DESC(by_timer, "Sample every 10 us, not every 10,000 cycles");

/* Low halves are enough for deltas. The index wraps by itself. */
static u32 ring[U16_MAX + 1] __used;
static u16 head;
static struct hrtimer timer;

static __always_inline void write_msr(u32 msr, u64 value)
{
	asm volatile("wrmsr" : : "c" (msr), "a" ((u32)value), "d" ((u32)(value >> 32)));
}

static __always_inline u32 read_counter(u32 index)
{
	u32 low;

	asm volatile("rdpmc" : "=a" (low) : "c" (index) : "rdx");
	return low;
}

static __always_inline void store_counters(void)
{
	u32 *sample = ring + head;

	head += NR_COUNTERS;
	sample[0] = read_counter(0);
	sample[1] = read_counter(1);
	sample[2] = read_counter(2);
	sample[3] = read_counter(3);
}

/* NMI context, as are the next two. Each chip has its own handler, to spare the branches. */
static int intel_pmi(unsigned int type, struct pt_regs *regs)
{
	store_counters();
	write_msr(MSR_ARCH_PERFMON_PERFCTR0, RELOAD);
	write_msr(MSR_CORE_PERF_GLOBAL_OVF_CTRL, BIT(0));
	native_apic_mem_write(APIC_LVTPC, APIC_DM_NMI);
	return NMI_HANDLED;
}

static int amd_pmi(unsigned int type, struct pt_regs *regs)
{
	store_counters();
	write_msr(MSR_F15H_PERF_CTR, RELOAD);
	return NMI_HANDLED;
}

static int amd_v2_pmi(unsigned int type, struct pt_regs *regs)
{
	store_counters();
	write_msr(MSR_F15H_PERF_CTR, RELOAD);
	write_msr(MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR, BIT(0));
	return NMI_HANDLED;
}

static enum hrtimer_restart tick(struct hrtimer *expired)
{
	store_counters();
	hrtimer_set_expires(expired, hrtimer_get_expires(expired) + INTERVAL_NS);
	return HRTIMER_RESTART;
}

static const struct chip {
	nmi_handler_t handler;
	u32 cycles;
	u32 select_msr, counter_msr, msr_step;
	u32 global_msr, ack_msr;
} intel = {
	intel_pmi, 0x3c, MSR_ARCH_PERFMON_EVENTSEL0, MSR_ARCH_PERFMON_PERFCTR0, 1,
	MSR_CORE_PERF_GLOBAL_CTRL, MSR_CORE_PERF_GLOBAL_OVF_CTRL,
}, amd = {
	amd_pmi, 0x76, MSR_F15H_PERF_CTL, MSR_F15H_PERF_CTR, 2,
}, amd_v2 = {
	amd_v2_pmi, 0x76, MSR_F15H_PERF_CTL, MSR_F15H_PERF_CTR, 2,
	MSR_AMD64_PERF_CNTR_GLOBAL_CTL, MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR,
}, *chip;

static struct nmiaction action = { .name = KBUILD_MODNAME, .flags = NMI_FLAG_FIRST };
static u64 global_found;

static void select_event(unsigned int index, u64 select)
{
	write_msr(chip->select_msr + index * chip->msr_step, select);
}

static void start_counters(void)
{
	const u64 user = ARCH_PERFMON_EVENTSEL_ENABLE | ARCH_PERFMON_EVENTSEL_USR;
	const u64 kernel = ARCH_PERFMON_EVENTSEL_ENABLE | ARCH_PERFMON_EVENTSEL_OS;

	if (chip->global_msr) {
		global_found = __rdmsr(chip->global_msr);
		write_msr(chip->global_msr, GENMASK(NR_COUNTERS - 1, 0));
	}
	apic->write(APIC_LVTPC, APIC_DM_NMI);
	write_msr(chip->counter_msr, RELOAD);
	select_event(3, chip->cycles | user);
	select_event(2, INSTRUCTIONS | kernel);
	select_event(1, INSTRUCTIONS | user);
	select_event(0, chip->cycles | user | kernel | (by_timer ? 0 : ARCH_PERFMON_EVENTSEL_INT));
}

static void stop_counters(void)
{
	unsigned int i;

	for (i = 0; i < NR_COUNTERS; i++)
		select_event(i, 0);
	if (chip->global_msr) {
		write_msr(chip->ack_msr, GENMASK(NR_COUNTERS - 1, 0));
		write_msr(chip->global_msr, global_found);
	}
}

static int __init floor_init(void)
{
	int err;

	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		chip = &intel;
	else
		chip = boot_cpu_has(X86_FEATURE_PERFMON_V2) ? &amd_v2 : &amd;
	if (lab_cpus() != 1 || (chip == &intel && x2apic_enabled())) {
		pr_err("this is for a lab guest with one CPU, and an xAPIC if it is Intel's\n");
		return -ENODEV;
	}

	if (by_timer) {
		hrtimer_init(&timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
		timer.function = tick;
		hrtimer_start(&timer, INTERVAL_NS, HRTIMER_MODE_REL_PINNED_HARD);
	} else {
		action.handler = chip->handler;
		INIT_LIST_HEAD(&action.list);
		err = __register_nmi_handler(NMI_LOCAL, &action);
		if (err)
			return err;
	}
	start_counters();
	return 0;
}

static void __exit floor_exit(void)
{
	stop_counters();
	if (by_timer)
		hrtimer_cancel(&timer);
	else
		unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

module_init(floor_init);
module_exit(floor_exit);
MODULE_DESCRIPTION("The least that a PMU sampler can cost, for pmusamp's benchmark");
MODULE_LICENSE("GPL");
