// SPDX-License-Identifier: GPL-2.0
/*
 * What differs between chips: counters, event codes and CPUID. The chip is named
 * by LAB_CHIP in QEMU's environment; ../run gives its vendor, family and model.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "model.h"

#define BIG_INTEL	(IVY_BRIDGE | SKYLAKE | ICE_LAKE | GOLDEN_COVE)
#define SINCE_SKYLAKE	(SKYLAKE | ICE_LAKE | GOLDEN_COVE)
#define INTEL		(BIG_INTEL | GRACEMONT)

static const struct chip alderlake_e_core = { "alderlake", GRACEMONT, 5, 6, 3, 48, 5 };
static const struct chip lunarlake_e_core = { "lunarlake", GRACEMONT, 6, 8, 3, 48, 5 };

static const struct chip chips[] = {
	/* name, core, version, general, fixed, width, slots */
	{ "none",	SKYLAKE,	0, 0, 0, 48, 4 },
	{ "nofixed",	SKYLAKE,	2, 4, 0, 40, 4 },
	{ "nofixed-v5",	SKYLAKE,	5, 4, 0, 40, 4 },
	{ "ivybridge",	IVY_BRIDGE,	3, 4, 3, 48, 4 },
	{ "skylake",	SKYLAKE,	4, 4, 3, 48, 4 },
	{ "icelake",	ICE_LAKE,	5, 8, 4, 48, 5 },
	{ "alderlake",	GOLDEN_COVE,	5, 8, 4, 48, 6, &alderlake_e_core },
	{ "meteorlake",	GOLDEN_COVE,	5, 8, 4, 48, 6, &alderlake_e_core },
	{ "v6",		ICE_LAKE,	6, 8, 4, 48, 5, .pebs = true },
	{ "lunarlake",	GOLDEN_COVE,	6, 10, 4, 48, 6, &lunarlake_e_core },
	{ "zen2",	ZEN2,		1, 6, 0, 48, 6 },
	{ "zen4",	ZEN4,		2, 6, 0, 48, 6 },
};

/* There is no instruction cache or TLB, so these are fixed shares even with caches on. */
#define ICACHE_LOADS		{ INSTRUCTIONS, 2 }
#define ICACHE_MISSES		{ INSTRUCTIONS, 10 }
#define ITLB_LOADS		{ INSTRUCTIONS, 12 }
#define ITLB_MISSES		{ INSTRUCTIONS, 14 }

#define SLOTS(quantity)		{ quantity, .per_slot = true }

/* In an offcore response register: the kind of request, and who may answer it. */
#define OFFCORE_READ		BIT(0)
#define OFFCORE_ANY_OR_HIT	0x3d0000

#define SELECT_EDGE		BIT(18)

