/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A PMU for QEMU's x86 emulator.
 *
 *	count.c		what ran, in which ring: tallies, counters, overflows, PMIs
 *	caches.c	the caches, the TLB and the branch predictor
 *	pebs.c		samples that the CPU writes to memory
 *	registers.c	the MSRs and RDPMC
 *	chips.c		what differs between chips: CPUID and event codes
 *	control.c	the CPUID leaf of lab.h
 *	ghes.c		firmware's slow error register
 *
 * A CPU's state belongs to that CPU's thread. Others read only its tallies.
 */
#ifndef PMU_MODEL_H
#define PMU_MODEL_H

#include "cpu.h"
#include "hooks.h"

#define LAB_MODEL
#include "lab.h"

#define MAX_CPUS	64
#define MAX_GENERAL	10
#define MAX_FIXED	4
#define NR_COUNTERS	(MAX_GENERAL + MAX_FIXED)
#define FIXED_BIT	32	/* of the first fixed counter, in the global registers */

/* Cycles that an instruction takes beyond its one. */
#define STALL_DIVIDE	20
#define STALL_PAUSE	140
#define STALL_RDPMC	25
#define STALL_RDMSR	40
#define STALL_WRMSR	60

enum ring { USER, KERNEL, NR_RINGS };

enum quantity {
	/* Those that have tallies, in the order of LAB_COUNTS. */
	INSTRUCTIONS, CYCLES, BRANCHES, LOADS,
	BRANCH_MISSES, L1_MISSES, CACHE_REFERENCES, CACHE_MISSES, DTLB_MISSES,
	NR_TALLIED,

	STORES = NR_TALLIED, DTLB_STORE_MISSES, LOADS_FROM_MEMORY, SLOW_LOADS,
	LLC_LOADS, LLC_LOAD_MISSES, LLC_STORES, LLC_STORE_MISSES,

	/* Cycles. Each is one of these three, or else an instruction's own. */
	BAD_SPECULATION, FRONTEND_BOUND, BACKEND_BOUND,
	ISSUING,	/* an instruction, be it on the wrong path */
	RECOVERING,	/* the rest of BAD_SPECULATION */
	DISPATCHING,	/* both of those, which AMD does not tell apart */
	RECOVERIES,	/* how often RECOVERING began */
	NR_QUANTITIES
};

/* An event happens once in every 2^shift of a quantity, or once for each issue slot of it. */
struct event {
	enum quantity quantity;
	unsigned int shift;
	bool per_slot;
};

/* Kinds of core, by the event codes that they know. */
enum core {
	IVY_BRIDGE	= 1 << 0,
	SKYLAKE		= 1 << 1,
	ICE_LAKE	= 1 << 2,
	GOLDEN_COVE	= 1 << 3,
	GRACEMONT	= 1 << 4,
	ZEN2		= 1 << 5,
	ZEN4		= 1 << 6,
	ZEN		= ZEN2 | ZEN4,
};

struct chip {
	const char *name;
	enum core core;
	unsigned int version;		/* Intel's perfmon, or AMD's 1 or 2 */
	unsigned int general, fixed;
	unsigned int width;
	unsigned int slots;		/* in a cycle; an instruction fills them all */
	const struct chip *odd_cpus;	/* of a hybrid */
	bool pebs;
};

struct data_access {
	uint64_t ip, address;
	unsigned int latency;
	uint32_t quantities;		/* a bit for each that it adds one to */
};

/* In PEBS_DATA_CFG: the groups of fields that a record has, and the counters in the last. */
#define PEBS_MEMORY		BIT(0)
#define PEBS_REGISTERS		BIT(1)
#define PEBS_VECTORS		BIT(2)
#define PEBS_COUNTERS		BIT(4)
#define PEBS_GENERAL_SHIFT	32
#define PEBS_FIXED_SHIFT	48

struct pebs {
	uint64_t area, enabled, groups, slow_latency;	/* the registers */
	uint64_t due;			/* the counters that wait for an assist */
};

struct counter {
	uint64_t value;
	uint64_t select;		/* general counters only */
	uint64_t reloaded_by;		/* the counters whose overflow sets this one to 0 */
	uint64_t left;			/* events until the overflow is signalled */
	uint64_t unpaused;		/* events since it last started or overflowed */
	bool running;
	struct data_access access;	/* the latest that can be the one to overflow it */

	/* Worked out from the control registers. */
	struct event event;
	bool counts[NR_RINGS];
	bool interrupts, precise, adaptive;
	unsigned int bit;
};

struct pmu {
	X86CPU *cpu;
	const struct chip *chip;
	uint64_t value_mask;

	struct counter counters[NR_COUNTERS];	/* general, then fixed */
	uint64_t global_ctrl, global_status, fixed_ctrl;
	bool stray_cleared;		/* since the last overflow */
	uint64_t offcore[2];
	struct pebs pebs;
	struct counter *running[NR_COUNTERS];
	unsigned int nr_running;

	uint64_t tally[LAB_NR_TALLIES];
	uint64_t seen[NR_RINGS][NR_QUANTITIES];	/* by counters: the truth, bent by knobs */
	uint64_t miscounted[NR_RINGS][NR_QUANTITIES];
	bool in_guest;			/* between VMRUN and #VMEXIT */
	uint64_t unsettled[NR_QUANTITIES];	/* beside what env->pmu_run holds */
	uint64_t retired[NR_RINGS][LOADS + 1];	/* for the fixed shares */
	struct caches *caches;		/* or NULL, while the knob is off */
	bool watched;			/* the last user code was */
	unsigned int nmi_depth;		/* IRETs until the NMI is over */
	unsigned int open_interrupts;	/* whose IRET is still to stall */

	bool pmi_pending;
	uint64_t pmi_due;		/* in cycles */
	QEMUTimer *late_pmi;
	GRand *random;
};

extern struct pmu pmus[MAX_CPUS];
extern uint64_t knobs[LAB_NR_KNOBS];

static inline struct pmu *pmu_of(CPUX86State *env)
{
	return &pmus[env_cpu(env)->cpu_index];
}

static inline bool pmu_is_amd(const struct pmu *pmu)
{
	return pmu->chip->core & ZEN;
}

static inline uint64_t knob(enum lab_knob which)
{
	return qatomic_read(&knobs[which]);
}

/* count.c */
void pmu_settle(struct pmu *pmu);
void pmu_set_limit(struct pmu *pmu);
void pmu_stall(struct pmu *pmu, uint64_t cycles);
void pmu_stall_access(struct pmu *pmu, uint64_t cycles);
void pmu_restart(struct pmu *pmu, struct counter *counter);
void pmu_leap(struct pmu *pmu, uint64_t count);
void pmu_request_pmi(struct pmu *pmu);
void pmu_send_nmi(void *cpu);
uint32_t *pmu_lvt(struct pmu *pmu);

/* caches.c */
void caches_follow_knob(void);

/* pebs.c */
void pebs_note_access(struct pmu *pmu, const struct data_access *access);
void pebs_assist(struct pmu *pmu);

/* registers.c */
enum access { DONE, FAULT, NOT_OURS };

void pmu_power_on(struct pmu *pmu);
enum access pmu_read(struct pmu *pmu, uint32_t msr, uint64_t *value);
enum access pmu_write(struct pmu *pmu, uint32_t msr, uint64_t value);

/* chips.c */
void chip_attach(struct pmu *pmu);
bool chip_event(const struct pmu *pmu, uint64_t select, unsigned int counter, struct event *event);

/* control.c */
void knobs_reset(void);

/* ghes.c */
void ghes_attach(void);

#endif
