// SPDX-License-Identifier: GPL-2.0
#include <linux/bitfield.h>
#include <asm/tsc.h>

#include "pmu.h"
#include "quirks.h"

#define FIXED_FIELD_BITS	4
#define FIXED_KERNEL		0x1ULL
#define FIXED_USER		0x2ULL
#define FIXED_INTERRUPT		0x8ULL
#define FIXED_ENABLED		(FIXED_KERNEL | FIXED_USER)
#define FIXED_FIELD		0xfULL
#define NR_FIXED_FIELDS		8

#define V6_GENERAL_RELOAD_MSR(index)	(0x1902 + 4 * (index))
#define V6_FIXED_RELOAD_MSR(index)	(0x1982 + 4 * (index))

#define AMD_PERFMON_LEAF	0x80000022

/*
 * Counters start this far short of wrapping, as jiffies does, so that every
 * capture shows that a wrap is handled and not just those that last a day.
 */
#define COUNTER_START		(-BIT_ULL(22))

/* 0 unless the CPU is a hybrid. The kernel need not know that it is. */
u32 pmusamp_pmu_core_type(void)
{
	return boot_cpu_has(X86_FEATURE_HYBRID_CPU) ? cpuid_eax(0x1a) : 0;
}

static bool probe_intel(struct pmusamp_pmu *pmu)
{
	unsigned int quirks = pmusamp_quirks();
	unsigned int eax, ebx, ecx, edx, width, fixed_width;

	if (boot_cpu_data.cpuid_level < 0xa || (quirks & PMUSAMP_QUIRK_UNSUPPORTED))
		return false;
	cpuid_count(0xa, 0, &eax, &ebx, &ecx, &edx);
	pmu->intel = true;
	pmu->version = FIELD_GET(GENMASK(7, 0), eax);
	pmu->nr_general = FIELD_GET(GENMASK(15, 8), eax);
	pmu->nr_fixed = FIELD_GET(GENMASK(4, 0), edx);
	if (pmu->version >= 5)
		pmu->nr_fixed = hweight32(ecx | (BIT(pmu->nr_fixed) - 1));
	/* Early Core 2 has three fixed counters and reports none. Hypervisors mean it. */
	if (!pmu->nr_fixed && !boot_cpu_has(X86_FEATURE_HYPERVISOR))
		pmu->nr_fixed = 3;
	width = FIELD_GET(GENMASK(23, 16), eax);
	fixed_width = FIELD_GET(GENMASK(12, 5), edx) ?: width;
	if (pmu->version < 2 || min(width, fixed_width) < 32 || max(width, fixed_width) > 64)
		return false;

	pmu->general_mask = GENMASK_ULL(width - 1, 0);
	pmu->fixed_mask = GENMASK_ULL(fixed_width - 1, 0);
	pmu->select_msr = MSR_ARCH_PERFMON_EVENTSEL0;
	pmu->counter_msr = MSR_ARCH_PERFMON_PERFCTR0;
	pmu->global_msr = MSR_CORE_PERF_GLOBAL_CTRL;
	pmu->ack_msr = MSR_CORE_PERF_GLOBAL_OVF_CTRL;
	pmu->unmask_early = quirks & PMUSAMP_QUIRK_EARLY_UNMASK;
	/* With the counters never stopped, the E-cores' "mid" order is this one too. */
	pmu->unmask_late = !pmu->unmask_early;
	if (quirks & PMUSAMP_QUIRK_LEAST_128)
		pmu->least_period = 128;
	pmu->core_type = pmusamp_pmu_core_type();
	return true;
}

static bool probe_amd(struct pmusamp_pmu *pmu)
{
	pmu->version = 1;
	pmu->general_mask = GENMASK_ULL(47, 0);
	/* AMD's APIC does not mask LVTPC, but some hypervisors' do. */
	pmu->unmask_late = boot_cpu_has(X86_FEATURE_HYPERVISOR);
	if (!boot_cpu_has(X86_FEATURE_PERFCTR_CORE)) {
		pmu->nr_general = AMD64_NUM_COUNTERS;
		pmu->select_msr = MSR_K7_EVNTSEL0;
		pmu->counter_msr = MSR_K7_PERFCTR0;
		return true;
	}
	pmu->nr_general = AMD64_NUM_COUNTERS_CORE;
	pmu->select_msr = MSR_F15H_PERF_CTL;
	pmu->counter_msr = MSR_F15H_PERF_CTR;
	pmu->msr_step = 2;
	/* Kernels before 5.19 have no feature flag for PerfMonV2. */
	if (boot_cpu_data.extended_cpuid_level >= AMD_PERFMON_LEAF &&
	    cpuid_eax(AMD_PERFMON_LEAF) & BIT(0)) {
		pmu->version = 2;
		pmu->nr_general = FIELD_GET(GENMASK(3, 0), cpuid_ebx(AMD_PERFMON_LEAF));
		pmu->global_msr = MSR_AMD64_PERF_CNTR_GLOBAL_CTL;
		pmu->ack_msr = MSR_AMD64_PERF_CNTR_GLOBAL_STATUS_CLR;
	}
	return true;
}

