// SPDX-License-Identifier: GPL-2.0
#include <linux/nmi.h>
#include <linux/sched/mm.h>
#include <asm/nmi.h>

#include "claim.h"
#include "placeholder.h"

static void release(const struct pmusamp_pmu *pmu, unsigned int count)
{
	while (count--) {
		release_perfctr_nmi(pmusamp_pmu_counter_msr(pmu, count));
		release_evntsel_nmi(pmusamp_pmu_select_msr(pmu, count));
	}
}

/* perf reserves every general counter or none, machine-wide, and so do we. */
static bool reserve(const struct pmusamp_pmu *pmu)
{
	unsigned int i;

	for (i = 0; i < pmu->nr_general; i++) {
		if (!reserve_evntsel_nmi(pmusamp_pmu_select_msr(pmu, i)))
			goto err_select;
		if (!reserve_perfctr_nmi(pmusamp_pmu_counter_msr(pmu, i)))
			goto err_counter;
	}
	return true;

err_counter:
	release_evntsel_nmi(pmusamp_pmu_select_msr(pmu, i));
err_select:
	release(pmu, i);
	return false;
}

void pmusamp_claim_init(struct pmusamp_claim *claim, bool force)
{
	memset(claim, 0, sizeof(*claim));
	claim->force = force;
	claim->mm = current->mm;
	/* Not mmget(): the rings' mappings hold the capture, and would then never go. */
	if (claim->mm)
		mmgrab(claim->mm);
}

void pmusamp_claim_uninit(struct pmusamp_claim *claim)
{
	if (claim->mm)
		mmdrop(claim->mm);
}

/*
 * From perfmon 6 on, perf uses MSRs that the reservation does not cover. Rather
 * than guess at versions and backports, see whether perf really is shut out.
 */
static int try_canary(struct pmusamp_claim *claim, unsigned int cpu, struct pmusamp_cause *cause)
{
	int type = pmusamp_placeholder_type(cpu);

	claim->by_placeholders = type >= 0 && claim->pmu.intel;
	if (claim->by_placeholders || type == -EBUSY)
		return 0;
	if (type >= 0) {
		cause->code = PMUSAMP_CAUSE_NO_RESERVATION;
		return -EOPNOTSUPP;
	}
	if (type == -ENOENT || type == -ENODEV) {
		cause->code = PMUSAMP_CAUSE_NO_PMU;
		return -ENODEV;
	}
	return type;
}

int pmusamp_claim_take(struct pmusamp_claim *claim, unsigned int cpu, struct pmusamp_cause *cause)
{
	int err;

	if (!pmusamp_pmu_probe(&claim->pmu)) {
		cause->code = PMUSAMP_CAUSE_NO_PMU;
		return -ENODEV;
	}
	if (!reserve(&claim->pmu)) {
		cause->code = PMUSAMP_CAUSE_PERF;
		return -EBUSY;
	}
	err = try_canary(claim, cpu, cause);
	if (err)
		pmusamp_claim_drop(claim);
	return err;
}

void pmusamp_claim_drop(const struct pmusamp_claim *claim)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		pmusamp_claim_drop_cpu(cpu);
	release(&claim->pmu, claim->pmu.nr_general);
}

static void read_controls_here(void *controls)
{
	struct pmusamp_cause cause;
	struct pmusamp_pmu pmu;

	if (pmusamp_pmu_probe(&pmu))
		pmusamp_pmu_save(&pmu, controls, &cause);
}

static void read_controls(unsigned int cpu, struct pmusamp_controls *controls)
{
	memset(controls, 0, sizeof(*controls));
	smp_call_function_single(cpu, read_controls_here, controls, true);
}

/*
 * A placeholder would push perf's running events off, and a task's pinned one for
 * good. Nearly all of them interrupt, and can be known by that beforehand. Any other
 * counter that the placeholder stops was perf's too, as firmware's go on.
 */
static int add_if_free(const struct pmusamp_claim *claim, unsigned int cpu,
		       struct pmusamp_cause *cause)
{
	struct pmusamp_controls controls;
	u64 enabled, interrupting;
	int err;

	read_controls(cpu, &controls);
	enabled = pmusamp_controls_enabled(&controls);
	interrupting = pmusamp_controls_interrupting(&controls);
	if (interrupting && !claim->force) {
		*cause = pmusamp_controls_blame(&controls, interrupting, &claim->pmu, cpu);
		return -EBUSY;
	}
	err = pmusamp_placeholder_add(cpu);
	if (err || !enabled)
		return err;
	read_controls(cpu, &controls);
	return enabled & ~pmusamp_controls_enabled(&controls) ? -EBUSY : 0;
}

static int clear_dirty(struct pmusamp_claim *claim, unsigned int cpu)
{
	int err = pmusamp_placeholder_clear_dirty(cpu, claim->mm);

	if (!err)
		cpumask_set_cpu(cpu, &claim->cleared);
	/* The owner has passed its file on and gone. perf has not counted here since. */
	return err == -ESRCH && cpumask_test_cpu(cpu, &claim->cleared) ? 0 : err;
}

int pmusamp_claim_cpu(struct pmusamp_claim *claim, unsigned int cpu, bool only_if_free,
		      struct pmusamp_cause *cause)
{
	int err;

	if (!claim->by_placeholders || pmusamp_placeholder_is_active(cpu))
		return 0;
	if (only_if_free)
		err = add_if_free(claim, cpu, cause);
	else
		err = pmusamp_placeholder_add(cpu) ?: clear_dirty(claim, cpu);
	if (!err)
		return 0;
	pmusamp_placeholder_remove(cpu);
	if (err != -ENOMEM) {
		cause->code = err == -EBUSY ? PMUSAMP_CAUSE_PERF : PMUSAMP_CAUSE_NO_RESERVATION;
		cause->cpu = cpu;
	}
	return err;
}

void pmusamp_claim_drop_cpu(unsigned int cpu)
{
	pmusamp_placeholder_remove(cpu);
}
