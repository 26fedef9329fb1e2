// SPDX-License-Identifier: GPL-2.0
/*
 * perf knows every CPU's event codes and counter constraints, so the module
 * carries no tables. It has perf schedule the events, notes the result, and
 * releases them again.
 */
#include <linux/slab.h>

#include "layout.h"
#include "quirks.h"

#define KNOWN_SELECT_BITS (ARCH_PERFMON_EVENTSEL_EVENT | ARCH_PERFMON_EVENTSEL_UMASK |	\
			   ARCH_PERFMON_EVENTSEL_USR | ARCH_PERFMON_EVENTSEL_OS |	\
			   ARCH_PERFMON_EVENTSEL_EDGE | ARCH_PERFMON_EVENTSEL_INV |	\
			   ARCH_PERFMON_EVENTSEL_CMASK)

/*
 * Perfmon 6 adds the EQ bit, one that keeps user mode from reading the counter, and
 * a second unit mask. It also has other addresses for the same registers.
 */
#define V6_SELECT_BITS	(BIT_ULL(36) | BIT_ULL(37) | GENMASK_ULL(47, 40))
#define V6_SELECT_MSR(index) (0x1901 + 4 * (index))

/* Each event has a probe, and one more for each held counter that it has to get past. */
#define MAX_PROBES (2 * PMUSAMP_MAX_COUNTERS)

struct probe {
	struct perf_event *perf;	/* NULL if this CPU lacks the event */
	unsigned int owner;		/* the event's place in the layout */

	/* Where perf has it. */
	struct pmusamp_event event;
	enum pmusamp_cause_code fault;
};

struct trial {
	const struct pmusamp_layout *layout;
	const struct pmusamp_pmu *pmu;
	unsigned int nr_probes;
	struct probe probes[MAX_PROBES];
};

/* Returns NULL for an event that this CPU does not have. */
static struct perf_event *create(const struct pmusamp_event *event, unsigned int cpu)
{
	struct perf_event *probe;

	/* Only on a hybrid does a core PMU have a type number of its own. */
	if (event->type != PERF_TYPE_HARDWARE && event->type != PERF_TYPE_HW_CACHE &&
	    event->type != PERF_TYPE_RAW &&
	    (event->type < PERF_TYPE_MAX || !boot_cpu_has(X86_FEATURE_HYBRID_CPU)))
		return NULL;

	probe = pmusamp_event_create(event, cpu);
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
	u64 known = KNOWN_SELECT_BITS;

	if (!pmu->intel)
		known |= AMD64_EVENTSEL_EVENT;
	else if (pmu->version >= 6)
		known |= V6_SELECT_BITS;
	if (hw->extra_reg.reg || (event->select & ~known))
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
	if (hw->config_base != pmusamp_pmu_select_msr(pmu, event->index) &&
	    hw->config_base != V6_SELECT_MSR(event->index))
		return PMUSAMP_CAUSE_NEEDS_PERF;
	return PMUSAMP_CAUSE_NONE;
}

static int add_probe(struct trial *trial, unsigned int owner)
{
	const struct pmusamp_event *event = &trial->layout->events[owner];
	struct perf_event *perf = create(event, trial->layout->cpu);

	if (IS_ERR(perf))
		return PTR_ERR(perf);
	trial->probes[trial->nr_probes++] = (struct probe){ perf, owner, *event };
	return 0;
}

/* On the probes' CPU with interrupts off, as each new event of perf's can move the others. */
static void read_probes(void *data)
{
	struct trial *trial = data;
	struct probe *probe;

	for (probe = trial->probes; probe < trial->probes + trial->nr_probes; probe++)
		probe->fault = adopt(&probe->event, probe->perf, trial->pmu);
}

static u64 counter_of(const struct probe *probe)
{
	return probe->fault ? 0 : pmusamp_event_counter(&probe->event);
}

/* An event's first probe that is on none of the @held counters, or else its last. */
static const struct probe *best_probe(const struct trial *trial, unsigned int owner, u64 held)
{
	const struct probe *probe, *best = NULL;

	for (probe = trial->probes; probe < trial->probes + trial->nr_probes; probe++)
		if (probe->owner == owner && (!best || counter_of(best) & held))
			best = probe;
	return best;
}

/*
 * The event to move next, or -1. perf fills the fixed counters first and then the
 * general ones from the bottom, so in that order no move undoes an earlier one.
 */
static int next_to_move(const struct trial *trial, unsigned int count, u64 held)
{
	u64 first = U64_MAX;
	unsigned int i;
	int owner = -1;

	for (i = 0; i < count; i++) {
		u64 counter = counter_of(best_probe(trial, i, held)) & held;
		u64 rank = ror64(counter, INTEL_PMC_IDX_FIXED);

		if (rank && rank < first) {
			first = rank;
			owner = i;
		}
	}
	return owner;
}

static int take_result(struct pmusamp_layout *layout, unsigned int count,
		       const struct trial *trial, u64 held, struct pmusamp_cause *cause)
{
	unsigned int i;
	int err = 0;

	for (i = 0; i < count; i++) {
		const struct probe *probe = best_probe(trial, i, held);

		layout->events[i] = probe->event;
		if (probe->fault && !err) {
			*cause = (struct pmusamp_cause){ .code = probe->fault, .cpu = layout->cpu };
			err = probe->fault == PMUSAMP_CAUSE_NO_COUNTER ? -ENOSPC : -EOPNOTSUPP;
		}
		if (probe->fault && probe->fault == cause->code)
			cause->value |= BIT(i);
	}
	return err;
}

/*
 * perf cannot be told to leave a counter alone. So a probe that lands on a held
 * one stays there, and its event gets another.
 */
static int avoid(struct pmusamp_layout *layout, unsigned int count, struct trial *trial, u64 held,
		 u64 *in_the_way)
{
	int owner, err = 0;
	u64 met = 0;

	while (!err && (owner = next_to_move(trial, count, held)) >= 0) {
		met |= counter_of(best_probe(trial, owner, held));
		err = trial->nr_probes < MAX_PROBES ? add_probe(trial, owner) : -ENOSPC;
		err = err ?: smp_call_function_single(layout->cpu, read_probes, trial, true);
	}
	if (err && err != -ENOSPC)
		return err;
	if (!err && !take_result(layout, count, trial, held, &(struct pmusamp_cause){}))
		return 0;
	*in_the_way = met;
	return -EBUSY;
}

int pmusamp_layout_resolve(struct pmusamp_layout *layout, unsigned int count,
			   const struct pmusamp_pmu *pmu, u64 held, u64 *in_the_way,
			   struct pmusamp_cause *cause)
{
	struct trial *trial = kzalloc(sizeof(*trial), GFP_KERNEL);
	unsigned int i;
	int err = 0;

	*in_the_way = 0;
	if (!trial)
		return -ENOMEM;
	trial->layout = layout;
	trial->pmu = pmu;
	layout->core_type = pmu->core_type;
	for (i = 0; i < count && !err; i++)
		err = add_probe(trial, i);
	if (err == -EBUSY)
		cause->code = PMUSAMP_CAUSE_PERF;
	err = err ?: smp_call_function_single(layout->cpu, read_probes, trial, true) ?:
	      take_result(layout, count, trial, 0, cause) ?:
	      avoid(layout, count, trial, held, in_the_way);

	for (i = trial->nr_probes; i--;)
		if (trial->probes[i].perf)
			perf_event_release_kernel(trial->probes[i].perf);
	kfree(trial);
	return err;
}
