// SPDX-License-Identifier: GPL-2.0
/*
 * perf knows every CPU's event codes and counter constraints, so the module
 * carries no tables. It has perf schedule the events, notes the result, and
 * releases them again.
 */
#include "layout.h"
#include "quirks.h"

#define KNOWN_SELECT_BITS (ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK |	\
			   ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS |	\
			   ARCH_PERFMON_EVENTSEL_EDGE | ARCH_PERFMON_EVENTSEL_INV |	\
			   ARCH_PERFMON_EVENTSEL_CMASK)

/* Returns NULL for an event that this CPU does not have. */
static struct perf_event *create(const struct pmusamp_event *event, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->type,
		.config = event->config,
		.exclude_user = !(event->rings & PMUSAMP_RING_USER),
		.exclude_kernel = !(event->rings & PMUSAMP_RING_KERNEL),
		.pinned = 1,
		.disabled = 1,
	};
	struct perf_event *probe;

	/* Only on a hybrid does a core PMU have a type number of its own. */
	if (event->type != PERF_TYPE_HARDWARE && event->type != PERF_TYPE_HW_CACHE &&
	    event->type != PERF_TYPE_RAW &&
	    (event->type < PERF_TYPE_MAX || !boot_cpu_has(X86_FEATURE_HYBRID_CPU)))
		return NULL;

	probe = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	if (IS_ERR(probe))
		return PTR_ERR(probe) == -ENOMEM || PTR_ERR(probe) == -EBUSY ? probe : NULL;
	if (probe->pmu->task_ctx_nr != perf_hw_context) {
		perf_event_release_kernel(probe);
		return NULL;
	}
	perf_event_enable(probe);
	return probe;
}

static bool needs_perf(const struct pmusamp_event *event, const struct hw_perf_event *hw,
		       const struct pmusamp_pmu *pmu)
{
	u64 code = event->select & AMD64_EVENTSEL_EVENT;
	unsigned int quirks = pmusamp_quirks();

	if (hw->extra_reg.reg ||
	    (event->select & ~(KNOWN_SELECT_BITS | (pmu->intel ? 0 : AMD64_EVENTSEL_EVENT))))
		return true;
	/* Reference cycles can overflow twice for one reload; beyond them lies topdown. */
	if (event->fixed)
		return !pmu->nr_fixed || hw->idx > INTEL_PMC_IDX_FIXED_REF_CYCLES ||
		       (hw->idx == INTEL_PMC_IDX_FIXED_REF_CYCLES && event->period);
	if (quirks & PMUSAMP_QUIRK_PAIRS)
		return code == 0x003;
	if (quirks & PMUSAMP_QUIRK_SMT_LEAK)
		return code >= 0xd0 && code <= 0xd3;
	if (quirks & PMUSAMP_QUIRK_ALIGNED_PERIOD)
		return event->period && (event->select & INTEL_ARCH_EVENT_MASK) == 0x01c0;
	return false;
}

static enum pmusamp_cause_code adopt(struct pmusamp_event *event, const struct perf_event *probe,
				     const struct pmusamp_pmu *pmu)
{
	const struct hw_perf_event *hw;

	if (!probe)
		return PMUSAMP_CAUSE_NO_EVENT;
	hw = &probe->hw;
	if (probe->state != PERF_EVENT_STATE_ACTIVE || hw->idx < 0)
		return PMUSAMP_CAUSE_NO_COUNTER;

	event->fixed = hw->idx >= INTEL_PMC_IDX_FIXED;
	event->index = hw->idx - (event->fixed ? INTEL_PMC_IDX_FIXED : 0);
	event->rdpmc = hw->event_base_rdpmc;
	event->msr = hw->event_base;
	event->select = hw->config & ~(ARCH_PERFMON_EVENTSEL_INT | ARCH_PERFMON_EVENTSEL_ENABLE);
	if (needs_perf(event, hw, pmu))
		return PMUSAMP_CAUSE_NEEDS_PERF;
	if (event->fixed)
		return PMUSAMP_CAUSE_NONE;
	if (event->index >= PMUSAMP_MAX_GENERAL ||
	    (event->index == 3 && (pmusamp_quirks() & PMUSAMP_QUIRK_NO_PMC3)))
		return PMUSAMP_CAUSE_NO_COUNTER;
	if (hw->config_base != pmusamp_pmu_select_msr(pmu, event->index))
		return PMUSAMP_CAUSE_NEEDS_PERF;
	return PMUSAMP_CAUSE_NONE;
}

int pmusamp_layout_resolve(struct pmusamp_layout *layout, unsigned int count,
			   const struct pmusamp_pmu *pmu, struct pmusamp_cause *cause)
{
	struct perf_event *probes[PMUSAMP_MAX_COUNTERS];
	unsigned int created, i;
	int err = 0;

	for (created = 0; created < count; created++) {
		probes[created] = create(&layout->events[created], layout->cpu);
		err = PTR_ERR_OR_ZERO(probes[created]);
		if (err == -EBUSY)
			cause->code = PMUSAMP_CAUSE_PERF;
		if (err)
			goto out;
	}

	/* Each new event can move the earlier ones, so look only now. */
	for (i = 0; i < count; i++) {
		enum pmusamp_cause_code code = adopt(&layout->events[i], probes[i], pmu);

		if (code && !err) {
			*cause = (struct pmusamp_cause){ .code = code, .cpu = layout->cpu };
			err = code == PMUSAMP_CAUSE_NO_COUNTER ? -ENOSPC : -EOPNOTSUPP;
		}
		if (code && code == cause->code)
			cause->value |= BIT(i);
	}
	layout->core_type = pmu->core_type;
out:
	while (created--)
		if (probes[created])
			perf_event_release_kernel(probes[created]);
	return err;
}
