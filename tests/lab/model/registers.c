// SPDX-License-Identifier: GPL-2.0
/* The PMU's MSRs and RDPMC, with the faults that silicon raises. */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/helper-proto.h"
#include "tcg/helper-tcg.h"

#define SELECT_USER		BIT_ULL(16)
#define SELECT_KERNEL		BIT_ULL(17)
#define SELECT_INTERRUPT	BIT_ULL(20)
#define SELECT_ANY_THREAD	BIT_ULL(21)
#define SELECT_ENABLE		BIT_ULL(22)
#define SELECT_ADAPTIVE		BIT_ULL(34)
#define SELECT_AMD_GUEST_ONLY	BIT_ULL(40)
#define SELECT_AMD_HOST_ONLY	BIT_ULL(41)
#define SELECT_AMD_VALID	0x30fffd7ffffULL

#define FIXED_KERNEL		1
#define FIXED_USER		2
#define FIXED_ANY_THREAD	4
#define FIXED_INTERRUPT		8
#define FIXED_ADAPTIVE		BIT_ULL(32)

/* Linux takes top-down metrics for granted on a P-core. They count nothing here. */
#define GLOBAL_METRICS		BIT_ULL(48)

#define RDPMC_FIXED		BIT(30)
#define CONDITION_CHANGED	BIT_ULL(63)
#define CAP_FULL_WIDTH		BIT_ULL(13)
#define CAP_PEBS		0x46c0	/* format 6, with all groups of fields */
#define MISC_NO_BRANCH_TRACE	BIT_ULL(11)

/* What the firmware knob leaves in the last counter: cycles, in both rings. */
#define FIRMWARE_SELECT		(SELECT_ENABLE | SELECT_USER | SELECT_KERNEL)

#define AMD_HWCR		0xc0010015
#define AMD_HWCR_TSC_AT_P0	BIT_ULL(24)

enum kind {
	GENERAL, GENERAL_32, SELECT, FIXED, FIXED_CTRL, GLOBAL_STATUS, GLOBAL_CTRL,
	STATUS_CLEAR, STATUS_SET, CAPABILITIES, OFFCORE, GENERAL_RELOAD, FIXED_RELOAD,
	PEBS_AREA, PEBS_ENABLE, PEBS_GROUPS, PEBS_LATENCY,
};

/* A row of like registers. It faults as a whole on chips before its version. */
struct bank {
	uint32_t first;
	unsigned int count, step;
	enum kind kind;
	unsigned int version;
};

static const struct bank intel_banks[] = {
	{ 0x0c1, 8, 1, GENERAL_32, 1 },
	{ 0x186, 8, 1, SELECT, 1 },
	{ 0x1a6, 2, 1, OFFCORE, 3 },
	{ 0x309, 4, 1, FIXED, 2 },
	{ 0x345, 1, 1, CAPABILITIES, 3 },
	{ 0x38d, 1, 1, FIXED_CTRL, 2 },
	{ 0x38e, 1, 1, GLOBAL_STATUS, 2 },
	{ 0x38f, 1, 1, GLOBAL_CTRL, 2 },
	{ 0x390, 1, 1, STATUS_CLEAR, 2 },
	{ 0x391, 1, 1, STATUS_SET, 4 },
	{ 0x4c1, 8, 1, GENERAL, 3 },
	{ 0x1900, 16, 4, GENERAL, 6 },
	{ 0x1901, 16, 4, SELECT, 6 },
	{ 0x1902, 16, 4, GENERAL_RELOAD, 6 },
	{ 0x1980, 8, 4, FIXED, 6 },
	{ 0x1982, 8, 4, FIXED_RELOAD, 6 },
	{}
};

static const struct bank pebs_banks[] = {
	{ 0x3f1, 1, 1, PEBS_ENABLE },
	{ 0x3f2, 1, 1, PEBS_GROUPS },
	{ 0x3f6, 1, 1, PEBS_LATENCY },
	{ 0x600, 1, 1, PEBS_AREA },
	{}
};

static const struct bank amd_banks[] = {
	{ 0xc0010000, 4, 1, SELECT, 1 },
	{ 0xc0010004, 4, 1, GENERAL, 1 },
	{ 0xc0010200, 8, 2, SELECT, 1 },
	{ 0xc0010201, 8, 2, GENERAL, 1 },
	{ 0xc0000300, 1, 1, GLOBAL_STATUS, 2 },
	{ 0xc0000301, 1, 1, GLOBAL_CTRL, 2 },
	{ 0xc0000302, 1, 1, STATUS_CLEAR, 2 },
	{ 0xc0000303, 1, 1, STATUS_SET, 2 },
	{}
};

