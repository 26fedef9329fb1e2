// SPDX-License-Identifier: GPL-2.0
/*
 * PEBS, in format 6. A precise counter's overflow raises no interrupt. An assist writes
 * a record to the kernel's buffer instead, and reloads the counter.
 */
#include "qemu/osdep.h"
#include "model.h"
#include "hw/i386/x86.h"

#define STATUS_BUFFER_FULL	BIT_ULL(62)

#define SOURCE_L1		0x1
#define SOURCE_L3		0x4
#define SOURCE_MEMORY		0xa
#define SOURCE_TLB_MISS		BIT(4)

/* What the register DS_AREA points to. */
struct debug_store {
	uint64_t branch_trace[4];
	uint64_t base, index, end, threshold;
	uint64_t reload[FIXED_BIT + MAX_FIXED];	/* by a counter's bit */
};

struct record {
	uint64_t words[4 + 4 + 18 + 32 + 2 + NR_COUNTERS];
	unsigned int length;
};

static void put(struct record *record, uint64_t word)
{
	record->words[record->length++] = word;
}

static bool has_happened(const struct data_access *access, enum quantity quantity)
{
	return access->quantities & BIT(quantity);
}

/* The overflow is noticed only at the end of the block, so each counter keeps its own access. */
void pebs_note_access(struct pmu *pmu, const struct data_access *access)
{
	for (unsigned int i = 0; i < pmu->nr_running; i++) {
		struct counter *counter = pmu->running[i];
		enum quantity quantity = counter->event.quantity;

		if (counter->precise && has_happened(access, quantity) &&
		    pmu->unsettled[quantity] <= counter->left)
			counter->access = *access;
	}
}

/* Of a store, Ice Lake says only whether it hit the first cache. */
static uint64_t data_source(const struct data_access *access)
{
	uint64_t tlb = has_happened(access, DTLB_MISSES) ? SOURCE_TLB_MISS : 0;

	if (has_happened(access, STORES))
		return !has_happened(access, CACHE_REFERENCES);
	if (has_happened(access, CACHE_MISSES))
		return SOURCE_MEMORY | tlb;
	return (has_happened(access, CACHE_REFERENCES) ? SOURCE_L3 : SOURCE_L1) | tlb;
}

static void put_memory(struct record *record, const struct data_access *access)
{
	put(record, access->address);
	put(record, access->quantities ? data_source(access) : 0);
	put(record, has_happened(access, LOADS) ? access->latency : 0);
	put(record, 0);		/* for transactions */
}

static void put_registers(struct record *record, const CPUX86State *env)
{
	put(record, env->eflags);
	put(record, env->eip);
	for (int i = 0; i < 16; i++)
		put(record, env->regs[i]);
}

static void put_vectors(struct record *record, const CPUX86State *env)
{
	for (int i = 0; i < 32; i++)
		put(record, env->xmm_regs[i / 2].ZMM_Q(i % 2));
}

static void put_counters(struct record *record, const struct pmu *pmu)
{
	uint64_t general = extract64(pmu->pebs.groups, PEBS_GENERAL_SHIFT, MAX_GENERAL);
	uint64_t fixed = extract64(pmu->pebs.groups, PEBS_FIXED_SHIFT, MAX_FIXED);

	put(record, general | fixed << 32);
	put(record, 0);		/* for top-down metrics */
	for (int i = 0; i < NR_COUNTERS; i++) {
		if ((general | fixed << MAX_GENERAL) & BIT(i))
			put(record, knob(LAB_READ_ZERO) ? 0 : pmu->counters[i].value);
	}
}

static void make_record(struct record *record, struct pmu *pmu, const struct counter *cause)
{
	CPUX86State *env = &pmu->cpu->env;
	uint64_t groups = cause->adaptive ? pmu->pebs.groups : 0;

	record->length = 1;
	put(record, cause->access.quantities ? cause->access.ip : env->eip);
	put(record, pmu->pebs.due);
	put(record, cpu_get_tsc(env) + env->tsc_offset);
	if (groups & PEBS_MEMORY)
		put_memory(record, &cause->access);
	if (groups & PEBS_REGISTERS)
		put_registers(record, env);
	if (groups & PEBS_VECTORS)
		put_vectors(record, env);
	if (groups & PEBS_COUNTERS)
		put_counters(record, pmu);
	record->words[0] = (uint32_t)groups | record->length * sizeof(uint64_t) << 48;
}

/* With the kernel's rights, in whichever ring the CPU is. */
static bool copy(struct pmu *pmu, uint64_t address, void *data, size_t size, bool write)
{
	return !cpu_memory_rw_debug(CPU(pmu->cpu), address, data, size, write);
}

/* A record that does not fit is lost. */
static void store_record(struct pmu *pmu, struct debug_store *store, struct record *record)
{
	size_t size = record->length * sizeof(uint64_t);

	if (store->index + size <= store->end && copy(pmu, store->index, record->words, size, true)) {
		store->index += size;
		copy(pmu, pmu->pebs.area + offsetof(struct debug_store, index), &store->index,
		     sizeof(store->index), true);
	}
	if (store->index >= store->threshold) {
		pmu->global_status |= STATUS_BUFFER_FULL;
		pmu_request_pmi(pmu);
	}
}

/* Counters that overflow together share a record. What they have counted since is not carried over. */
void pebs_assist(struct pmu *pmu)
{
	struct record record = {};
	struct debug_store store;

	if (copy(pmu, pmu->pebs.area, &store, sizeof(store), false)) {
		for (unsigned int i = 0; i < pmu->nr_running; i++) {
			struct counter *counter = pmu->running[i];

			if (!(pmu->pebs.due & BIT_ULL(counter->bit)))
				continue;
			if (!record.length)
				make_record(&record, pmu, counter);
			counter->value = store.reload[counter->bit] & pmu->value_mask;
			counter->access = (struct data_access){};
			pmu_restart(pmu, counter);
		}
		store_record(pmu, &store, &record);
	}
	pmu->pebs.due = 0;
}
