// SPDX-License-Identifier: GPL-2.0
#include "placeholder.h"
#include "registers.h"

static int blame(struct pmusamp_cause *cause, enum pmusamp_cause_code code, int err)
{
	*cause = (struct pmusamp_cause){ .code = code, .cpu = smp_processor_id() };
	return err;
}

/*
 * With perf kept out, a counter that is enabled is firmware's or an MSR tool's. We
 * can share the PMU with it, unless it is one of the @needed ones, or it interrupts:
 * there is only one LVTPC.
 */
static int save(struct pmusamp_registers *registers, u64 needed, struct pmusamp_cause *cause)
{
	struct pmusamp_controls *found = &registers->found;
	u64 in_the_way;
	int err;

	err = pmusamp_pmu_save(&registers->pmu, found, cause);
	if (err)
		return err;
	in_the_way = (pmusamp_controls_enabled(found) & needed) |
		     pmusamp_controls_interrupting(found);
	registers->taken = needed | in_the_way;
	if (!in_the_way || registers->force)
		return 0;
	*cause = pmusamp_controls_blame(found, in_the_way, &registers->pmu, smp_processor_id());
	return -EBUSY;
}

/* Looks at the PMU, and notes how it was left. */
int pmusamp_registers_survey(struct pmusamp_registers *registers, bool force,
			     struct pmusamp_cause *cause)
{
	registers->force = force;
	if (!pmusamp_pmu_probe(&registers->pmu))
		return blame(cause, PMUSAMP_CAUSE_NO_PMU, -ENODEV);
	/*
	 * With rdpmc=2, perf zeroes the counters that it last used at context switches.
	 * A placeholder has it do that before the start.
	 */
	if (!pmusamp_placeholder_is_here() && native_read_cr4() & X86_CR4_PCE)
		return blame(cause, PMUSAMP_CAUSE_RDPMC, -EBUSY);
	return save(registers, 0, cause);
}

/* Undoes what perf wrote while it placed the events, which may have stopped firmware's counters. */
void pmusamp_registers_repair(const struct pmusamp_registers *registers)
{
	pmusamp_pmu_restore(&registers->pmu, &registers->found, PMUSAMP_ALL_COUNTERS);
}

/* Sets the counters of @events running. */
int pmusamp_registers_take(struct pmusamp_registers *registers, const struct pmusamp_event *events,
			   unsigned int count, struct pmusamp_cause *cause)
{
	struct pmusamp_pmu *pmu = &registers->pmu;
	int err;

	err = save(registers, pmusamp_events_counters(events, count), cause);
	if (err)
		return err;
	registers->events = events;
	registers->nr_events = count;
	memset(registers->reloads, 0, sizeof(registers->reloads));
	pmusamp_pmu_swap_reloads(pmu, events, count, registers->taken, registers->reloads);
	err = pmusamp_pmu_program(pmu, events, count, registers->taken, &registers->ours, cause);
	if (err)
		pmusamp_registers_give_back(registers);
	return err;
}

/* Fails if someone else has the PMU now, or has written to it. */
int pmusamp_registers_verify(const struct pmusamp_registers *registers, struct pmusamp_cause *cause)
{
	if (pmusamp_placeholder_was_evicted())
		return blame(cause, PMUSAMP_CAUSE_EVICTED, -EBUSY);
	return pmusamp_pmu_verify(&registers->pmu, &registers->ours, cause);
}

void pmusamp_registers_give_back(struct pmusamp_registers *registers)
{
	const struct pmusamp_pmu *pmu = &registers->pmu;
	u64 counters = registers->taken;

	/* Those that perf has taken from us go on counting for it. */
	if (pmusamp_placeholder_was_evicted())
		counters &= ~pmusamp_pmu_changed(pmu, &registers->ours);
	pmusamp_pmu_halt(pmu, registers->events, registers->nr_events, counters);
	pmusamp_pmu_swap_reloads(pmu, registers->events, registers->nr_events, counters,
				 registers->reloads);
	pmusamp_pmu_restore(pmu, &registers->found, counters);
}
