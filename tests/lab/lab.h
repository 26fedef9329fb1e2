/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How a guest talks to the lab's PMU model, from any ring: CPUID with LAB_LEAF
 * in EAX, an operation in ECX and its arguments in RBX and RDX. The result
 * comes back in RBX, and EAX is LAB_DONE unless the model refused.
 *
 * Documentation/internals/lab.md explains each tally and knob.
 */
#ifndef PMUSAMP_LAB_H
#define PMUSAMP_LAB_H

#define LAB_LEAF		0x4c414200U
#define LAB_DONE		0x646f6e65U
#define LAB_ALL_CPUS		(-1)
#define LAB_MAX_TEXT		(1 << 16)
#define LAB_MSR_LVTPC		0x834	/* for peek and poke, in xAPIC mode too */
#define LAB_GHES_PORT		0x7e0	/* firmware's error register: see ./hest */

/* User code in this range is "watched". lab.mk links the workload here. */
#define LAB_WATCHED_START	0x5a000000UL
#define LAB_WATCHED_END		0x5b000000UL

/* The model relies on the order within each of these groups. */
#define LAB_COUNTS(X, PRE, pre, POST, post)				\
	X(PRE##INSTRUCTIONS##POST, pre##instructions##post)		\
	X(PRE##CYCLES##POST, pre##cycles##post)				\
	X(PRE##BRANCHES##POST, pre##branches##post)			\
	X(PRE##LOADS##POST, pre##loads##post)				\
	X(PRE##BRANCH_MISSES##POST, pre##branch_misses##post)		\
	X(PRE##L1_MISSES##POST, pre##l1_misses##post)			\
	X(PRE##CACHE_REFERENCES##POST, pre##cache_references##post)	\
	X(PRE##CACHE_MISSES##POST, pre##cache_misses##post)		\
	X(PRE##DTLB_MISSES##POST, pre##dtlb_misses##post)

#define LAB_TALLIES(X)							\
	LAB_COUNTS(X, , , _U, _u)					\
	LAB_COUNTS(X, , , _K, _k)					\
	LAB_COUNTS(X, NMI_, nmi_, ,)					\
	X(NMI_CYCLES_U, nmi_cycles_u)					\
	LAB_COUNTS(X, WATCHED_, watched_, ,)				\
	LAB_COUNTS(X, WATCHED_, watched_, _K, _k)			\
	LAB_COUNTS(X, WATCHED_NMI_, watched_nmi_, ,)			\
	X(WATCHED_NMI_CYCLES_U, watched_nmi_cycles_u)			\
	X(WATCHED_INTERRUPTS, watched_interrupts)			\
	X(WATCHED_NMIS, watched_nmis)					\
	X(WATCHED_ASSISTS, watched_assists)				\
	X(ASSISTS, assists)						\
	X(PMIS, pmis)							\
	X(LOST_PMIS, lost_pmis)						\
	X(NMIS, nmis)							\
	X(INTERRUPTS, interrupts)					\
	X(RDPMC, rdpmc)							\
	X(RDMSR, rdmsr)							\
	X(WRMSR, wrmsr)							\
	X(LVT_WRITES, lvt_writes)					\
	X(FAULTS, faults)						\
	X(WRAPS, wraps)

/* Name, default and greatest value. */
#define LAB_KNOBS(X)							\
	X(SKID, skid, 0, 1000000000)					\
	X(STALL, stall, 200, 1000000)					\
	X(JITTER, jitter, 16, 1000000)					\
	X(CACHES, caches, 0, 1)						\
	X(ASSIST, assist, 700, 1000000)					\
	X(TRAP, trap, 0, 1000000)					\
	X(EXIT_NS, exit_ns, 0, 1000000)					\
	X(ARM_LATE, arm_late, 0, 1)					\
	X(GHES, ghes, 15000, 1000000)					\
	X(EXTRA_INSTRUCTION, extra_instruction, 0, 1)			\
	X(PMI_DELAY, pmi_delay, 0, 60000000000)				\
	X(DROP_PMIS, drop_pmis, 0, 1000000000)				\
	X(READ_ZERO, read_zero, 0, 1)					\
	X(NO_INTERRUPT, no_interrupt, 0, 1)				\
	X(MISCOUNT, miscount, 0, 100)					\
	X(STRAY_STATUS, stray_status, 0, 1)				\
	X(LOSE_STATE, lose_state, 0, 1)					\
	X(FIRMWARE, firmware, 0, 1)

#define LAB_ENUM(NAME, ...) LAB_##NAME,
enum lab_tally { LAB_TALLIES(LAB_ENUM) LAB_NR_TALLIES };
enum lab_knob { LAB_KNOBS(LAB_ENUM) LAB_NR_KNOBS };

enum lab_op {
	LAB_OP_CPUS,		/* -> how many CPUs the machine has */
	LAB_OP_WIDTH,		/* -> how many bits a counter has */
	LAB_OP_TALLY,		/* tally, CPU or LAB_ALL_CPUS -> count */
	LAB_OP_ZERO,		/* start every tally again */
	LAB_OP_KNOB,		/* knob -> value */
	LAB_OP_SET,		/* knob, value */
	LAB_OP_RESET,		/* knobs as at boot, and tallies from zero */
	LAB_OP_NMI,		/* CPU: an NMI that is not the PMU's */
	LAB_OP_PEEK,		/* MSR of the calling CPU -> value */
	LAB_OP_POKE,		/* MSR of the calling CPU, value */
	LAB_OP_LEAP,		/* count: see lab_leap() */
	LAB_OP_STDOUT,		/* buffer, length: to the host */
	LAB_OP_STDERR,		/* the same */
	LAB_OP_EXIT,		/* status: ends the emulator at once */
};

#ifndef LAB_MODEL

typedef unsigned long long lab_u64;

/* Returns 0, or -1 if the model refused or there is none. */
static inline int lab_call(enum lab_op op, lab_u64 a, lab_u64 b, lab_u64 *result)
{
	unsigned int eax = LAB_LEAF, ecx = op;

	__asm__ volatile("cpuid" : "+a"(eax), "+b"(a), "+c"(ecx), "+d"(b) : : "memory");
	if (eax != LAB_DONE)
		return -1;
	if (result)
		*result = a;
	return 0;
}

/* Zero outside the lab. */
static inline int lab_cpus(void)
{
	lab_u64 cpus = 0;

	lab_call(LAB_OP_CPUS, 0, 0, &cpus);
	return (int)cpus;
}

static inline lab_u64 lab_get(enum lab_tally tally, int cpu)
{
	lab_u64 count = 0;

	lab_call(LAB_OP_TALLY, tally, cpu, &count);
	return count;
}

static inline int lab_set(enum lab_knob knob, lab_u64 value)
{
	return lab_call(LAB_OP_SET, knob, value, 0);
}

static inline int lab_zero(void)
{
	return lab_call(LAB_OP_ZERO, 0, 0, 0);
}

static inline int lab_nmi(int cpu)
{
	return lab_call(LAB_OP_NMI, cpu, 0, 0);
}

/*
 * Act as if the calling CPU had run @count more instructions, of a cycle each,
 * in each ring. Counters and tallies both move, so a short test can wrap a
 * 48-bit counter and still be checked against the truth. No time passes.
 */
static inline int lab_leap(lab_u64 count)
{
	return lab_call(LAB_OP_LEAP, count, 0, 0);
}

#endif /* LAB_MODEL */
#endif /* PMUSAMP_LAB_H */
