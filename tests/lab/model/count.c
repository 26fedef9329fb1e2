// SPDX-License-Identifier: GPL-2.0
/* What ran, and in which ring: tallies, counters, overflows and PMIs. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/timer.h"
#include "model.h"
#include "exec/helper-proto.h"
#include "hw/i386/apic_internal.h"
#include "system/cpu-timers.h"

/* The most instructions between two settlements, give or take a block. */
#define MAX_RUN		(1U << 16)

#define APIC_REG_SPURIOUS	0x0f
#define APIC_REG_LVTPC		0x34

struct pmu pmus[MAX_CPUS];

static enum ring current_ring(struct pmu *pmu)
{
	return pmu->cpu->env.hflags & HF_CPL_MASK ? USER : KERNEL;
}

static uint64_t cycles_so_far(struct pmu *pmu)
{
	return pmu->tally[LAB_CYCLES_U] + pmu->tally[LAB_CYCLES_K];
}

static uint64_t up_to(struct pmu *pmu, uint64_t most)
{
	return most ? g_rand_int_range(pmu->random, 0, most + 1) : 0;
}

static void tally(struct pmu *pmu, enum lab_tally group, const uint64_t *counts)
{
	for (int i = 0; i < NR_TALLIED; i++)
		pmu->tally[group + i] += counts[i];
}

static void tell_truth(struct pmu *pmu, enum ring ring, const uint64_t *counts)
{
	if (ring == USER) {
		tally(pmu, LAB_INSTRUCTIONS_U, counts);
		if (pmu->watched)
			tally(pmu, LAB_WATCHED_INSTRUCTIONS, counts);
		return;
	}
	tally(pmu, LAB_INSTRUCTIONS_K, counts);
	if (pmu->nmi_depth)
		tally(pmu, LAB_NMI_INSTRUCTIONS, counts);
	if (pmu->watched)
		tally(pmu, pmu->nmi_depth ? LAB_WATCHED_NMI_INSTRUCTIONS :
					    LAB_WATCHED_INSTRUCTIONS_K, counts);
}

/* From here on, the counter signals its overflow when it wraps. */
void pmu_restart(struct pmu *pmu, struct counter *counter)
{
	counter->left = pmu->value_mask - counter->value + 1;
	counter->unpaused = 0;
}

void pmu_request_pmi(struct pmu *pmu)
{
	if (pmu->pmi_pending)
		return;
	pmu->pmi_pending = true;
	pmu->pmi_due = cycles_so_far(pmu) + up_to(pmu, knob(LAB_SKID));
}

static void overflow(struct pmu *pmu, struct counter *counter)
{
	pmu_restart(pmu, counter);
	if (counter->precise) {
		pmu->pebs.due |= 1ULL << counter->bit;
		return;
	}
	for (struct counter *other = pmu->counters; other < pmu->counters + NR_COUNTERS; other++) {
		if (other->reloaded_by & 1ULL << counter->bit) {
			other->value = 0;
			pmu_restart(pmu, other);
		}
	}
	pmu->stray_cleared = false;
	/* AMD's status shows only the overflows that interrupt. */
	if (counter->interrupts || !pmu_is_amd(pmu))
		pmu->global_status |= 1ULL << counter->bit;

	if (counter->interrupts)
		pmu_request_pmi(pmu);
	else
		pmu->tally[LAB_WRAPS]++;
}

static unsigned int weight_of(struct pmu *pmu, struct event event)
{
	return event.per_slot ? pmu->chip->slots : 1;
}

static void tell_counters(struct pmu *pmu, enum ring ring, const uint64_t *counts)
{
	uint64_t before[NR_QUANTITIES], *after = pmu->seen[ring];
	uint64_t percent = knob(LAB_MISCOUNT);

	for (int i = 0; i < NR_QUANTITIES; i++) {
		before[i] = after[i];
		after[i] += counts[i];
		if (percent) {
			uint64_t hundredths = pmu->miscounted[ring][i] + counts[i] * percent;

			after[i] -= hundredths / 100;
			pmu->miscounted[ring][i] = hundredths % 100;
		}
	}

	for (unsigned int i = 0; i < pmu->nr_running; i++) {
		struct counter *counter = pmu->running[i];
		struct event event = counter->event;
		uint64_t gain;

		if (!counter->counts[ring])
			continue;
		gain = (after[event.quantity] >> event.shift) - (before[event.quantity] >> event.shift);
		gain *= weight_of(pmu, event);
		counter->value = (counter->value + gain) & pmu->value_mask;
		counter->unpaused += gain;
		if (gain >= counter->left)
			overflow(pmu, counter);
		else
			counter->left -= gain;
	}
}