/* Asks CPUID alone. AMD's cannot say that there is no PMU; claiming it finds out. */
bool pmusamp_pmu_probe(struct pmusamp_pmu *pmu)
{
	bool found = false;

	*pmu = (struct pmusamp_pmu){ .least_period = 2, .msr_step = 1 };
	if (!boot_cpu_has(X86_FEATURE_APIC) || boot_cpu_has(X86_FEATURE_XENPV) || !tsc_khz)
		return false;
	if (boot_cpu_data.x86_vendor == X86_VENDOR_INTEL)
		found = probe_intel(pmu);
	else if (boot_cpu_data.x86_vendor == X86_VENDOR_AMD ||
		 boot_cpu_data.x86_vendor == X86_VENDOR_HYGON)
		found = probe_amd(pmu);
	pmu->stop_to_arm = boot_cpu_has(X86_FEATURE_HYPERVISOR);
	pmu->nr_general = min_t(u32, pmu->nr_general, PMUSAMP_MAX_GENERAL);
	return found && pmu->nr_general;
}

static int blame(struct pmusamp_cause *cause, enum pmusamp_cause_code code, u32 msr, u64 value)
{
	*cause = (struct pmusamp_cause){
		.code = code, .cpu = smp_processor_id(), .msr = msr, .value = value,
	};
	return code == PMUSAMP_CAUSE_DEAD_PMU ? -ENODEV : -EBUSY;
}

static int save_one(u32 msr, u64 *value, struct pmusamp_cause *cause)
{
	return rdmsrq_safe(msr, value) ? blame(cause, PMUSAMP_CAUSE_DEAD_PMU, msr, 0) : 0;
}

int pmusamp_pmu_save(const struct pmusamp_pmu *pmu, struct pmusamp_controls *saved,
		     struct pmusamp_cause *cause)
{
	unsigned int i;
	int err = 0;

	memset(saved, 0, sizeof(*saved));
	for (i = 0; i < pmu->nr_general && !err; i++)
		err = save_one(pmusamp_pmu_select_msr(pmu, i), &saved->selects[i], cause);
	if (!err && pmu->nr_fixed)
		err = save_one(MSR_CORE_PERF_FIXED_CTR_CTRL, &saved->fixed, cause);
	if (!err && pmu->global_msr)
		err = save_one(pmu->global_msr, &saved->global, cause);
	return err;
}

/* The counters that have one of these bits set. */
static u64 counters_with(const struct pmusamp_controls *controls, u64 select_bits, u64 fixed_bits)
{
	u64 counters = 0;
	unsigned int i;

	for (i = 0; i < PMUSAMP_MAX_GENERAL; i++)
		if (controls->selects[i] & select_bits)
			counters |= BIT_ULL(i);
	for (i = 0; i < NR_FIXED_FIELDS; i++)
		if (controls->fixed >> (i * FIXED_FIELD_BITS) & fixed_bits)
			counters |= BIT_ULL(INTEL_PMC_IDX_FIXED + i);
	return counters;
}

/* perf leaves all of the global bits on, so they are no sign of use. */
u64 pmusamp_controls_enabled(const struct pmusamp_controls *controls)
{
	return counters_with(controls, ARCH_PERFMON_EVENTSEL_ENABLE, FIXED_ENABLED);
}

u64 pmusamp_controls_interrupting(const struct pmusamp_controls *controls)
{
	return counters_with(controls, ARCH_PERFMON_EVENTSEL_INT, FIXED_INTERRUPT) &
	       pmusamp_controls_enabled(controls);
}

static u32 control_msr(const struct pmusamp_pmu *pmu, bool fixed, unsigned int index)
{
	return fixed ? MSR_CORE_PERF_FIXED_CTR_CTRL : pmusamp_pmu_select_msr(pmu, index);
}