static const struct bank *find_in(const struct bank *bank, uint32_t msr, unsigned int *index)
{
	for (; bank->count; bank++) {
		uint32_t offset = msr - bank->first;

		if (offset < bank->count * bank->step && offset % bank->step == 0) {
			*index = offset / bank->step;
			return bank;
		}
	}
	return NULL;
}

static enum access find(struct pmu *pmu, uint32_t msr, enum kind *kind, unsigned int *index)
{
	const struct chip *chip = pmu->chip;
	bool amd = pmu_is_amd(pmu);
	const struct bank *bank = find_in(amd ? amd_banks : intel_banks, msr, index);

	if (!bank && chip->pebs)
		bank = find_in(pebs_banks, msr, index);
	if (!bank)
		return find_in(amd ? intel_banks : amd_banks, msr, index) ? FAULT : NOT_OURS;
	if (chip->version < bank->version)
		return FAULT;

	*kind = bank->kind;
	if (*kind == GENERAL || *kind == GENERAL_32 || *kind == SELECT || *kind == GENERAL_RELOAD)
		return *index < chip->general ? DONE : FAULT;
	if (*kind == FIXED || *kind == FIXED_RELOAD) {
		*index += MAX_GENERAL;
		return *index < MAX_GENERAL + chip->fixed ? DONE : FAULT;
	}
	return DONE;
}

static uint64_t counter_bits(const struct chip *chip)
{
	return (BIT_ULL(chip->general) - 1) | (BIT_ULL(chip->fixed) - 1) << FIXED_BIT;
}

static void program_general(struct pmu *pmu, struct counter *counter, unsigned int index)
{
	uint64_t select = counter->select;
	bool on = (select & SELECT_ENABLE) && chip_event(pmu, select, index, &counter->event);

	counter->bit = index;
	counter->counts[USER] = on && (select & SELECT_USER);
	counter->counts[KERNEL] = on && (select & SELECT_KERNEL);
	counter->interrupts = select & SELECT_INTERRUPT;
	counter->adaptive = select & SELECT_ADAPTIVE;
}

/* Fixed counter 2 sees a core that runs at the TSC's rate. Number 3 counts slots. */
static void program_fixed(struct pmu *pmu, struct counter *counter, unsigned int index)
{
	uint64_t field = pmu->fixed_ctrl >> 4 * index;

	counter->bit = FIXED_BIT + index;
	counter->event = (struct event){ index ? CYCLES : INSTRUCTIONS, .per_slot = index == 3 };
	counter->counts[USER] = field & FIXED_USER;
	counter->counts[KERNEL] = field & FIXED_KERNEL;
	counter->interrupts = field & FIXED_INTERRUPT;
	counter->adaptive = field & FIXED_ADAPTIVE;
}

/* With both of AMD's bits, as with neither, a counter counts in the host and in guests. */
static bool is_for_other_world(const struct pmu *pmu, const struct counter *counter)
{
	return (counter->select & (SELECT_AMD_GUEST_ONLY | SELECT_AMD_HOST_ONLY)) ==
	       (pmu->in_guest ? SELECT_AMD_HOST_ONLY : SELECT_AMD_GUEST_ONLY);
}

static void list_running(struct pmu *pmu)
{
	pmu->nr_running = 0;
	for (int i = 0; i < NR_COUNTERS; i++) {
		struct counter *counter = &pmu->counters[i];
		bool running = (counter->counts[USER] || counter->counts[KERNEL]) &&
			       (pmu->global_ctrl & BIT_ULL(counter->bit)) &&
			       !is_for_other_world(pmu, counter);

		if (running != counter->running)
			pmu_restart(pmu, counter);
		counter->running = running;
		counter->precise = running && (pmu->pebs.enabled & BIT_ULL(counter->bit));
		if (running)
			pmu->running[pmu->nr_running++] = counter;
	}
	pmu->pebs.due &= pmu->pebs.enabled & pmu->global_ctrl;
}

/* Called while the old world's instruction pointer and privilege level still stand. */
void pmu_switch_world(CPUX86State *env, bool to_guest)
{
	struct pmu *pmu = pmu_of(env);

	pmu_settle(pmu);
	pmu->in_guest = to_guest;
	list_running(pmu);
	pmu_set_limit(pmu);
}

/*
 * KVM keeps a counter as an offset from a perf event of the host's, and sets that
 * event's period from the offset alone. So the overflow after a write is late by
 * all that the event has counted since it was last paused.
 */
static void write_counter(struct pmu *pmu, struct counter *counter, uint64_t value)
{
	counter->value = value & pmu->value_mask;
	counter->left = pmu->value_mask - counter->value + 1;
	if (knob(LAB_ARM_LATE))
		counter->left += counter->unpaused;
}

