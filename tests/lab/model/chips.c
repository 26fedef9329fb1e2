// SPDX-License-Identifier: GPL-2.0
/*
 * What differs between chips: counters, event codes and CPUID. The chip is named
 * by LAB_CHIP in QEMU's environment; ../run gives its vendor, family and model.
 */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "model.h"

#define BIG_INTEL	(IVY_BRIDGE | SKYLAKE | ICE_LAKE | GOLDEN_COVE)
#define INTEL		(BIG_INTEL | GRACEMONT)

static const struct chip alderlake_e_core = { "alderlake", GRACEMONT, 5, 6, 3, 48 };
static const struct chip lunarlake_e_core = { "lunarlake", GRACEMONT, 6, 8, 3, 48 };

static const struct chip chips[] = {
	/* name, core, version, general, fixed, width */
	{ "none",	SKYLAKE,	0, 0, 0, 48 },
	{ "nofixed",	SKYLAKE,	2, 4, 0, 40 },
	{ "nofixed-v5",	SKYLAKE,	5, 4, 0, 40 },
	{ "ivybridge",	IVY_BRIDGE,	3, 4, 3, 48 },
	{ "skylake",	SKYLAKE,	4, 4, 3, 48 },
	{ "icelake",	ICE_LAKE,	5, 8, 4, 48 },
	{ "alderlake",	GOLDEN_COVE,	5, 8, 4, 48, &alderlake_e_core },
	{ "meteorlake",	GOLDEN_COVE,	5, 8, 4, 48, &alderlake_e_core },
	{ "v6",		ICE_LAKE,	6, 8, 4, 48 },
	{ "lunarlake",	GOLDEN_COVE,	6, 10, 4, 48, &lunarlake_e_core },
	{ "zen2",	ZEN,		1, 6, 0, 48 },
	{ "zen4",	ZEN,		2, 6, 0, 48 },
};

#define BRANCH_MISSES		{ BRANCHES, 5 }
#define L1_MISSES		{ LOADS, 4 }
#define CACHE_REFERENCES	{ LOADS, 5 }
#define CACHE_MISSES		{ LOADS, 7 }
#define LOADS_FROM_MEMORY	{ LOADS, 8 }
#define DTLB_MISSES		{ LOADS, 9 }
#define ICACHE_MISSES		{ INSTRUCTIONS, 10 }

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
	{ 0x00c5, INTEL, BRANCH_MISSES },
	{ 0x00c3, ZEN, BRANCH_MISSES },
	{ 0x81d0, INTEL, { LOADS }, ICE_LAKE | GOLDEN_COVE },
	{ 0xf1d0, IVY_BRIDGE, { LOADS } },
	{ 0x0040, ZEN, { LOADS } },
	{ 0x0151, BIG_INTEL, L1_MISSES, ICE_LAKE | GOLDEN_COVE },
	{ 0x08d1, INTEL, L1_MISSES, ICE_LAKE | GOLDEN_COVE },
	{ 0xe124, GOLDEN_COVE, L1_MISSES, GOLDEN_COVE },
	{ 0xc860, ZEN, L1_MISSES },
	{ 0x4f2e, INTEL, CACHE_REFERENCES },
	{ 0xff60, ZEN, CACHE_REFERENCES },
	{ 0x412e, INTEL, CACHE_MISSES },
	{ 0x0964, ZEN, CACHE_MISSES },
	{ 0x01b7, INTEL, CACHE_MISSES },
	{ 0x01bb, BIG_INTEL, CACHE_MISSES },
	{ 0x012a, GOLDEN_COVE, CACHE_MISSES },
	{ 0x02d4, INTEL | ZEN, LOADS_FROM_MEMORY, ICE_LAKE | GOLDEN_COVE },
	{ 0x0108, IVY_BRIDGE, DTLB_MISSES },
	{ 0x8108, IVY_BRIDGE, DTLB_MISSES },
	{ 0x0e08, SKYLAKE | ICE_LAKE | GRACEMONT, DTLB_MISSES, ICE_LAKE },
	{ 0x0e12, GOLDEN_COVE, DTLB_MISSES, GOLDEN_COVE },
	{ 0xf045, ZEN, DTLB_MISSES },
	{ 0x0280, IVY_BRIDGE | GRACEMONT, ICACHE_MISSES },
	{ 0x0283, SKYLAKE | ICE_LAKE, ICACHE_MISSES, ICE_LAKE },
	{ 0xe424, GOLDEN_COVE, ICACHE_MISSES, GOLDEN_COVE },
	{ 0x0081, ZEN, ICACHE_MISSES },
};

static const struct chip *package;

bool chip_event(const struct chip *chip, uint64_t select, unsigned int counter,
		struct event *event)
{
	uint64_t code = select & 0xf0000ffffULL;

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		if (events[i].code == code && (events[i].cores & chip->core)) {
			*event = events[i].event;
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