/* Names the first of @counters, which firmware holds on @cpu. */
struct pmusamp_cause pmusamp_controls_blame(const struct pmusamp_controls *found, u64 counters,
					    const struct pmusamp_pmu *pmu, unsigned int cpu)
{
	unsigned int index = __ffs64(counters);
	bool fixed = index >= INTEL_PMC_IDX_FIXED;

	return (struct pmusamp_cause){
		.code = PMUSAMP_CAUSE_FIRMWARE,
		.cpu = cpu,
		.msr = control_msr(pmu, fixed, index),
		.value = fixed ? found->fixed : found->selects[index],
	};
}

/* The bits of FIXED_CTR_CTRL that belong to @counters. */
static u64 fixed_fields(u64 counters)
{
	u64 fields = 0;
	unsigned int i;

	for (i = 0; i < NR_FIXED_FIELDS; i++)
		if (counters & BIT_ULL(INTEL_PMC_IDX_FIXED + i))
			fields |= FIXED_FIELD << (i * FIXED_FIELD_BITS);
	return fields;
}

/* Firmware may have counters of its own in the registers that all counters share. */
static int update(u32 msr, u64 value, u64 bits)
{
	u64 old;

	return rdmsrq_safe(msr, &old) ?: wrmsrq_safe(msr, (old & ~bits) | (value & bits));
}

/* Writes the parts that belong to @counters. Returns the MSR that refused its value, or 0. */
static u32 write_controls(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *controls,
			  u64 counters)
{
	u64 fields = pmu->nr_fixed ? fixed_fields(counters) : 0;
	unsigned int i;

	/* Alder Lake's P-cores have more counters than CPUID says, and perf uses them. */
	for (i = 0; i < PMUSAMP_MAX_GENERAL; i++)
		if (counters & BIT_ULL(i) && (i < pmu->nr_general || controls->selects[i]) &&
		    wrmsrq_safe(pmusamp_pmu_select_msr(pmu, i), controls->selects[i]))
			return pmusamp_pmu_select_msr(pmu, i);
	if (fields && update(MSR_CORE_PERF_FIXED_CTR_CTRL, controls->fixed, fields))
		return MSR_CORE_PERF_FIXED_CTR_CTRL;
	if (pmu->global_msr && update(pmu->global_msr, controls->global, counters))
		return pmu->global_msr;
	return 0;
}

void pmusamp_pmu_restore(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *saved,
			 u64 counters)
{
	write_controls(pmu, saved, counters);
}

static void add_event(struct pmusamp_controls *controls, const struct pmusamp_event *event)
{
	controls->global |= pmusamp_event_counter(event);
	if (event->fixed)
		controls->fixed |= ((event->modes & PMUSAMP_RING_USER ? FIXED_USER : 0) |
				    (event->modes & PMUSAMP_RING_KERNEL ? FIXED_KERNEL : 0) |
				    (event->period ? FIXED_INTERRUPT : 0))
				   << (event->index * FIXED_FIELD_BITS);
	else
		controls->selects[event->index] = event->select | ARCH_PERFMON_EVENTSEL_ENABLE |
						  (event->period ? ARCH_PERFMON_EVENTSEL_INT : 0);
}

/*
 * Stops @counters, and sets those of @events running, far from any overflow.
 * Halt them if this fails.
 */
int pmusamp_pmu_program(struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
			unsigned int count, u64 counters, struct pmusamp_controls *ours,
			struct pmusamp_cause *cause)
{
	const struct pmusamp_event *event;
	u32 refused;

	memset(ours, 0, sizeof(*ours));
	refused = write_controls(pmu, ours, counters);
	pmu->ack_bits = 0;
	for (event = events; event < events + count && !refused; event++) {
		u64 mask = pmusamp_pmu_mask(pmu, event);
		u64 start = (event->period ? -(u64)S32_MAX : COUNTER_START) & mask;

		/* Some hypervisors take every write and read back zero. */
		if (wrmsrq_safe(event->msr, start) || (pmusamp_rdpmc(event->rdpmc) & mask) != start)
			refused = event->msr;
		add_event(ours, event);
		if (event->period)
			pmu->ack_bits |= pmusamp_event_counter(event);
	}
	if (!refused && pmu->ack_msr && wrmsrq_safe(pmu->ack_msr, ours->global))
		refused = pmu->ack_msr;
	if (!refused) {
		if (pmu->ack_bits)
			pmusamp_pmu_unmask();
		refused = write_controls(pmu, ours, counters);
	}
	return refused ? blame(cause, PMUSAMP_CAUSE_DEAD_PMU, refused, 0) : 0;
}