void pmu_power_on(struct pmu *pmu)
{
	const struct chip *chip = pmu->chip;

	memset(pmu->counters, 0, sizeof(pmu->counters));
	pmu->pebs = (struct pebs){};
	pmu->fixed_ctrl = 0;
	pmu->global_status = 0;
	pmu->stray_cleared = false;
	pmu->global_ctrl = pmu_is_amd(pmu) && chip->version >= 2 ? 0 : BIT_ULL(chip->general) - 1;

	if (knob(LAB_FIRMWARE) && chip->general) {
		unsigned int last = chip->general - 1;

		pmu->counters[last].select = FIRMWARE_SELECT | (pmu_is_amd(pmu) ? 0x76 : 0x3c);
		program_general(pmu, &pmu->counters[last], last);
	}
	list_running(pmu);
}

/* The bits that a write may set without a fault. */
static uint64_t writable(struct pmu *pmu, enum kind kind)
{
	const struct chip *chip = pmu->chip;
	bool any_thread = chip->version == 3 || chip->version == 4;
	uint64_t metrics = chip->core == GOLDEN_COVE ? GLOBAL_METRICS : 0;

	if (pmu_is_amd(pmu))
		return kind == SELECT ? SELECT_AMD_VALID : UINT64_MAX;

	switch (kind) {
	case GENERAL:
	case FIXED:
		return pmu->value_mask;
	case SELECT:
		return (any_thread ? UINT32_MAX : UINT32_MAX & ~SELECT_ANY_THREAD) |
		       (chip->pebs ? SELECT_ADAPTIVE : 0);
	case FIXED_CTRL:
		return ((BIT_ULL(4 * chip->fixed) - 1) &
			(any_thread ? UINT64_MAX : ~(0x1111ULL * FIXED_ANY_THREAD))) |
		       (chip->pebs ? 0x1111 * FIXED_ADAPTIVE : 0);
	case PEBS_ENABLE:
		return counter_bits(chip);
	case PEBS_GROUPS:
		return PEBS_MEMORY | PEBS_REGISTERS | PEBS_VECTORS | PEBS_COUNTERS |
		       MAKE_64BIT_MASK(PEBS_GENERAL_SHIFT, chip->general) |
		       MAKE_64BIT_MASK(PEBS_FIXED_SHIFT, chip->fixed);
	case PEBS_LATENCY:
		return UINT16_MAX;
	case GLOBAL_CTRL:
		return counter_bits(chip) | metrics;
	case STATUS_CLEAR:
	case STATUS_SET:
		/* The flags at the top of the status register grew with version 4. */
		return counter_bits(chip) | metrics |
		       (chip->version >= 4 ? MAKE_64BIT_MASK(58, 6) : MAKE_64BIT_MASK(62, 2));
	default:
		return UINT64_MAX;
	}
}

/* Reserved bits as some AMD microcode sets them, or Intel's flag, which can be cleared. */
static uint64_t stray_status(struct pmu *pmu)
{
	if (!knob(LAB_STRAY_STATUS))
		return 0;
	if (pmu_is_amd(pmu))
		return BIT_ULL(60) | BIT_ULL(7);
	return pmu->stray_cleared ? 0 : CONDITION_CHANGED;
}

static uint64_t *pebs_register(struct pmu *pmu, enum kind kind)
{
	return kind == PEBS_AREA ? &pmu->pebs.area : kind == PEBS_ENABLE ? &pmu->pebs.enabled :
	       kind == PEBS_GROUPS ? &pmu->pebs.groups : &pmu->pebs.slow_latency;
}

enum access pmu_write(struct pmu *pmu, uint32_t msr, uint64_t value)
{
	unsigned int index;
	enum kind kind;
	enum access access = find(pmu, msr, &kind, &index);

	if (access != DONE)
		return access;
	if (kind == GLOBAL_STATUS || kind == CAPABILITIES || (value & ~writable(pmu, kind)))
		return FAULT;

	pmu_settle(pmu);
	switch (kind) {
	case GENERAL_32:
		write_counter(pmu, &pmu->counters[index], (int32_t)value);
		break;
	case GENERAL:
	case FIXED:
		write_counter(pmu, &pmu->counters[index], value);
		break;
	case SELECT:
		pmu->counters[index].select = value;
		program_general(pmu, &pmu->counters[index], index);
		break;
	case FIXED_CTRL:
		pmu->fixed_ctrl = value;
		for (unsigned int i = 0; i < pmu->chip->fixed; i++)
			program_fixed(pmu, &pmu->counters[MAX_GENERAL + i], i);
		break;
	case GLOBAL_CTRL:
		pmu->global_ctrl = pmu_is_amd(pmu) ? value & counter_bits(pmu->chip) : value;
		break;
	case STATUS_CLEAR:
		pmu->global_status &= ~value;
		if (value & stray_status(pmu))
			pmu->stray_cleared = true;
		break;
	case STATUS_SET:
		pmu->global_status |= value & counter_bits(pmu->chip);
		break;
	case OFFCORE:
		pmu->offcore[index] = value;
		for (unsigned int i = 0; i < pmu->chip->general; i++)
			program_general(pmu, &pmu->counters[i], i);
		break;
	case GENERAL_RELOAD:
	case FIXED_RELOAD:
		pmu->counters[index].reloaded_by = value;
		break;
	case PEBS_AREA ... PEBS_LATENCY:
		*pebs_register(pmu, kind) = value;
		break;
	default:
		g_assert_not_reached();
	}
	list_running(pmu);
	pmu_set_limit(pmu);
	return DONE;
}

