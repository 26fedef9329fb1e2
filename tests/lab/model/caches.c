// SPDX-License-Identifier: GPL-2.0
/*
 * Each CPU's data cache, last-level cache, data TLB and branch predictor. They hold no
 * data: all that comes of them is counts and stalls.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "exec/exec-all.h"
#include "exec/helper-proto.h"

#define LINE_BITS	6
#define WAYS		8
#define L1_SETS		64	/* 32 KiB */
#define LLC_SETS	1024	/* 512 KiB */
#define TLB_SETS	8	/* 64 pages */
#define HISTORY_BITS	12
#define TARGETS		512

/* The cycles that a load waits. A store waits for a quarter of them. */
#define STALL_TLB	20
#define STALL_LLC	12
#define STALL_MEMORY	100	/* beyond STALL_LLC */

/* What PEBS reports for a hit, which holds nothing up. */
#define L1_LATENCY	5

/* The cycles of a mispredicted branch, in order. */
#define STALL_WRONG_PATH	8
#define STALL_RECOVERY		3
#define STALL_REFETCH		4

/* Page table isolation gives a process two roots, side by side. */
#define CR3_PROCESS	(~0x1fffULL)

/* The most recently used comes first. */
struct set {
	uint64_t tags[WAYS];
};

struct caches {
	struct set l1[L1_SETS], llc[LLC_SETS], tlb[TLB_SETS];
	uint8_t confidence[1 << HISTORY_BITS];	/* 0 and 1: not taken; 2 and 3: taken */
	uint64_t history;
	uint64_t targets[TARGETS];
};

/* Either way, @tag is in the set afterwards. */
static bool hits(struct set *set, uint64_t tag)
{
	uint64_t moved = tag;

	for (int way = 0; way < WAYS; way++) {
		uint64_t found = set->tags[way];

		set->tags[way] = moved;
		if (found == tag)
			return true;
		moved = found;
	}
	return false;
}

/* A user's page is tagged with its process, so a switch evicts entries and flushes none. */
static bool tlb_hits(struct pmu *pmu, uint64_t address, unsigned int page_bits)
{
	uint64_t process = (int64_t)address < 0 ? 0 : pmu->cpu->env.cr[3] & CR3_PROCESS;
	uint64_t page = address >> page_bits;

	return hits(&pmu->caches->tlb[page % TLB_SETS], page ^ process << 24);
}

/* Adds the misses to @access, and returns the cycles that a load would wait for them. */
static unsigned int look_up(struct pmu *pmu, struct data_access *access, const CPUTLBEntryFull *page,
			    bool store)
{
	uint64_t line = (page->phys_addr | (access->address & ~TARGET_PAGE_MASK)) >> LINE_BITS;
	struct caches *caches = pmu->caches;
	unsigned int stall = 0;

	if (!tlb_hits(pmu, access->address, page->lg_page_size)) {
		access->quantities |= store ? BIT(DTLB_STORE_MISSES) : BIT(DTLB_MISSES);
		stall += STALL_TLB;
	}
	if (hits(&caches->l1[line % L1_SETS], line))
		return stall;
	access->quantities |= BIT(CACHE_REFERENCES) |
			      (store ? BIT(LLC_STORES) : BIT(L1_MISSES) | BIT(LLC_LOADS));
	if (hits(&caches->llc[line % LLC_SETS], line))
		return stall + STALL_LLC;
	access->quantities |= BIT(CACHE_MISSES) |
			      (store ? BIT(LLC_STORE_MISSES) : BIT(LLC_LOAD_MISSES) | BIT(LOADS_FROM_MEMORY));
	return stall + STALL_LLC + STALL_MEMORY;
}

void helper_pmu_access(CPUX86State *env, target_ulong ip, target_ulong address, uint32_t mmu_index,
		       uint32_t store)
{
	struct data_access access = { ip, address, .quantities = store ? BIT(STORES) : BIT(LOADS) };
	struct pmu *pmu = pmu_of(env);
	CPUTLBEntryFull *page;
	unsigned int stall;
	void *ram;

	probe_access_full_mmu(env, address, 0, MMU_DATA_LOAD, mmu_index, &ram, &page);
	stall = ram ? look_up(pmu, &access, page, store) : 0;
	if (stall)
		pmu_stall(pmu, store ? stall / 4 : stall);

	access.latency = L1_LATENCY + stall;
	if (!store && access.latency > pmu->pebs.slow_latency)
		access.quantities |= BIT(SLOW_LOADS);
	/* The loads are counted here for PEBS alone: pmu_settle() takes them from the instructions. */
	for (uint32_t rest = access.quantities; rest; rest &= rest - 1)
		pmu->unsettled[ctz32(rest)]++;
	if (pmu->pebs.enabled)
		pebs_note_access(pmu, &access);
}

static void mispredict(struct pmu *pmu)
{
	uint64_t *counts = pmu->unsettled;

	counts[BRANCH_MISSES]++;
	counts[RECOVERIES]++;
	counts[ISSUING] += STALL_WRONG_PATH;
	counts[RECOVERING] += STALL_RECOVERY;
	counts[BAD_SPECULATION] += STALL_WRONG_PATH + STALL_RECOVERY;
	counts[FRONTEND_BOUND] += STALL_REFETCH;
	pmu_stall(pmu, STALL_WRONG_PATH + STALL_RECOVERY + STALL_REFETCH);
}

/* McFarling's gshare: a two-bit counter, chosen by the address and the latest outcomes. */
void helper_pmu_condition(CPUX86State *env, target_ulong ip, uint32_t taken)
{
	struct pmu *pmu = pmu_of(env);
	struct caches *caches = pmu->caches;
	uint8_t *confidence = &caches->confidence[extract64(ip ^ caches->history, 0, HISTORY_BITS)];

	if (*confidence / 2 != taken)
		mispredict(pmu);
	if (taken)
		*confidence += *confidence < 3;
	else
		*confidence -= *confidence > 0;
	caches->history = caches->history << 1 | taken;
}

/* An indirect jump or call is expected to go where it last went. */
void helper_pmu_indirect(CPUX86State *env, target_ulong ip, target_ulong target)
{
	struct pmu *pmu = pmu_of(env);
	uint64_t *expected = &pmu->caches->targets[ip % TARGETS];

	if (*expected != target)
		mispredict(pmu);
	*expected = target;
}

/* This runs between blocks, so that no traced block is ever chained to an untraced one. */
static void follow_knob(CPUState *cs, run_on_cpu_data unused)
{
	struct pmu *pmu = pmu_of(cpu_env(cs));

	pmu_settle(pmu);
	g_free(pmu->caches);
	pmu->caches = knob(LAB_CACHES) ? g_new0(struct caches, 1) : NULL;
	pmu->cpu->env.pmu_flags = pmu->caches ? PMU_TRACED : 0;
	pmu_set_limit(pmu);
}

void caches_follow_knob(void)
{
	CPUState *cs;

	CPU_FOREACH(cs)
		async_run_on_cpu(cs, follow_knob, RUN_ON_CPU_NULL);
}