/* Codes are as perf spells raw events. One that is not here counts nothing. */
static const struct {
	uint64_t code;
	unsigned int cores;
	struct event event;
	unsigned int low_only;		/* cores that count it on counters 0 to 3 alone */
} events[] = {
	{ 0x00c0, INTEL | ZEN, { INSTRUCTIONS } },
	{ 0x01c0, BIG_INTEL, { INSTRUCTIONS } },
	{ 0x003c, INTEL, { CYCLES } },
	{ 0x0076, ZEN, { CYCLES } },
	{ 0x013c, INTEL, { CYCLES } },
	{ 0x100000120, ZEN, { CYCLES } },
	{ 0x00c4, INTEL, { BRANCHES } },
	{ 0x00c2, ZEN, { BRANCHES } },
	{ 0x00c5, INTEL, { BRANCH_MISSES } },
	{ 0x00c3, ZEN, { BRANCH_MISSES } },
	{ 0x81d0, INTEL, { LOADS }, ICE_LAKE | GOLDEN_COVE },
	{ 0xf1d0, IVY_BRIDGE, { LOADS } },
	{ 0x0040, ZEN, { LOADS } },
	{ 0x01cd, SINCE_SKYLAKE, { SLOW_LOADS } },
	{ 0x82d0, INTEL, { STORES }, ICE_LAKE | GOLDEN_COVE },
	{ 0x0151, BIG_INTEL, { L1_MISSES }, ICE_LAKE | GOLDEN_COVE },
	{ 0x08d1, INTEL, { L1_MISSES }, ICE_LAKE | GOLDEN_COVE },
	{ 0x10d1, SINCE_SKYLAKE, { L1_MISSES }, ICE_LAKE | GOLDEN_COVE },	/* there is no L2 */
	{ 0xe124, GOLDEN_COVE, { L1_MISSES }, GOLDEN_COVE },
	{ 0xc860, ZEN, { L1_MISSES } },
	{ 0x4f2e, INTEL, { CACHE_REFERENCES } },
	{ 0xff60, ZEN, { CACHE_REFERENCES } },
	{ 0x412e, INTEL, { CACHE_MISSES } },
	{ 0x0964, ZEN, { CACHE_MISSES } },
	{ 0x4844, ZEN4, { CACHE_MISSES } },		/* ls_any_fills_from_sys.dram_io_all */
	{ 0x01b7, INTEL, { LLC_LOADS } },		/* these five: see offcore_quantity() */
	{ 0x01bb, BIG_INTEL, { LLC_LOADS } },
	{ 0x02b7, GRACEMONT, { LLC_LOADS } },
	{ 0x012a, GOLDEN_COVE, { LLC_LOADS } },
	{ 0x012b, GOLDEN_COVE, { LLC_LOADS } },
	{ 0x20d1, SINCE_SKYLAKE, { LLC_LOAD_MISSES }, ICE_LAKE | GOLDEN_COVE },
	{ 0x02d4, INTEL | ZEN, { LOADS_FROM_MEMORY }, ICE_LAKE | GOLDEN_COVE },
	{ 0x0108, IVY_BRIDGE, { DTLB_MISSES } },
	{ 0x8108, IVY_BRIDGE, { DTLB_MISSES } },
	{ 0x0e08, SKYLAKE | ICE_LAKE | GRACEMONT, { DTLB_MISSES }, ICE_LAKE },
	{ 0x0e12, GOLDEN_COVE, { DTLB_MISSES }, GOLDEN_COVE },
	{ 0xf045, ZEN, { DTLB_MISSES } },
	{ 0xff45, ZEN, { LOADS } },			/* what Linux gives for dTLB-loads */
	{ 0x0e49, SKYLAKE | ICE_LAKE | GRACEMONT, { DTLB_STORE_MISSES }, ICE_LAKE },
	{ 0x0e13, GOLDEN_COVE, { DTLB_STORE_MISSES }, GOLDEN_COVE },
	{ 0x0380, GRACEMONT, ICACHE_LOADS },
	{ 0x0080, ZEN, ICACHE_LOADS },
	{ 0x0280, IVY_BRIDGE | GRACEMONT, ICACHE_MISSES },
	{ 0x0283, SKYLAKE | ICE_LAKE, ICACHE_MISSES, ICE_LAKE },
	{ 0xe424, GOLDEN_COVE, ICACHE_MISSES, GOLDEN_COVE },
	{ 0x0081, ZEN, ICACHE_MISSES },
	{ 0x2085, SKYLAKE | ICE_LAKE, ITLB_LOADS, ICE_LAKE },
	{ 0x0084, ZEN, ITLB_LOADS },
	{ 0x0e85, SKYLAKE | ICE_LAKE, ITLB_MISSES, ICE_LAKE },
	{ 0x0e11, GOLDEN_COVE, ITLB_MISSES, GOLDEN_COVE },
	{ 0x0481, GRACEMONT, ITLB_MISSES },
	{ 0xff85, ZEN, ITLB_MISSES },

	/* Top-down, level 1. */
	{ 0x01a4, ICE_LAKE | GOLDEN_COVE, SLOTS(CYCLES) },		/* topdown.slots_p */
	{ 0x02a4, ICE_LAKE | GOLDEN_COVE, SLOTS(BACKEND_BOUND) },	/* .backend_bound_slots */
	{ 0x04a4, GOLDEN_COVE, SLOTS(BAD_SPECULATION) },		/* .bad_spec_slots */
	{ 0x08a4, ICE_LAKE | GOLDEN_COVE, SLOTS(BAD_SPECULATION) },	/* .br_mispredict_slots */
	{ 0x019c, SINCE_SKYLAKE, SLOTS(FRONTEND_BOUND) },	/* idq_uops_not_delivered.core */
	{ 0x02c2, SINCE_SKYLAKE, SLOTS(INSTRUCTIONS) },		/* uops_retired.slots */
	{ 0x010e, SKYLAKE | ICE_LAKE, SLOTS(ISSUING) },		/* uops_issued.any */
	{ 0x01ae, GOLDEN_COVE, SLOTS(ISSUING) },
	{ 0x010d, SKYLAKE | ICE_LAKE, { RECOVERING } },		/* int_misc.recovery_cycles */
	{ 0x030d, SKYLAKE | ICE_LAKE, { RECOVERING } },
	{ 0x01ad, GOLDEN_COVE, { RECOVERING } },
	{ 0x0071, GRACEMONT, SLOTS(FRONTEND_BOUND) },		/* topdown_fe_bound.all */
	{ 0x0073, GRACEMONT, SLOTS(BAD_SPECULATION) },		/* topdown_bad_speculation.all */
	{ 0x0074, GRACEMONT, SLOTS(BACKEND_BOUND) },		/* topdown_be_bound.all */
	{ 0x00c2, GRACEMONT, SLOTS(INSTRUCTIONS) },		/* topdown_retiring.all */
	{ 0x1000001a0, ZEN4, SLOTS(FRONTEND_BOUND) },		/* de_no_dispatch_per_slot */
	{ 0x100001ea0, ZEN4, SLOTS(BACKEND_BOUND) },
	{ 0x07aa, ZEN4, SLOTS(DISPATCHING) },			/* de_src_op_disp.all */
	{ 0x00c1, ZEN4, SLOTS(INSTRUCTIONS) },			/* ex_ret_ops */
};