/* Without caches, each of these happens once in every 2^shift of what is really counted. */
static void add_fixed_shares(struct pmu *pmu, enum ring ring, uint64_t *counts)
{
	static const struct {
		enum quantity quantity, of;
		unsigned int shift;
	} shares[] = {
		{ BRANCH_MISSES, BRANCHES, 5 },
		{ L1_MISSES, LOADS, 4 },
		{ CACHE_REFERENCES, LOADS, 5 },
		{ CACHE_MISSES, LOADS, 7 },
		{ DTLB_MISSES, LOADS, 9 },
		{ STORES, LOADS, 1 },
		{ DTLB_STORE_MISSES, LOADS, 10 },
		{ LOADS_FROM_MEMORY, LOADS, 8 },
		{ LLC_LOADS, LOADS, 7 },
		{ LLC_LOAD_MISSES, LOADS, 7 },
		{ LLC_STORES, LOADS, 7 },
		{ LLC_STORE_MISSES, LOADS, 7 },
	};
	uint64_t *retired = pmu->retired[ring];

	for (size_t i = 0; i < ARRAY_SIZE(shares); i++) {
		uint64_t rest = retired[shares[i].of] & (BIT_ULL(shares[i].shift) - 1);

		counts[shares[i].quantity] = (rest + counts[shares[i].of]) >> shares[i].shift;
	}
	retired[BRANCHES] += counts[BRANCHES];
	retired[LOADS] += counts[LOADS];
}

static void retire(struct pmu *pmu, enum ring ring, uint64_t *counts)
{
	counts[ISSUING] += counts[INSTRUCTIONS];
	counts[DISPATCHING] = counts[ISSUING] + counts[RECOVERING];
	counts[BACKEND_BOUND] = counts[CYCLES] - counts[INSTRUCTIONS] - counts[BAD_SPECULATION] -
				counts[FRONTEND_BOUND];
	tell_truth(pmu, ring, counts);
	tell_counters(pmu, ring, counts);
}

/*
 * Ask to be called when a PMI or an assist could next be due. No quantity grows faster than
 * cycles, so this may be early but is never late.
 */
static void set_limit(struct pmu *pmu, enum ring ring)
{
	uint64_t run = pmu->pebs.due ? 0 : MAX_RUN;

	if (pmu->pmi_pending)
		run = MIN(run, pmu->pmi_due - MIN(pmu->pmi_due, cycles_so_far(pmu)));

	for (unsigned int i = 0; i < pmu->nr_running; i++) {
		struct counter *counter = pmu->running[i];
		struct event event = counter->event;

		if ((counter->interrupts || counter->precise) && counter->counts[ring])
			run = MIN(run, ((counter->left - 1) / weight_of(pmu, event) << event.shift) + 1);
	}
	pmu->cpu->env.pmu_limit = run * PMU_RUN_INSTRUCTION;
}

void pmu_set_limit(struct pmu *pmu)
{
	set_limit(pmu, current_ring(pmu));
}

/*
 * Under icount the clock is the part of its budget that a CPU has used. Using
 * some up makes a cycle a nanosecond, stalled or not, and keeps timers on time.
 */
static void pass_time(struct pmu *pmu, uint64_t ns)
{
	CPUState *cs = CPU(pmu->cpu);
	uint64_t from_extra, from_low;

	if (!icount_enabled())
		return;
	from_extra = MIN(ns, cs->icount_extra);
	from_low = MIN(ns - from_extra, cs->neg.icount_decr.u16.low);
	cs->icount_extra -= from_extra;
	cs->neg.icount_decr.u16.low -= from_low;
	cs->icount_budget += ns - from_extra - from_low;
}

static void stall_in(struct pmu *pmu, enum ring ring, uint64_t cycles)
{
	retire(pmu, ring, (uint64_t[NR_QUANTITIES]){ [CYCLES] = cycles });
	pass_time(pmu, cycles);
}

/* The assist's cycles follow its record, and count in the ring that it holds up. */
static void assist_if_due(struct pmu *pmu, enum ring ring)
{
	if (!pmu->pebs.due)
		return;
	pebs_assist(pmu);
	pmu->tally[LAB_ASSISTS]++;
	pmu->tally[LAB_WATCHED_ASSISTS] += ring == USER && pmu->watched;
	stall_in(pmu, ring, knob(LAB_ASSIST));
}

