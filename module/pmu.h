/* SPDX-License-Identifier: GPL-2.0 */
/* One CPU's PMU registers, Intel's or AMD's. Call all of this on that CPU. */
#ifndef PMUSAMP_PMU_H
#define PMUSAMP_PMU_H

#include <asm/apic.h>
#include <asm/asm.h>

#include "config.h"

/* Intel's ninth counter and up have no legacy address. */
#define PMUSAMP_MAX_GENERAL 8

struct pmusamp_pmu {
	/* The triggers' status bits, and their halves as WRMSR takes them. */
	union {
		u64 ack_bits;
		struct {
			u32 ack_low;
			u32 ack_high;
		};
	};
	u32 ack_msr;		/* 0 on AMD before PerfMonV2, as is @global_msr */
	bool unmask_early;	/* when the PMI's handler must write LVTPC, if at all */
	bool unmask_late;

	bool stop_to_arm;	/* see pmusamp_trigger_arm() */
	bool intel;
	u32 version;
	u32 core_type;
	u32 nr_general;
	u32 nr_fixed;
	u32 least_period;
	u32 global_msr;
	u32 select_msr;
	u32 counter_msr;
	u32 msr_step;
	u64 general_mask;
	u64 fixed_mask;
};

/* A set of counters is a u64 with the bits of Intel's global registers. */
#define PMUSAMP_ALL_COUNTERS U64_MAX

/* The control registers, as found, or our counters' parts of them as programmed. */
struct pmusamp_controls {
	u64 global;
	u64 fixed;
	u64 selects[PMUSAMP_MAX_GENERAL];
};

/* The writes that stop one counter and start it again. */
struct pmusamp_enable {
	u64 off;
	u64 on;
	u32 msr;
};

/*
 * The kernel's accessors go through paravirt calls and tracepoints, and its
 * RDPMC has no fixup. With these, a fault is a warning and not an oops in NMI
 * context.
 */
static __always_inline u64 pmusamp_rdpmc(u32 index)
{
	unsigned long low, high;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_RDMSR)
		     : "=a" (low), "=d" (high) : "c" (index));
	return low | high << 32;
}

/* Likewise, for those who need not join the halves. Returns the low one. */
static __always_inline u32 pmusamp_rdpmc_halves(u32 index, u32 *high)
{
	u32 low;

	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_RDMSR)
		     : "=a" (low), "=d" (*high) : "c" (index));
	return low;
}

static __always_inline void pmusamp_wrmsr(u32 msr, u32 low, u32 high)
{
	asm volatile("1: wrmsr\n2:\n" _ASM_EXTABLE_TYPE(1b, 2b, EX_TYPE_WRMSR)
		     : : "c" (msr), "a" (low), "d" (high));
}

/* NMI context. apic_write() is a static call that modules cannot link to. */
static __always_inline void pmusamp_pmu_unmask(void)
{
	apic->write(APIC_LVTPC, APIC_DM_NMI);
}

/* NMI context. Call once the triggers are reloaded. */
static __always_inline void pmusamp_pmu_ack(const struct pmusamp_pmu *pmu)
{
	if (pmu->ack_msr)
		pmusamp_wrmsr(pmu->ack_msr, pmu->ack_low, pmu->ack_high);
	if (pmu->unmask_late)
		pmusamp_pmu_unmask();
}

static inline u32 pmusamp_pmu_select_msr(const struct pmusamp_pmu *pmu, unsigned int index)
{
	return pmu->select_msr + index * pmu->msr_step;
}

static inline u32 pmusamp_pmu_counter_msr(const struct pmusamp_pmu *pmu, unsigned int index)
{
	return pmu->counter_msr + index * pmu->msr_step;
}

static inline u64 pmusamp_pmu_mask(const struct pmusamp_pmu *pmu, const struct pmusamp_event *event)
{
	return event->fixed ? pmu->fixed_mask : pmu->general_mask;
}

static inline u64 pmusamp_event_counter(const struct pmusamp_event *event)
{
	return BIT_ULL(event->index + (event->fixed ? INTEL_PMC_IDX_FIXED : 0));
}

static inline u64 pmusamp_events_counters(const struct pmusamp_event *events, unsigned int count)
{
	u64 counters = 0;

	while (count--)
		counters |= pmusamp_event_counter(&events[count]);
	return counters;
}

bool pmusamp_pmu_probe(struct pmusamp_pmu *pmu);
u32 pmusamp_pmu_core_type(void);
int pmusamp_pmu_save(const struct pmusamp_pmu *pmu, struct pmusamp_controls *saved,
		     struct pmusamp_cause *cause);
void pmusamp_pmu_restore(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *saved,
			 u64 counters);
struct pmusamp_enable pmusamp_pmu_enable_of(const struct pmusamp_pmu *pmu,
					    const struct pmusamp_event *event);
int pmusamp_pmu_program(struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
			unsigned int count, u64 counters, struct pmusamp_controls *ours,
			struct pmusamp_cause *cause);
void pmusamp_pmu_halt(const struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
		      unsigned int count, u64 counters);
void pmusamp_pmu_swap_reloads(const struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
			      unsigned int count, u64 counters, u64 *values);
u64 pmusamp_pmu_changed(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *ours);
int pmusamp_pmu_verify(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *ours,
		       struct pmusamp_cause *cause);

/* These three touch no register, and may be called on any CPU. */
u64 pmusamp_controls_enabled(const struct pmusamp_controls *controls);
u64 pmusamp_controls_interrupting(const struct pmusamp_controls *controls);
struct pmusamp_cause pmusamp_controls_blame(const struct pmusamp_controls *found, u64 counters,
					    const struct pmusamp_pmu *pmu, unsigned int cpu);

#endif