static const struct chip *package;

/* Of each pair of codes, the first goes with the first response register. */
static enum quantity offcore_quantity(const struct pmu *pmu, uint64_t code)
{
	uint64_t response = pmu->offcore[code != 0x01b7 && code != 0x012a];

	if (response & OFFCORE_READ)
		return response & OFFCORE_ANY_OR_HIT ? LLC_LOADS : LLC_LOAD_MISSES;
	return response & OFFCORE_ANY_OR_HIT ? LLC_STORES : LLC_STORE_MISSES;
}

bool chip_event(const struct pmu *pmu, uint64_t select, unsigned int counter, struct event *event)
{
	const struct chip *chip = pmu->chip;
	uint64_t code = select & (pmu_is_amd(pmu) ? 0xf0000ffffULL : 0xffff);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i].code == code && (events[i].cores & chip->core)) {
			*event = events[i].event;
			if (event->quantity == LLC_LOADS)
				event->quantity = offcore_quantity(pmu, code);
			else if (event->quantity == RECOVERING && (select & SELECT_EDGE))
				event->quantity = RECOVERIES;
			return counter < 4 || !(events[i].low_only & chip->core);
		}
	}
	return false;
}

void chip_attach(struct pmu *pmu)
{
	const char *name = getenv("LAB_CHIP");

	for (size_t i = 0; i < ARRAY_SIZE(chips); i++) {
		if (!g_strcmp0(chips[i].name, name))
			package = &chips[i];
	}
	if (!package) {
		error_report("LAB_CHIP names no chip of the model; use tests/lab/run");
		exit(1);
	}
	pmu->chip = package->odd_cpus && CPU(pmu->cpu)->cpu_index % 2 ? package->odd_cpus : package;
	pmu->value_mask = MAKE_64BIT_MASK(0, package->width);
}