/* Bring tallies and counters up to date. The caller must then set the limit. */
void pmu_settle(struct pmu *pmu)
{
	CPUX86State *env = &pmu->cpu->env;
	enum ring ring = current_ring(pmu);
	uint64_t *counts = pmu->unsettled;

	counts[INSTRUCTIONS] = env->pmu_run / PMU_RUN_INSTRUCTION;
	counts[CYCLES] += counts[INSTRUCTIONS];
	counts[BRANCHES] = extract64(env->pmu_run, PMU_FIELD_BITS, PMU_FIELD_BITS);
	counts[LOADS] = extract64(env->pmu_run, 0, PMU_FIELD_BITS);
	env->pmu_run = 0;
	if (!pmu->caches)
		add_fixed_shares(pmu, ring, counts);
	if (ring == USER)
		pmu->watched = env->eip >= LAB_WATCHED_START && env->eip < LAB_WATCHED_END;
	retire(pmu, ring, counts);
	memset(pmu->unsettled, 0, sizeof(pmu->unsettled));
	assist_if_due(pmu, ring);
}

void pmu_stall(struct pmu *pmu, uint64_t cycles)
{
	uint64_t *limit = &pmu->cpu->env.pmu_limit;

	pmu->unsettled[CYCLES] += cycles;
	*limit -= MIN(*limit, cycles * PMU_RUN_INSTRUCTION);
	pass_time(pmu, cycles);
}

/* An access to a PMU register, which a hypervisor may trap. */
void pmu_stall_access(struct pmu *pmu, uint64_t cycles)
{
	pmu_stall(pmu, cycles + knob(LAB_TRAP));
	pass_time(pmu, knob(LAB_EXIT_NS));
}

void pmu_leap(struct pmu *pmu, uint64_t count)
{
	for (enum ring ring = USER; ring < NR_RINGS; ring++)
		retire(pmu, ring, (uint64_t[NR_QUANTITIES]){ [INSTRUCTIONS] = count, [CYCLES] = count });
}

uint32_t *pmu_lvt(struct pmu *pmu)
{
	return &APIC_COMMON(pmu->cpu->apic_state)->lvt[APIC_LVT_PERFORM];
}

void pmu_send_nmi(void *cpu)
{
	BQL_LOCK_GUARD();
	cpu_interrupt(cpu, CPU_INTERRUPT_NMI);
}

static void raise_pmi(struct pmu *pmu)
{
	uint64_t delay = knob(LAB_PMI_DELAY);
	uint32_t *lvt = pmu_lvt(pmu);

	BQL_LOCK_GUARD();
	pmu->pmi_pending = false;
	if (knob(LAB_NO_INTERRUPT) || (*lvt & APIC_LVT_MASKED)) {
		pmu->tally[LAB_LOST_PMIS]++;
		return;
	}

	/* Dropped and late PMIs have passed the LVT: masking it stops neither. */
	if (knob(LAB_DROP_PMIS)) {
		qatomic_dec(&knobs[LAB_DROP_PMIS]);
		pmu->tally[LAB_LOST_PMIS]++;
	} else {
		pmu->tally[LAB_PMIS]++;
		if (delay)
			timer_mod_anticipate(pmu->late_pmi,
					     qemu_clock_get_ns(QEMU_CLOCK_VIRTUAL) + delay);
		else
			apic_deliver_performance(pmu->cpu->apic_state);
	}
	if (!pmu_is_amd(pmu))
		*lvt |= APIC_LVT_MASKED;
}

void helper_pmu_limit(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);

	pmu_settle(pmu);
	if (pmu->pmi_pending && cycles_so_far(pmu) >= pmu->pmi_due)
		raise_pmi(pmu);
	pmu_set_limit(pmu);
}

void helper_pmu_divide(CPUX86State *env)
{
	pmu_stall(pmu_of(env), STALL_DIVIDE);
}

/* As long as Skylake's, which also spares the host most turns of a delay loop. */
void pmu_pause(CPUX86State *env)
{
	pmu_stall(pmu_of(env), STALL_PAUSE);
}

void pmu_take_back(CPUX86State *env, uint64_t weight)
{
	/* Only an IRET to a bad frame faults after it has been settled. */
	if (env->pmu_run >= weight)
		env->pmu_run -= weight;
}

