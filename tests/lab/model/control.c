// SPDX-License-Identifier: GPL-2.0
/* The CPUID leaf through which a guest reads the truth and injects faults: see lab.h. */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/cpu_ldst.h"
#include "hw/boards.h"

/* ../run opens this for the script's exit status, apart from QEMU's own. */
#define STATUS_FD 3

#define KNOB_INFO(NAME, name, initial, most) { initial, most },
static const struct {
	uint64_t initial, most;
} knob_info[] = { LAB_KNOBS(KNOB_INFO) };

uint64_t knobs[LAB_NR_KNOBS];

/* Tallies are zeroed by moving their origin, since only their own CPU may write them. */
static uint64_t origin[MAX_CPUS][LAB_NR_TALLIES];

static unsigned int nr_cpus(void)
{
	return current_machine->smp.cpus;
}

static bool set_knob(uint64_t which, uint64_t value)
{
	if (which >= LAB_NR_KNOBS || value > knob_info[which].most)
		return false;
	if (qatomic_xchg(&knobs[which], value) != value && which == LAB_CACHES)
		caches_follow_knob();
	return true;
}

void knobs_reset(void)
{
	for (int i = 0; i < LAB_NR_KNOBS; i++)
		set_knob(i, knob_info[i].initial);
}

/* A CPU that runs on another thread can't be settled, and lags by a short run. */
static void settle_all(struct pmu *self)
{
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		if (&pmus[cpu] == self || !qemu_tcg_mttcg_enabled()) {
			pmu_settle(&pmus[cpu]);
			pmu_set_limit(&pmus[cpu]);
		}
	}
}

static bool get_tally(uint64_t which, int64_t only, uint64_t *sum)
{
	if (which >= LAB_NR_TALLIES || only < LAB_ALL_CPUS || only >= nr_cpus())
		return false;
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		if (only == LAB_ALL_CPUS || only == cpu)
			*sum += qatomic_read(&pmus[cpu].tally[which]) - origin[cpu][which];
	}
	return true;
}

static void zero_tallies(void)
{
	for (unsigned int cpu = 0; cpu < nr_cpus(); cpu++) {
		for (int i = 0; i < LAB_NR_TALLIES; i++)
			origin[cpu][i] = qatomic_read(&pmus[cpu].tally[i]);
	}
}

/* These loads go through a nested guest's two page tables. A fault starts the CPUID again. */
static bool copy_out(struct pmu *pmu, int fd, uint64_t address, uint64_t length, uintptr_t host_pc)
{
	char text[LAB_MAX_TEXT];

	if (length > sizeof(text))
		return false;
	for (uint64_t i = 0; i < length; i++)
		text[i] = cpu_ldub_data_ra(&pmu->cpu->env, address + i, host_pc);
	return qemu_write_full(fd, text, length) == length;
}

static bool perform(struct pmu *pmu, enum lab_op op, uint64_t a, uint64_t b, uint64_t *result,
		    uintptr_t host_pc)
{
	switch (op) {
	case LAB_OP_CPUS:
		*result = nr_cpus();
		return true;
	case LAB_OP_WIDTH:
		*result = ctpop64(pmu->value_mask);
		return true;
	case LAB_OP_TALLY:
		return get_tally(a, b, result);
	case LAB_OP_RESET:
		knobs_reset();
		/* fall through */
	case LAB_OP_ZERO:
		zero_tallies();
		return true;
	case LAB_OP_KNOB:
		if (a >= LAB_NR_KNOBS)
			return false;
		*result = knob(a);
		return true;
	case LAB_OP_SET:
		return set_knob(a, b);
	case LAB_OP_NMI:
		if (a >= nr_cpus())
			return false;
		pmu_send_nmi(pmus[a].cpu);
		return true;
	case LAB_OP_PEEK:
		if (a != LAB_MSR_LVTPC)
			return pmu_read(pmu, a, result) == DONE;
		*result = *pmu_lvt(pmu);
		return true;
	case LAB_OP_POKE:
		if (a != LAB_MSR_LVTPC)
			return pmu_write(pmu, a, b) == DONE;
		*pmu_lvt(pmu) = b;
		return true;
	case LAB_OP_LEAP:
		if (a > pmu->value_mask)
			return false;
		pmu_leap(pmu, a);
		pmu_set_limit(pmu);
		return true;
	case LAB_OP_STDOUT:
		return copy_out(pmu, STDOUT_FILENO, a, b, host_pc);
	case LAB_OP_STDERR:
		return copy_out(pmu, STDERR_FILENO, a, b, host_pc);
	case LAB_OP_EXIT:
		dprintf(STATUS_FD, "%d\n", (int)a);
		_exit(0);
	}
	return false;
}

/* This comes before a hypervisor's intercept, so a nested guest reaches the model too. */
bool pmu_control(CPUX86State *env, uintptr_t host_pc)
{
	struct pmu *pmu = pmu_of(env);
	uint64_t result = 0;
	bool done;

	if ((uint32_t)env->regs[R_EAX] != LAB_LEAF)
		return false;
	settle_all(pmu);
	done = perform(pmu, (uint32_t)env->regs[R_ECX], env->regs[R_EBX], env->regs[R_EDX], &result,
		       host_pc);
	env->regs[R_EAX] = done ? LAB_DONE : 0;
	env->regs[R_EBX] = result;
	return true;
}