#define CPUID_7_0_EDX_MD_CLEAR	BIT(10)
#define CPUID_7_0_EDX_HYBRID	BIT(15)
#define CPUID_7_1_EAX_PERFMON_EXT	BIT(8)
#define ANY_THREAD_DEPRECATED	BIT(15)
#define ARCHITECTURAL_EVENTS	7

static void intel_cpuid(struct pmu *pmu, uint32_t leaf, uint32_t subleaf,
			uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	/* Every core of a hybrid reports what they all have. */
	const struct chip *chip = package->odd_cpus ?: package;
	unsigned int width = ctpop64(pmu->value_mask);
	/* From perfmon 6 on, leaf 0x23 has what is the core type's own. */
	bool extended = package->odd_cpus && chip->version >= 6;

	switch (leaf) {
	case 1:
		if (chip->version >= 3)
			*ecx |= CPUID_EXT_PDCM;
		if (chip->pebs) {
			*ecx |= CPUID_EXT_DTES64;
			*edx |= CPUID_DTS;
		}
		break;
	case 7:
		if (extended)
			*eax |= subleaf == 0 ? 1 : subleaf == 1 ? CPUID_7_1_EAX_PERFMON_EXT : 0;
		if (subleaf)
			break;
		/* With these, Linux's entry code runs the mitigations that it would on silicon. */
		*edx |= CPUID_7_0_EDX_MD_CLEAR | CPUID_7_0_EDX_SPEC_CTRL;
		if (package->odd_cpus)
			*edx |= CPUID_7_0_EDX_HYBRID;
		break;
	case 0xa:
		if (!chip->version)
			break;
		*eax = chip->version | chip->general << 8 | width << 16 |
		       ARCHITECTURAL_EVENTS << 24;
		*ebx = 0;
		*ecx = chip->version >= 5 ? BIT(chip->fixed) - 1 : 0;
		*edx = chip->fixed ? chip->fixed | width << 5 : 0;
		if (chip->version >= 5)
			*edx |= ANY_THREAD_DEPRECATED;
		break;
	case 0x15:
		/* The TSC and the APIC's timer both run at 1 GHz. */
		*eax = *ebx = 1;
		*ecx = 1000000000;
		break;
	case 0x16:
		*eax = *ebx = 1000;	/* MHz */
		break;
	case 0x1a:
		if (package->odd_cpus)
			*eax = (pmu->chip->core == GRACEMONT ? 0x20 : 0x40) << 24 | 1;
		break;
	case 0x23:
		if (extended && subleaf == 0) {
			*eax = BIT(0) | BIT(1);		/* the subleaves that there are */
		} else if (extended && subleaf == 1) {
			*eax = BIT(pmu->chip->general) - 1;
			*ebx = BIT(pmu->chip->fixed) - 1;
		}
		break;
	}
}

static void amd_cpuid(struct pmu *pmu, uint32_t leaf, uint32_t *eax, uint32_t *ebx, uint32_t *ecx)
{
	if (leaf == 0x80000001) {
		*ecx |= CPUID_EXT3_PERFCORE;
	} else if (leaf == 0x80000022 && pmu->chip->version >= 2) {
		*eax = 1;
		*ebx = pmu->chip->general;
	}
}

void pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx)
{
	struct pmu *pmu = pmu_of(env);
	uint32_t leaf = env->regs[R_EAX];

	if (leaf == 0x80000007)
		*edx |= CPUID_APM_INVTSC;
	else if (pmu_is_amd(pmu))
		amd_cpuid(pmu, leaf, eax, ebx, ecx);
	else
		intel_cpuid(pmu, leaf, env->regs[R_ECX], eax, ebx, ecx, edx);
}