/* Called while the old privilege level still stands. */
void pmu_change_ring(CPUX86State *env, int cpl)
{
	struct pmu *pmu = pmu_of(env);

	pmu_settle(pmu);
	if (cpl)
		pmu->nmi_depth = 0;
	set_limit(pmu, cpl ? USER : KERNEL);
}

static void interrupt_user(struct pmu *pmu, bool nmi, uint64_t cycles)
{
	if (knob(LAB_EXTRA_INSTRUCTION))
		tell_counters(pmu, USER, (uint64_t[NR_QUANTITIES]){ [INSTRUCTIONS] = 1 });
	if (nmi)
		pmu->tally[LAB_NMI_CYCLES_U] += cycles;
	if (!pmu->watched)
		return;
	pmu->tally[nmi ? LAB_WATCHED_NMIS : LAB_WATCHED_INTERRUPTS]++;
	if (nmi)
		pmu->tally[LAB_WATCHED_NMI_CYCLES_U] += cycles;
}

/*
 * Half of an interrupt's stall and all of its jitter come at its entry, shared
 * between the interrupted ring and the kernel. The rest comes at its IRET.
 */
void pmu_interrupt(CPUX86State *env, int vector, bool external)
{
	struct pmu *pmu = pmu_of(env);
	bool nmi = external && vector == EXCP02_NMI;

	pmu_settle(pmu);
	if (nmi || pmu->nmi_depth)
		pmu->nmi_depth++;

	if (external) {
		uint64_t entry = knob(LAB_STALL) / 2 + up_to(pmu, knob(LAB_JITTER));

		pmu->tally[nmi ? LAB_NMIS : LAB_INTERRUPTS]++;
		pmu->open_interrupts++;
		if (current_ring(pmu) == USER)
			interrupt_user(pmu, nmi, entry / 2);
		stall_in(pmu, current_ring(pmu), entry / 2);
		assist_if_due(pmu, current_ring(pmu));
		stall_in(pmu, KERNEL, entry - entry / 2);
		pass_time(pmu, knob(LAB_EXIT_NS));
	}
	pmu_set_limit(pmu);
}

void pmu_iret(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);

	/* Deeper than 1, this is the return from a fault in an NMI handler. */
	if (pmu->open_interrupts && pmu->nmi_depth <= 1) {
		pmu->open_interrupts--;
		pmu_stall(pmu, knob(LAB_STALL) - knob(LAB_STALL) / 2);
	}
	if (pmu->nmi_depth) {
		pmu_settle(pmu);
		pmu->nmi_depth--;
		pmu_set_limit(pmu);
	}
}

/* Cycles stop here, so a skidding PMI would otherwise wait for the next wake-up. */
void pmu_halt(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);

	pmu_settle(pmu);
	pmu->watched = false;
	if (pmu->pmi_pending)
		raise_pmi(pmu);
	pmu_set_limit(pmu);
}

static void lose_state(struct pmu *pmu)
{
	if (!knob(LAB_LOSE_STATE))
		return;
	pmu_settle(pmu);
	pmu->pmi_pending = false;
	pmu_power_on(pmu);
}

void pmu_init_signal(CPUX86State *env)
{
	struct pmu *pmu = pmu_of(env);

	lose_state(pmu);
	pmu->nmi_depth = 0;
	pmu->open_interrupts = 0;
}

void pmu_apic_write(CPUX86State *env, int index, uint64_t value)
{
	struct pmu *pmu = pmu_of(env);

	if (index == APIC_REG_LVTPC)
		pmu->tally[LAB_LVT_WRITES]++;
	/* Turning its APIC off is the last thing that a suspending CPU does. */
	else if (index == APIC_REG_SPURIOUS && !(value & APIC_SV_ENABLE))
		lose_state(pmu);
}

void pmu_realize(X86CPU *cpu)
{
	int index = CPU(cpu)->cpu_index;
	struct pmu *pmu = &pmus[index];

	assert(index < MAX_CPUS);
	pmu->cpu = cpu;
	pmu->random = g_rand_new_with_seed(index);
	pmu->late_pmi = timer_new_ns(QEMU_CLOCK_VIRTUAL, pmu_send_nmi, cpu);
	if (!index) {
		knobs_reset();
		ghes_attach();
	}
	chip_attach(pmu);
	pmu_power_on(pmu);
}