static uint64_t read_register(struct pmu *pmu, enum kind kind, unsigned int index)
{
	pmu_settle(pmu);
	pmu_set_limit(pmu);

	switch (kind) {
	case GENERAL:
	case GENERAL_32:
	case FIXED:
		return knob(LAB_READ_ZERO) ? 0 : pmu->counters[index].value;
	case SELECT:
		return pmu->counters[index].select;
	case FIXED_CTRL:
		return pmu->fixed_ctrl;
	case GLOBAL_STATUS:
		return pmu->global_status | stray_status(pmu);
	case GLOBAL_CTRL:
		return pmu->global_ctrl;
	case CAPABILITIES:
		return CAP_FULL_WIDTH | (pmu->chip->pebs ? CAP_PEBS : 0);
	case PEBS_AREA ... PEBS_LATENCY:
		return *pebs_register(pmu, kind);
	case OFFCORE:
		return pmu->offcore[index];
	case GENERAL_RELOAD:
	case FIXED_RELOAD:
		return pmu->counters[index].reloaded_by;
	default:
		return 0;
	}
}

enum access pmu_read(struct pmu *pmu, uint32_t msr, uint64_t *value)
{
	unsigned int index;
	enum kind kind;
	enum access access = find(pmu, msr, &kind, &index);

	if (access == DONE)
		*value = read_register(pmu, kind, index);
	return access;
}

static G_NORETURN void fault(struct pmu *pmu, uintptr_t host_pc)
{
	pmu->tally[LAB_FAULTS]++;
	raise_exception_err_ra(&pmu->cpu->env, EXCP0D_GPF, 0, host_pc);
}

static void give(CPUX86State *env, uint64_t value)
{
	env->regs[R_EAX] = (uint32_t)value;
	env->regs[R_EDX] = value >> 32;
}

bool pmu_rdmsr(CPUX86State *env, uintptr_t host_pc)
{
	struct pmu *pmu = pmu_of(env);
	uint32_t msr = env->regs[R_ECX];
	enum access access;
	uint64_t value;

	/* Linux calls a constant TSC without this bit a firmware bug. */
	if (msr == AMD_HWCR) {
		give(env, AMD_HWCR_TSC_AT_P0);
		return true;
	}

	/* Or Linux would take the debug store to mean that branches can be traced too. */
	if (msr == MSR_IA32_MISC_ENABLE && pmu->chip->pebs) {
		give(env, env->msr_ia32_misc_enable | MISC_NO_BRANCH_TRACE);
		return true;
	}

	access = pmu_read(pmu, msr, &value);
	if (access == NOT_OURS)
		return false;
	if (access == FAULT)
		fault(pmu, host_pc);
	give(env, value);
	pmu->tally[LAB_RDMSR]++;
	pmu_stall_access(pmu, STALL_RDMSR);
	return true;
}

bool pmu_wrmsr(CPUX86State *env, uintptr_t host_pc)
{
	struct pmu *pmu = pmu_of(env);
	uint64_t value = deposit64(env->regs[R_EAX], 32, 32, env->regs[R_EDX]);
	enum access access = pmu_write(pmu, env->regs[R_ECX], value);

	if (access == NOT_OURS)
		return false;
	if (access == FAULT)
		fault(pmu, host_pc);
	pmu->tally[LAB_WRMSR]++;
	pmu_stall_access(pmu, STALL_WRMSR);
	return true;
}

void helper_pmu_rdpmc(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);
	uint32_t index = env->regs[R_ECX];
	bool allowed = !(env->hflags & HF_CPL_MASK) || (env->cr[4] & CR4_PCE_MASK);

	if (allowed)
		cpu_svm_check_intercept_param(env, SVM_EXIT_RDPMC, 0, GETPC());
	if (allowed && index < pmu->chip->general)
		give(env, read_register(pmu, GENERAL, index));
	else if (allowed && (index ^ RDPMC_FIXED) < pmu->chip->fixed)
		give(env, read_register(pmu, FIXED, MAX_GENERAL + (index ^ RDPMC_FIXED)));
	else
		fault(pmu, GETPC());
	pmu->tally[LAB_RDPMC]++;
	pmu_stall_access(pmu, STALL_RDPMC);
}