/* Call once the counters run. */
struct pmusamp_enable pmusamp_pmu_enable_of(const struct pmusamp_pmu *pmu,
					    const struct pmusamp_event *event)
{
	struct pmusamp_enable enable = { .msr = control_msr(pmu, event->fixed, event->index) };

	rdmsrq_safe(enable.msr, &enable.on);
	enable.off = enable.on & ~(event->fixed ? fixed_fields(pmusamp_event_counter(event)) :
						  ARCH_PERFMON_EVENTSEL_ENABLE);
	return enable;
}

/*
 * On perfmon 6, a counter can be reloaded whenever another overflows. perf leaves that
 * set after such an event, and remembers that it has. So this exchanges the settings
 * of those of @events that are among @counters with @values. Not every CPU has them.
 */
void pmusamp_pmu_swap_reloads(const struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
			      unsigned int count, u64 counters, u64 *values)
{
	unsigned int i;

	for (i = 0; i < count && pmu->intel && pmu->version >= 6; i++) {
		u32 msr = events[i].fixed ? V6_FIXED_RELOAD_MSR(events[i].index) :
					    V6_GENERAL_RELOAD_MSR(events[i].index);
		u64 old;

		if (counters & pmusamp_event_counter(&events[i]) && !rdmsrq_safe(msr, &old) &&
		    !wrmsrq_safe(msr, values[i]))
			values[i] = old;
	}
}

/* Stops and clears those of @events that are among @counters. It serves in a panic too. */
void pmusamp_pmu_halt(const struct pmusamp_pmu *pmu, const struct pmusamp_event *events,
		      unsigned int count, u64 counters)
{
	const struct pmusamp_event *event;

	counters &= pmusamp_events_counters(events, count);
	for (event = events; event < events + count; event++) {
		if (!(counters & pmusamp_event_counter(event)))
			continue;
		if (event->fixed)
			update(MSR_CORE_PERF_FIXED_CTR_CTRL, 0,
			       fixed_fields(pmusamp_event_counter(event)));
		else
			wrmsrq_safe(pmusamp_pmu_select_msr(pmu, event->index), 0);
		wrmsrq_safe(event->msr, 0);
	}
	/* On PerfMonV2, perf warns of an overflow bit that is not its own. */
	if (pmu->ack_msr)
		wrmsrq_safe(pmu->ack_msr, counters);
	if (pmu->ack_bits)
		pmusamp_pmu_unmask();
}

static int verify_one(u32 msr, u64 expected, u64 bits, struct pmusamp_cause *cause)
{
	u64 value = 0;

	if (rdmsrq_safe(msr, &value) || ((value ^ expected) & bits))
		return blame(cause, PMUSAMP_CAUSE_CLOBBERED, msr, value);
	return 0;
}

/* The counters that perf has programmed over ours. It writes all the fixed ones' fields at once. */
u64 pmusamp_pmu_changed(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *ours)
{
	struct pmusamp_controls now;
	struct pmusamp_cause cause;
	u64 counters = 0;
	unsigned int i;

	if (pmusamp_pmu_save(pmu, &now, &cause))
		return 0;
	for (i = 0; i < pmu->nr_general; i++)
		if (now.selects[i] != ours->selects[i])
			counters |= BIT_ULL(i);
	if ((now.fixed ^ ours->fixed) & fixed_fields(ours->global))
		counters |= GENMASK_ULL(63, INTEL_PMC_IDX_FIXED);
	return counters;
}

/* Tools that write MSRs themselves, and KVM's mediated PMU, ignore the reservation. */
int pmusamp_pmu_verify(const struct pmusamp_pmu *pmu, const struct pmusamp_controls *ours,
		       struct pmusamp_cause *cause)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < PMUSAMP_MAX_GENERAL && !err; i++)
		if (ours->selects[i])
			err = verify_one(pmusamp_pmu_select_msr(pmu, i), ours->selects[i], U64_MAX,
					 cause);
	if (!err && ours->fixed)
		err = verify_one(MSR_CORE_PERF_FIXED_CTR_CTRL, ours->fixed,
				 fixed_fields(ours->global), cause);
	/* Turning SVM on or off sets all the global bits, which does no harm. */
	if (!err && pmu->global_msr)
		err = verify_one(pmu->global_msr, ours->global, ours->global, cause);
	return err;
}
