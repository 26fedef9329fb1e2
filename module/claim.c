// SPDX-License-Identifier: GPL-2.0
#include <linux/nmi.h>
#include <asm/nmi.h>

#include "claim.h"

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

/*
 * From perfmon 6 on, perf uses MSRs that the reservation does not cover. Rather
 * than guess at versions and backports, see whether perf really is shut out.
 */
static int try_canary(unsigned int cpu, struct pmusamp_cause *cause)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_CPU_CYCLES,
		.disabled = 1,
	};
	struct perf_event *canary = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);

	switch (PTR_ERR_OR_ZERO(canary)) {
	case -EBUSY:
		return 0;
	case 0:
		perf_event_release_kernel(canary);
		cause->code = PMUSAMP_CAUSE_NO_RESERVATION;
		return -EOPNOTSUPP;
	case -ENOENT:
	case -ENODEV:
		cause->code = PMUSAMP_CAUSE_NO_PMU;
		return -ENODEV;
	default:
		return PTR_ERR(canary);
	}
}

int pmusamp_claim_take(const struct pmusamp_pmu *pmu, unsigned int cpu,
		       struct pmusamp_cause *cause)
{
	int err;

	if (!reserve(pmu)) {
		cause->code = PMUSAMP_CAUSE_PERF;
		return -EBUSY;
	}
	err = try_canary(cpu, cause);
	if (err)
		pmusamp_claim_drop(pmu);
	return err;
}

void pmusamp_claim_drop(const struct pmusamp_pmu *pmu)
{
	release(pmu, pmu->nr_general);
}
