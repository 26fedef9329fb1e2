/* SPDX-License-Identifier: GPL-2.0 */
/* What QEMU calls in the model. graft.py shows from where. */
#ifndef PMU_HOOKS_H
#define PMU_HOOKS_H

/*
 * Translated code makes one addition for each instruction, to env->pmu_run,
 * which packs three counts. A block that starts with pmu_run at or past
 * env->pmu_limit calls the model, which empties it long before a field fills.
 */
#define PMU_FIELD_BITS		20
#define PMU_RUN_LOAD		(1ULL << 0)
#define PMU_RUN_BRANCH		(1ULL << PMU_FIELD_BITS)
#define PMU_RUN_INSTRUCTION	(1ULL << 2 * PMU_FIELD_BITS)

/* In env->pmu_flags, which are part of a block's flags: see trace.h. */
#define PMU_TRACED		(1U << 30)

void pmu_realize(X86CPU *cpu);
void pmu_take_back(CPUX86State *env, uint64_t weight);
void pmu_interrupt(CPUX86State *env, int vector, bool external);
void pmu_iret(CPUX86State *env);
void pmu_pause(CPUX86State *env);
void pmu_halt(CPUX86State *env);
void pmu_switch_world(CPUX86State *env, bool to_guest);
void pmu_init_signal(CPUX86State *env);
void pmu_apic_write(CPUX86State *env, int index, uint64_t value);

/* These return false to leave the instruction to QEMU. */
bool pmu_rdmsr(CPUX86State *env, uintptr_t host_pc);
bool pmu_wrmsr(CPUX86State *env, uintptr_t host_pc);
bool pmu_control(CPUX86State *env, uintptr_t host_pc);

void pmu_cpuid(CPUX86State *env, uint32_t *eax, uint32_t *ebx, uint32_t *ecx, uint32_t *edx);

/* Grafted on to the APIC, for the model to call. */
void apic_deliver_performance(DeviceState *apic);

#endif
